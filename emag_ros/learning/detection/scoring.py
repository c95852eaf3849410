"""A detector's F1 on labelled stills. A hit has the right label and an IoU of at least 0.5."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import iou
from emag_ros.learning.detection.augment import motion_blur
from emag_ros.learning.detection.coco import HELD_OBJECT, OTHER_HAND, RIGHT_HAND, Still
from emag_ros.perception.detector import Detector
from emag_ros.perception.tracker import HandTracker

HIT_IOU = 0.5

Finder = Callable[[Array], tuple[Array, Array]]  # a BGR picture -> boxes (N, 4), labels (N,)

CONDITIONS: dict[str, Callable[[Array], Array]] = {
    "grey": lambda image: cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR),
    "half brightness": lambda image: image // 2,
    "7 px blur": lambda image: motion_blur(image, 7, 0),
}


@dataclass
class Tally:
    """Counts of boxes."""

    hits: int = 0
    found: int = 0
    true: int = 0

    @property
    def f1(self) -> float:
        """NaN where there was nothing to find and nothing was found."""
        return 2 * self.hits / (self.found + self.true) if self.found + self.true else float("nan")

    def add(self, found: Array, true: Array) -> None:
        """Match boxes (N, 4) to the true ones (M, 4), each at most once, best overlap first."""
        self.found += len(found)
        self.true += len(true)
        overlaps = iou(found[:, None], true[None])
        while overlaps.size and overlaps.max() >= HIT_IOU:
            row, column = np.unravel_index(overlaps.argmax(), overlaps.shape)
            overlaps[row], overlaps[:, column] = 0, 0
            self.hits += 1


def finder(detector: Detector) -> Finder:
    """What perception reports for a first frame, where the tracker has no past to help it."""

    def find(image: Array) -> tuple[Array, Array]:
        detections = detector.detect(detector.shrink(image))
        tracks = HandTracker(detector.hand_threshold).update(detections.hands, stamp=0)
        found = [(track.box, side) for side, track in enumerate(tracks) if track]
        found += [(row[:4], HELD_OBJECT) for row in detections.objects]
        boxes = np.array([box for box, _ in found]).reshape(-1, 4) * (image.shape[1::-1] * 2)
        return boxes, np.array([label for _, label in found], int)

    return find


def score_stills(find: Finder, stills: Iterable[Still], condition: str = "") -> dict[str, float]:
    """Hand F1, held-object F1, and the share of other people's hands taken for the wearer's."""
    hands, objects, strangers = Tally(), Tally(), Tally()
    for still in stills:
        image = still.read()
        boxes, labels = find(CONDITIONS[condition](image) if condition else image)
        for side in range(RIGHT_HAND + 1):
            hands.add(boxes[labels == side], still.boxes[still.labels == side])
        if still.objects_labelled:
            objects.add(boxes[labels == HELD_OBJECT], still.boxes[still.labels == HELD_OBJECT])
        strangers.add(boxes[labels <= RIGHT_HAND], still.boxes[still.labels == OTHER_HAND])
    scores = {"hand F1": hands.f1, "object F1": objects.f1}
    if strangers.true:
        scores["others' hands taken"] = strangers.hits / strangers.true
    return scores
