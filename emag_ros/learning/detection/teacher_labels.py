"""Labels a recording with a teacher, which looks at the neighbouring frames where it is unsure."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import iou
from emag_ros.core.errors import EmagError
from emag_ros.core.frame import Frame
from emag_ros.core.models import OnnxModel
from emag_ros.core.view import View
from emag_ros.learning.detection.label import SURELY_ABSENT, LabelledFrame
from emag_ros.learning.preparation.clips import Clip
from emag_ros.perception.detections import Detections, HandDetection
from emag_ros.perception.detector import Detector
from emag_ros.perception.scaling import resize
from emag_ros.perception.shipped import detector_path
from emag_ros.perception.tracker import HandTracker

_SURELY_PRESENT = 0.55  # a hand's score
_NEIGHBOURS, _SPACING = 2, 0.1  # frames on each side, and the seconds between them
_SAME_HAND_IOU = 0.3  # from one of those frames to another
_AGREED = 0.85  # of the threshold: the mean score over the frames from which a hand is labelled
_LONGEST_SHORT_SIDE = 384  # pixels; stills are stored no larger than training enlarges them


def load_teacher(choice: str | Path, device: str = "auto") -> Detector:
    """`teacher` is the shipped head on DINOv2. A file holds such a head, or a detector."""
    head = None
    if choice != "teacher":
        head = detector_path(choice, device)
        with suppress(EmagError):  # a file that is no head either is refused below
            return Detector(OnnxModel(head, "detector", device))
    from emag_ros.learning.detection.teacher import TeacherModel  # needs torch

    return Detector(TeacherModel(head))


class TeacherLabeller:
    """Asks a teacher about `rate` frames a second."""

    def __init__(self, teacher: Detector, rate: float, mounting: str) -> None:
        self._teacher, self._period, self._mounting = teacher, 1 / rate, mounting

    def __call__(self, clip: Clip, frames: Iterable[Frame]) -> Iterator[LabelledFrame]:
        """The frames come upright, whatever the mounting, as the detector sees them."""
        spaced = _at_intervals(frames, min(_SPACING, self._period))
        views = (_TeachersView(frame, self._teacher, self._mounting) for frame in spaced)
        due = -np.inf
        for view, neighbours in _with_neighbours(views):
            stamp = view.frame.stamp
            if due - self._period < stamp < due - 1e-3:
                continue
            due = (due if 0 <= stamp - due < self._period else stamp) + self._period
            pixels = view.image.shape[1::-1] * 2
            hands = self._hands(view, neighbours)
            objects = np.reshape([held.box for held in view.found.objects], (-1, 4))
            yield LabelledFrame(view.frame.index, view.image, hands * pixels, objects * pixels)

    def _hands(self, view: "_TeachersView", neighbours: list["_TeachersView"]) -> Array:
        """(2, 4): the left and the right box, normalised, and NaN where there is none."""
        sure, possible = (_sides(view.found.hands, s) for s in (_SURELY_PRESENT, SURELY_ABSENT))
        if np.array_equal(sure, possible, equal_nan=True):
            return sure
        candidates = []
        for candidate in view.found.hands:
            votes = [_vote(candidate, other.found.hands) for other in (view, *neighbours)]
            scores, sides = np.transpose(votes)
            rightness = float(np.average(sides, weights=scores + 1e-6))
            candidates.append(HandDetection(candidate.box, float(scores.mean()), rightness))
        return _sides(candidates, _AGREED * self._teacher.hand_threshold)


class _TeachersView:
    """A frame that the teacher looks at only when it is asked to."""

    def __init__(self, frame: Frame, teacher: Detector, mounting: str) -> None:
        self.frame, self._teacher, self._mounting = frame, teacher, mounting

    @cached_property
    def image(self) -> Array:
        source = self.frame.image
        view = View(source.shape[1], source.shape[0], self._mounting)
        size = view.size * min(1, _LONGEST_SHORT_SIDE / view.size.min())
        return view.upright(resize(source, (round(size[0]), round(size[1]))))

    @cached_property
    def found(self) -> Detections:
        return self._teacher.detect(self._teacher.shrink(self.image))


def _at_intervals(frames: Iterable[Frame], seconds: float) -> Iterator[Frame]:
    last = -np.inf
    for frame in frames:
        if abs(frame.stamp - last) >= seconds - 1e-3:
            last = frame.stamp
            yield frame


def _with_neighbours(
    views: Iterable[_TeachersView],
) -> Iterator[tuple[_TeachersView, list[_TeachersView]]]:
    window: deque[_TeachersView | None] = deque([None] * 2 * _NEIGHBOURS, 2 * _NEIGHBOURS + 1)
    for view in chain(views, [None] * _NEIGHBOURS):
        window.append(view)
        if middle := window[_NEIGHBOURS]:
            yield middle, [other for other in window if other and other is not middle]


def _vote(candidate: HandDetection, others: Sequence[HandDetection]) -> tuple[float, float]:
    """The score and the probability of being a right hand, in another frame, of the same hand."""
    same = (other for other in others if iou(other.box, candidate.box) > _SAME_HAND_IOU)
    return next(((other.score, other.rightness) for other in same), (0.0, 0.5))


def _sides(candidates: Sequence[HandDetection], threshold: float) -> Array:
    tracks = HandTracker(threshold).update(candidates, stamp=0)
    return np.array([track.box if track else [np.nan] * 4 for track in tracks])
