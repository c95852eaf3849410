"""A detector's F1 on labelled stills. A hit has the right label and an IoU of at least 0.5."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import areas, iou
from emag_ros.learning.detection.augment.example import Example
from emag_ros.learning.detection.conditions import CONDITIONS
from emag_ros.learning.detection.stills import HELD_OBJECT, OTHER_HAND, RIGHT_HAND, Still
from emag_ros.perception.detector import Detector
from emag_ros.perception.tracker import HandTracker

HIT_IOU = 0.5

Finder = Callable[[Array], tuple[Array, Array]]  # a BGR picture -> boxes (N, 4), labels (N,)

# The root of a hand's area over the picture's short side.
_SIZES = {"small hands": (0, 0.15), "medium hands": (0.15, 0.3), "large hands": (0.3, np.inf)}


class Tally(NamedTuple):
    """Counts of boxes."""

    hits: int = 0
    found: int = 0
    true: int = 0

    @classmethod
    def of(cls, found: Array, true: Array) -> "Tally":
        """Match boxes (N, 4) to the true ones (M, 4), each at most once, best overlap first."""
        overlaps, hits = iou(found[:, None], true[None]), 0
        while overlaps.size and overlaps.max() >= HIT_IOU:
            row, column = np.unravel_index(overlaps.argmax(), overlaps.shape)
            overlaps[row], overlaps[:, column] = 0, 0
            hits += 1
        return cls(hits, len(found), len(true))

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        """Add the counts up."""
        return cls(*map(sum, zip(*tallies, strict=True)))

    @property
    def mistakes(self) -> int:
        """How many boxes were false or missed."""
        return self.found + self.true - 2 * self.hits

    @property
    def f1(self) -> float:
        """NaN where there was nothing to find and nothing was found."""
        return 2 * self.hits / (self.found + self.true) if self.found + self.true else float("nan")


def finder(detector: Detector) -> Finder:
    """What perception reports for a first frame, where the tracker has no past to help it."""

    def find(image: Array) -> tuple[Array, Array]:
        detections = detector.detect(detector.shrink(image))
        tracks = HandTracker(detector.hand_threshold).update(detections.hands, stamp=0)
        found = [(track.box, side) for side, track in enumerate(tracks) if track]
        found += [(held.box, HELD_OBJECT) for held in detections.objects]
        boxes = np.array([box for box, _ in found]).reshape(-1, 4) * (image.shape[1::-1] * 2)
        return boxes, np.array([label for _, label in found], int)

    return find


def tally_hands(example: Example, boxes: Array, labels: Array) -> Tally:
    """Hold the boxes that were found against the wearer's hands, side by side."""
    return Tally.total(
        Tally.of(boxes[labels == side], example.boxes[example.labels == side])
        for side in range(RIGHT_HAND + 1)
    )


def score_stills(find: Finder, stills: Sequence[Still], condition: str = "") -> dict[str, float]:
    """Hand F1, held-object F1, and the share of other people's hands taken for the wearer's.

    Hand F1 is also given for the stills of each tag, and by the mean size of a still's hands.
    """
    hands, objects, strangers = [], [], []
    subsets: dict[str, list[Tally]] = {name: [] for name in _SIZES}
    for still in stills:
        example = Example.read(still)
        if condition:
            example = CONDITIONS[condition](example)
        boxes, labels = find(example.image)
        hands.append(tally_hands(example, boxes, labels))
        for name in (*still.tags, *_size_class(example)):
            subsets.setdefault(name, []).append(hands[-1])
        if still.objects_labelled:
            true = example.boxes[example.labels == HELD_OBJECT]
            objects.append(Tally.of(boxes[labels == HELD_OBJECT], true))
        true = example.boxes[example.labels == OTHER_HAND]
        strangers.append(Tally.of(boxes[labels <= RIGHT_HAND], true))

    scores = {"hand F1": Tally.total(hands).f1, "object F1": Tally.total(objects).f1}
    if (taken := Tally.total(strangers)).true:
        scores["others' hands taken"] = taken.hits / taken.true
    for name, tallies in subsets.items():
        if tallies:
            scores[f"hand F1, {name}"] = Tally.total(tallies).f1
    return scores


def _size_class(example: Example) -> list[str]:
    if not len(example.hands):
        return []
    side = np.sqrt(areas(example.hands)).mean() / min(example.size)
    return [name for name, (low, high) in _SIZES.items() if low <= side < high]
