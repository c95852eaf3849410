"""Writes the one HTML page that says whether adapting worked."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.tables import Table
from emag_ros.learning.adaptation.comparison import Comparison
from emag_ros.learning.adaptation.labels import CORRECTED
from emag_ros.learning.detection.scoring import Finder
from emag_ros.learning.detection.stills import LEFT_HAND, RIGHT_HAND, Still

_PICTURES_A_SHEET = 24
_COLOURS = {LEFT_HAND: (255, 160, 0), RIGHT_HAND: (0, 140, 255)}  # BGR
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse } th, td { padding: .3rem .8rem; border-bottom: 1px solid #ccc }
th { text-align: left } figure { margin: 0 } img { width: 100% }
figcaption { font-size: 12px; overflow-wrap: anywhere }
.sheet { display: grid; grid-template-columns: repeat(auto-fill, minmax(16rem, 1fr)); gap: .6rem }
"""


@dataclass(frozen=True)
class Report:
    """What adapting found."""

    detector: Comparison
    forecaster: Comparison
    trained_on: Sequence[Still]
    held_out: Sequence[Still]
    worst: Sequence[Still]
    find: Finder  # the adapted detector
    parameters: Path
    labels: Path

    def verdicts(self) -> list[str]:
        """One sentence for each model."""
        return [
            f"The adapted {name} is recommended, and {self.parameters.name} uses it."
            if comparison.is_recommended
            else f"The adapted {name} is no better, so {self.parameters.name} doesn't use it."
            for name, comparison in {
                "detector": self.detector,
                "forecaster": self.forecaster,
            }.items()
        ]

    def html(self) -> str:
        """The page, with its pictures inside it."""
        stills = [*self.trained_on, *self.held_out]
        corrected = sum(CORRECTED in still.tags for still in stills)
        spread = self.trained_on[:: -(-len(self.trained_on) // _PICTURES_A_SHEET)]
        return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>emag adapt</title><style>{_STYLE}</style>
<h1>Adapting to your workstation</h1>
<p><b>{escape(" ".join(self.verdicts()))}</b>
<pre>ros2 launch emag_ros forecast.launch.py params_file:={escape(str(self.parameters))}</pre>
<p>The detector learned from {len(self.trained_on)} stills. All figures are from
{len(self.held_out)} others and the footage round them, which neither model learned from.
They are from the same recordings, so expect less on another day or wearer. Brackets hold 95%
intervals, where there is enough footage for one.
<h2>Detector</h2>
<p>The stills are model-labelled, and {corrected} have been corrected. So <b>F1 here is agreement
with the teacher</b>, not accuracy: a hand that the teacher misses counts as no hand. A hit has the
right side and an IoU of at least 0.5.
{_table(self.detector.table)}
<h2>Forecaster</h2>
<p>The error is the distance to where the recommended detector later finds the hand, in pixels of
a picture 256 high, over the next second.
{_table(self.forecaster.table)}
<h2>A sample of the labels</h2>
<p>Left hands are blue, and right hands orange. To correct or delete labels, open the COCO files in
<code>{escape(str(self.labels))}</code> with an editor, save them there, and run the same command
again. Corrected stills count for more.
{_sheet(spread)}
<h2>The worst held-out frames</h2>
<p>The adapted detector disagrees with the labels on {len(self.worst)}. Its boxes are thick, and
the labels thin. Either may be the wrong one.
{_sheet(self.worst[:_PICTURES_A_SHEET], self.find)}
</html>
"""


def _table(table: Table) -> str:
    heading, *rows = (list(map(escape, line)) for line in table.lines())
    lines = ["<th>" + "<th>".join(heading), *("<th>" + "<td>".join(row) for row in rows)]
    return "<table>" + "".join(f"<tr>{line}\n" for line in lines) + "</table>"


def _sheet(stills: Sequence[Still], find: Finder | None = None) -> str:
    figures = []
    for still in stills:
        image = still.read()
        if find:
            boxes, labels = find(image)
            _draw(image, boxes, labels, thickness=3)
        _draw(image, still.boxes, still.labels, thickness=1 if find else 2)
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()
        figures.append(
            f'<figure><img alt="" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
            f"<figcaption>{escape(still.path.name)}</figcaption></figure>\n"
        )
    return f'<div class="sheet">{"".join(figures)}</div>'


def _draw(image: Array, boxes: Array, labels: Array, thickness: int) -> None:
    for box, label in zip(np.rint(boxes).astype(int).tolist(), labels.tolist(), strict=True):
        if label in _COLOURS:
            cv2.rectangle(image, box[:2], box[2:], _COLOURS[label], thickness)
