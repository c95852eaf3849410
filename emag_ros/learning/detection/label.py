"""Labels recordings into a COCO file, with the teacher or from reference boxes."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from tqdm import tqdm

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.files import new_file
from emag_ros.core.view import View
from emag_ros.learning.detection.coco import Still, coco_text, save_still
from emag_ros.learning.preparation.clips import Clip
from emag_ros.learning.preparation.windows import read_reference
from emag_ros.perception.detector import Detector
from emag_ros.perception.scaling import resize
from emag_ros.perception.tracker import HandTracker
from emag_ros.recordings.reader import Recording, open_recording

COCO_FILE = "labels.json"

# A frame is left out when a hand's score lies between these, since either label could be wrong.
_SURELY_ABSENT, _SURELY_PRESENT = 0.25, 0.45
_LONGEST_SHORT_SIDE = 384  # pixels; stills are stored no larger than training enlarges them

Labelled = tuple[int, Array, Array, Array]  # frame number, picture, hands (2, 4), objects (N, 4)


class Labeller(Protocol):
    """Chooses a clip's frames and finds their boxes, NaN where absent."""

    def __call__(self, clip: Clip, recording: Recording) -> Iterator[Labelled]:
        """The frames that it is sure of."""


class TeacherLabeller:
    """Asks a teacher about `rate` frames a second."""

    def __init__(self, teacher: Detector, rate: float, mounting: str) -> None:
        self._teacher, self._period, self._mounting = teacher, 1 / rate, mounting

    def __call__(self, clip: Clip, recording: Recording) -> Iterator[Labelled]:
        """Upright frames, whatever the mounting, as the detector sees them."""
        last = -np.inf
        for frame in recording:
            if abs(frame.stamp - last) < self._period - 1e-3:
                continue
            last = frame.stamp
            view = View(frame.image.shape[1], frame.image.shape[0], self._mounting)
            size = view.size * min(1, _LONGEST_SHORT_SIDE / view.size.min())
            image = view.upright(resize(frame.image, (round(size[0]), round(size[1]))))
            found = self._teacher.detect(self._teacher.shrink(image))
            strict, lenient = (
                HandTracker(threshold).update(found.hands, stamp=0)
                for threshold in (_SURELY_PRESENT, _SURELY_ABSENT)
            )
            if all(bool(sure) == bool(maybe) for sure, maybe in zip(strict, lenient, strict=True)):
                hands = np.array([track.box if track else [np.nan] * 4 for track in strict])
                pixels = image.shape[1::-1] * 2
                yield frame.index, image, hands * pixels, found.objects[:, :4] * pixels


class ReferenceLabeller:
    """Takes the boxes of `NAME.npz` files, with their `objects` (N, 2, 4) and `scores` (N, 4)."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __call__(self, clip: Clip, recording: Recording) -> Iterator[Labelled]:
        """The reference's frames."""
        reference = read_reference(self._folder, clip.name, "objects", "scores")
        hands, scores = reference["hands"], reference["scores"][:, :2]
        sure = np.where(
            np.isnan(hands[..., 0]), scores <= _SURELY_ABSENT, scores >= _SURELY_PRESENT
        )
        tick_of = {frame: tick for tick, frame in enumerate(reference["frame"]) if sure[tick].all()}
        for frame in recording:
            if (tick := tick_of.get(frame.index)) is not None:
                yield frame.index, frame.image, hands[tick], reference["objects"][tick]


def label(
    clips: Sequence[Clip],
    labeller: Labeller,
    folder: Path,
    topic: str | None = None,
    fps: float = 30.0,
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
                    for index, image, hands, objects in labeller(clip, recording):
                        file = folder / "images" / f"{clip.name}-{index}.jpg"
                        stills.append(save_still(file, image, hands, objects, clip.group))
                        progress.update()
        except KeyboardInterrupt:  # labels are slow to make, so keep those that are done
            path.write_text(coco_text(stills, folder))
            raise
        if not stills:
            raise EmagError("no frame could be labelled with confidence")
        path.write_text(coco_text(stills, folder))
    return len(stills)
