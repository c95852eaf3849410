"""A labelled picture in memory, which each step of augmentation takes and returns."""

import math
from dataclasses import dataclass, replace
from typing import TypeAlias

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import areas, centres, extents
from emag_ros.core.errors import EmagError
from emag_ros.learning.detection.stills import HELD_OBJECT, OTHER_HAND, Still

Random: TypeAlias = np.random.Generator

BACKGROUND, HAND, ARM, SLEEVE = range(4)  # the values of a mask; only a drawn sleeve is told apart

_LEAST_FILL = 0.3  # of a hand's box; a mask that fills less has missed the hand


@dataclass(frozen=True)
class Example:
    """A picture, its boxes and, where it is known, which pixels are the wearer's."""

    image: Array  # (H, W, 3) BGR
    boxes: Array  # (N, 4) pixels
    labels: Array  # (N,) as in `Still`
    mask: Array | None = None  # (H, W) of BACKGROUND, HAND, ARM and SLEEVE
    objects_labelled: bool = True
    others_labelled: bool = True

    @classmethod
    def read(cls, still: Still) -> "Example":
        """Read the still's picture, and its mask if that covers every hand."""
        example = cls(
            still.read(),
            still.boxes,
            still.labels,
            None,
            still.objects_labelled,
            still.others_labelled,
        )
        if still.mask is None:
            return example
        parts = cv2.imread(str(still.mask), cv2.IMREAD_GRAYSCALE)
        if parts is None or parts.shape != example.image.shape[:2]:
            raise EmagError(f"{still.mask}: not a mask of the same size as {still.path}")
        mask = (np.minimum(parts, 3) + 1) // 2  # 1 and 2 are hands, 3 and 4 their arms
        for box in example.hands:
            if np.count_nonzero(mask[window(box)] == HAND) < _LEAST_FILL * areas(box):
                return example
        return replace(example, mask=mask)

    @property
    def size(self) -> tuple[int, int]:
        """The picture's width and height."""
        return self.image.shape[1], self.image.shape[0]

    @property
    def is_wearers(self) -> Array:
        """(N,): which boxes are the wearer's hands."""
        return (self.labels != OTHER_HAND) & (self.labels != HELD_OBJECT)

    @property
    def hands(self) -> Array:
        """(M, 4): the boxes of the wearer's hands."""
        return self.boxes[self.is_wearers]

    def warped(
        self, linear: Array, shift: Array, size: tuple[int, int], fill: Array | None = None
    ) -> "Example":
        """Move each point to `linear @ point + shift`. Without `fill`, the edges are drawn out."""
        # OpenCV puts pixel centres at whole numbers, where boxes have pixel corners.
        warp = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
        border = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
        colour = [0] if fill is None else fill.tolist()
        image = cv2.warpAffine(self.image, warp, size, borderMode=border, borderValue=colour)
        mask = self.mask
        if mask is not None:
            mask = cv2.warpAffine(mask, warp, size, flags=cv2.INTER_NEAREST, borderMode=border)
        # A hand is nearer an ellipse than a rectangle, whose turned corners would inflate the box.
        middle = centres(self.boxes) @ linear.T + shift
        half = np.sqrt(extents(self.boxes) ** 2 @ (linear**2).T) / 2
        boxes = np.hstack([middle - half, middle + half])
        return replace(self, image=image, mask=mask, boxes=boxes)


def window(box: Array) -> tuple[slice, slice]:
    """The rows and columns of a picture that a box covers."""
    x1, y1, x2, y2 = (max(0, round(edge)) for edge in box.tolist())
    return slice(y1, y2), slice(x1, x2)


def rotation(radians: float) -> Array:
    """(2, 2), clockwise in a picture."""
    cos, sin = math.cos(radians), math.sin(radians)
    return np.array([[cos, -sin], [sin, cos]])


def log_uniform(rng: Random, low: float, high: float) -> float:
    """A random factor."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))
