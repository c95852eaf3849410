"""Labels recordings into a COCO file, with a teacher or from reference boxes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.files import new_file
from emag_ros.core.frame import Frame
from emag_ros.learning.detection.augment.example import Example
from emag_ros.learning.detection.coco import coco_text
from emag_ros.learning.detection.scoring import Finder, tally_hands
from emag_ros.learning.detection.stills import Still, save_still
from emag_ros.learning.preparation.clips import Clip
from emag_ros.learning.preparation.windows import read_reference
from emag_ros.recordings.reader import open_recording

COCO_FILE = "labels.json"
SURELY_ABSENT = 0.25  # a hand's score

_SURELY_IN_REFERENCE = 0.45
_HARD_WEIGHT = 3.0  # of a frame that the student gets wrong


class LabelledFrame(NamedTuple):
    """A frame with its boxes in pixels, which are NaN where absent."""

    number: int  # in the recording
    image: Array
    hands: Array  # (2, 4), left then right
    objects: Array  # (N, 4)


Labeller = Callable[[Clip, Iterable[Frame]], Iterator[LabelledFrame]]


class ReferenceLabeller:
    """Takes the boxes of `NAME.npz` files, with their `objects` (N, 2, 4) and `scores` (N, 4)."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __call__(self, clip: Clip, frames: Iterable[Frame]) -> Iterator[LabelledFrame]:
        """Frames that the reference is unsure of are left out."""
        reference = read_reference(self._folder, clip.name, "objects", "scores")
        hands, scores = reference["hands"], reference["scores"][:, :2]
        absent = np.isnan(hands[..., 0])
        sure = np.where(absent, scores <= SURELY_ABSENT, scores >= _SURELY_IN_REFERENCE)
        rows = {frame: row for row, frame in enumerate(reference["frame"]) if sure[row].all()}
        for frame in frames:
            if (row := rows.get(frame.index)) is not None:
                yield LabelledFrame(frame.index, frame.image, hands[row], reference["objects"][row])


def label_clip(
    clip: Clip, frames: Iterable[Frame], labeller: Labeller, folder: Path, student: Finder | None
) -> Iterator[Still]:
    """Write the clip's stills into `folder`. Those that `student` gets wrong are given weight."""
    for frame in labeller(clip, frames):
        path = folder / "images" / f"{clip.name}-{frame.number}.jpg"
        still = save_still(path, frame.image, frame.hands, frame.objects, clip.group)
        example = Example(frame.image, still.boxes, still.labels)
        is_hard = student and tally_hands(example, *student(frame.image)).mistakes
        yield replace(still, weight=_HARD_WEIGHT) if is_hard else still


def frame_number(still: Still) -> int:
    """Which frame of its recording a still of `label_clip` is."""
    return int(still.path.stem.rpartition("-")[2])


def label(
    clips: Sequence[Clip],
    labeller: Labeller,
    folder: Path,
    topic: str | None = None,
    fps: float = 30.0,
    student: Finder | None = None,
    *,
    overwrite: bool = False,
) -> int:
    """Write `labels.json` and `images/` into `folder`. Returns the number of stills."""
    folder.mkdir(parents=True, exist_ok=True)
    stills: list[Still] = []
    with (
        new_file(folder / COCO_FILE, overwrite) as path,
        tqdm(desc="labelling", unit="still", disable=None) as progress,
    ):
        try:
            for clip in clips:
                with open_recording(clip.path, topic, fps) as recording:
                    for still in label_clip(clip, recording, labeller, folder, student):
                        stills.append(still)
                        progress.update()
        except KeyboardInterrupt:  # labels are slow to make, so keep those that are done
            path.write_text(coco_text(stills, folder))
            raise
        if not stills:
            raise EmagError("no frame could be labelled")
        path.write_text(coco_text(stills, folder))
    return len(stills)
