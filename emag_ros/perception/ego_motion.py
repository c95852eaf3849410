"""The head's motion: a homography fitted by RANSAC to the flow of the background."""

from collections.abc import Iterable

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.homographies import apply, inverse

# Lengths are in pixels of the flow's grid, which is about 110 across.
_SPACING = 6
_BORDER = 4
_HAND_MARGIN = 3  # a flow patch that overlaps a hand is dragged along by it
_LEAST_TEXTURE = 3  # mean Sobel response, which is 8 for a slope of one grey level a pixel
_MOST_POINTS = 160
_INLIER_DISTANCE = 0.4  # for a still head; parallax and blur add a fraction of the motion
_INLIER_FRACTION_OF_MOTION = 0.12
_FEWEST_INLIERS = 20
_LEAST_INLIER_FRACTION = 0.2
_LEAST_CORRELATION = 0.7  # between this picture and the previous one, warped
_MOST_STRETCH = 1.5


def estimate_homography(
    previous: Array, current: Array, flow: Array, hands: Iterable[Array]
) -> Array | None:
    """The map from `previous` to `current`, in normalised coordinates, or None if unknown.

    The pictures are grey, `flow` is their `DenseFlow.arrivals`, and `hands` are normalised boxes.
    """
    height, width = current.shape
    rows, columns = _background_points(current, hands)
    if len(rows) < _FEWEST_INLIERS:
        return None
    after = np.column_stack([columns, rows]).astype(np.float32)
    motion = flow[rows, columns]
    tolerance = _INLIER_DISTANCE + _INLIER_FRACTION_OF_MOTION * float(np.abs(motion).mean())
    homography, inliers = cv2.findHomography(
        after - motion, after, cv2.RANSAC, tolerance, maxIters=40, confidence=0.99
    )
    if (
        homography is None
        or inliers.sum() < max(_FEWEST_INLIERS, _LEAST_INLIER_FRACTION * len(rows))
        or not _is_plausible(homography, width, height)
        or not _aligns(homography, previous, current)
    ):
        return None
    # OpenCV puts pixel centres at whole numbers.
    to_normalised = np.array(
        [[1 / width, 0, 0.5 / width], [0, 1 / height, 0.5 / height], [0, 0, 1]]
    )
    in_normalised: Array = to_normalised @ homography @ inverse(to_normalised)
    return in_normalised


def _background_points(grey: Array, hands: Iterable[Array]) -> tuple[Array, Array]:
    """Rows and columns of the most textured grid points off the hands."""
    height, width = grey.shape
    across, down = (
        cv2.blur(cv2.convertScaleAbs(slope), (7, 7)) for slope in cv2.spatialGradient(grey)
    )
    texture = cv2.min(across, down)  # an edge pins the flow in one direction only
    for box in hands:
        x1, y1, x2, y2 = (box * (width, height, width, height)).astype(int).tolist()
        texture[
            max(y1 - _HAND_MARGIN, 0) : max(y2 + _HAND_MARGIN, 0),
            max(x1 - _HAND_MARGIN, 0) : max(x2 + _HAND_MARGIN, 0),
        ] = 0
    grid = texture[_BORDER:-_BORDER:_SPACING, _BORDER:-_BORDER:_SPACING]
    best = np.argsort(grid, axis=None, kind="stable")[-_MOST_POINTS:]
    rows, columns = np.unravel_index(best[grid.flat[best] >= _LEAST_TEXTURE], grid.shape)
    return rows * _SPACING + _BORDER, columns * _SPACING + _BORDER


def _is_plausible(homography: Array, width: int, height: int) -> bool:
    """Whether a head could do this between two frames: the picture keeps about its shape."""
    outline = np.array([[0, 0], [width, 0], [width, height], [0, height], [0, 0]], float)
    edges, moved = np.diff(outline, axis=0), np.diff(apply(homography, outline), axis=0)
    stretch = (edges * moved).sum(axis=1) / (edges * edges).sum(axis=1)
    return bool(stretch.min() > 1 / _MOST_STRETCH and stretch.max() < _MOST_STRETCH)


def _aligns(homography: Array, previous: Array, current: Array) -> bool:
    """Check that the fit aligns the pictures. RANSAC also fits DIS's smooth flow over noise."""
    half = np.diag([0.5, 0.5, 1]) @ homography
    target = current[::2, ::2]
    # Where the previous frame has nothing to show, leave pixels that add no correlation.
    warped = cv2.warpPerspective(previous, half, target.shape[::-1], borderValue=cv2.mean(previous))
    return bool(cv2.matchTemplate(warped, target, cv2.TM_CCOEFF_NORMED)[0, 0] > _LEAST_CORRELATION)
