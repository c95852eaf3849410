"""The head's motion: a homography fitted by RANSAC to the flow of the background."""

from collections.abc import Iterable

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.homographies import apply, in_coordinates

# Lengths are in pixels of the flow's grid, which is about 110 across.
_SPACING = 8
_BORDER = 4
_HAND_MARGIN = 3  # a flow patch that overlaps a hand is dragged along by it
_LEAST_TEXTURE = 3  # mean Sobel response, which is 8 for a slope of one grey level a pixel
_MOST_POINTS = 100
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
    mean_motion = cv2.norm(motion, cv2.NORM_L1) / motion.size
    tolerance = _INLIER_DISTANCE + _INLIER_FRACTION_OF_MOTION * mean_motion
    homography, inliers = cv2.findHomography(
        after - motion, after, cv2.USAC_FAST, tolerance, maxIters=40, confidence=0.99
    )
    if (
        homography is None
        or np.count_nonzero(inliers) < max(_FEWEST_INLIERS, _LEAST_INLIER_FRACTION * len(rows))
        or not _is_plausible(homography, width, height)
        or not _aligns(homography, previous, current)
    ):
        return None
    # OpenCV puts pixel centres at whole numbers.
    into = np.array([[1 / width, 0, 0.5 / width], [0, 1 / height, 0.5 / height], [0, 0, 1]])
    back = np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])
    return in_coordinates(homography, into, back)


def _background_points(grey: Array, hands: Iterable[Array]) -> tuple[Array, Array]:
    """Rows and columns of the most textured grid points off the hands."""
    height, width = grey.shape
    across, down = (
        cv2.blur(cv2.convertScaleAbs(slope), (7, 7)) for slope in cv2.spatialGradient(grey)
    )
    texture = cv2.min(across, down)  # an edge pins the flow in one direction only
    for box in hands:
        x1, y1, x2, y2 = map(int, (box * (width, height, width, height)).tolist())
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
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]], float)
    (x1, y1), (x2, y2), (x3, y3), (x4, y4) = apply(homography, corners).tolist()
    stretches = (x2 - x1) / width, (x4 - x3) / width, (y3 - y1) / height, (y4 - y2) / height
    return all(1 / _MOST_STRETCH < stretch < _MOST_STRETCH for stretch in stretches)


def _aligns(homography: Array, previous: Array, current: Array) -> bool:
    """Check that the fit aligns the pictures. RANSAC also fits DIS's smooth flow over noise."""
    half = homography * [[0.5], [0.5], [1]]
    target = current[::2, ::2]
    # Where the previous frame has nothing to show, leave pixels that add no correlation.
    warped = cv2.warpPerspective(previous, half, target.shape[::-1], borderValue=cv2.mean(previous))
    return bool(cv2.matchTemplate(warped, target, cv2.TM_CCOEFF_NORMED)[0, 0] > _LEAST_CORRELATION)
