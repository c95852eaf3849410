"""Lines, shapes and words on a picture, smooth and in proportion to its size."""

import itertools
import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from emag_ros.core.arrays import Array
from emag_ros.forecasting.forecast import CHI_SQUARED_90, Numbers
from emag_ros.outputs.colours import Colour

_SHIFT = 4  # bits of sub-pixel position
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_BLACK: Colour = (0, 0, 0)
_FURTHEST = 30_000  # pixels


class Canvas:
    """Positions are pixels. Widths are in `unit`s, of which a line of text is 14 high."""

    def __init__(self, image: Array, unit: float | None = None) -> None:
        self.image = image
        self.height, self.width = image.shape[:2]
        self.unit = unit or max(1.0, min(self.height, self.width) / 400)
        self.line_height = round(14 * self.unit)
        self._font_scale, self._font_weight = 0.38 * self.unit, max(1, round(0.8 * self.unit))

    def line(
        self, points: ArrayLike, colour: Colour, width: float = 1, *, edged: bool = False
    ) -> None:
        """Through points (N, 2). A dark edge makes it show on any picture."""
        fixed = [_fixed(points)]
        for ink, units in [(_BLACK, width + 1.5)] * edged + [(colour, width)]:
            thickness = max(1, round(units * self.unit))
            cv2.polylines(self.image, fixed, False, ink, thickness, cv2.LINE_AA, _SHIFT)

    def dashed(self, points: Array, colour: Colour) -> None:
        """Through points (N, 2) that are in or near the picture."""
        for start, end in itertools.pairwise(points):
            dashes = min(max(round(math.dist(start, end) / (8 * self.unit)), 1), 100)
            for dash in np.linspace(start, end, 2 * dashes).reshape(-1, 2, 2):
                self.line(dash, colour)

    def dot(self, at: ArrayLike, colour: Colour, radius: float = 2.5) -> None:
        """With a dark edge."""
        for ink, units in (_BLACK, radius + 0.8), (colour, radius):
            size = round(units * self.unit * 2**_SHIFT)
            cv2.circle(self.image, _fixed(at).tolist(), size, ink, -1, cv2.LINE_AA, _SHIFT)

    def cross(self, at: ArrayLike, colour: Colour) -> None:
        """A small ×."""
        for arm in 3 * self.unit * np.array([(1, 1), (1, -1)]):
            self.line([np.add(at, arm), np.subtract(at, arm)], colour, 1.4)

    def region(self, outline: Array, colour: Colour, opacity: float = 0.16) -> None:
        """Tint and outline a convex polygon (N, 2)."""
        self.tint(outline, colour, opacity)
        self.line([*outline, outline[0]], colour)

    def tint(self, outline: Array, colour: Colour, opacity: float) -> None:
        """Lay a colour thinly over a convex polygon (N, 2)."""
        corners = np.array([outline.min(axis=0), outline.max(axis=0) + 1])
        (left, top), (right, bottom) = corners.clip(0, (self.width, self.height)).astype(int)
        under = self.image[top:bottom, left:right]
        if under.size:
            over = under.copy()
            cv2.fillConvexPoly(over, _fixed(outline - (left, top)), colour, cv2.LINE_8, _SHIFT)
            cv2.addWeighted(over, opacity, under, 1 - opacity, 0, under)

    def darken(self, left: int, top: int, right: int, bottom: int, times: int = 3) -> None:
        """A ground for words."""
        under = self.image[top:bottom, left:right]
        under //= times

    def text(
        self, words: str, at: Sequence[float] | Array, colour: Colour, *, on_ground: bool = True
    ) -> float:
        """From `at`, its lower left corner, but kept inside the picture. Gives where it ends."""
        width = self.text_width(words)
        x = round(max(min(at[0], self.width - width - 1), 1))
        y = round(min(max(at[1], 0.75 * self.line_height), self.height - 3))
        above, below = round(9 * self.unit), round(2.5 * self.unit)
        if on_ground:
            self.darken(x - 1, y - above, x + width + 1, y + below)
        style = self._font_scale, colour, self._font_weight, cv2.LINE_AA
        cv2.putText(self.image, words, (x, y), _FONT, *style)
        return x + width

    def text_width(self, words: str) -> int:
        """In pixels."""
        return cv2.getTextSize(words, _FONT, self._font_scale, self._font_weight)[0][0]


def rectangle(box: Numbers | Array) -> Array:
    """(5, 2): the closed outline of x1, y1, x2, y2."""
    x1, y1, x2, y2 = box
    return np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2), (x1, y1)], float)


def ellipse(centre: ArrayLike, covariance: Array) -> Array:
    """(N, 2): the outline that holds 90% of a Gaussian."""
    variances, axes = np.linalg.eigh(covariance)
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return np.add(centre, circle * np.sqrt(CHI_SQUARED_90 * np.maximum(variances, 0)) @ axes.T)


def _fixed(points: ArrayLike) -> Array:
    return np.asarray(np.clip(points, -_FURTHEST, _FURTHEST) * 2**_SHIFT, np.int32)
