"""Homographies, as (..., 3, 3) arrays scaled so that their last entry is 1."""

import cv2
import numpy as np

from emag_ros.core.arrays import Array

# Head motion is learned as the offsets of these points, in view units. They are far better
# conditioned than a matrix's entries. They are top left, top right, bottom left, bottom right.
CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [-0.5, 0.5], [0.5, 0.5]])
_SINGLE_CORNERS = CORNERS.astype(np.float32)  # as OpenCV takes them

NEAREST_HORIZON = 0.2  # of the homogeneous scale; beyond it, points would fly off or turn over


def apply(homography: Array, points: Array) -> Array:
    """Map points (..., N, 2)."""
    mapped = points @ homography[..., :2].swapaxes(-1, -2) + homography[..., None, :, 2]
    result: Array = mapped[..., :2] / np.maximum(mapped[..., 2:], NEAREST_HORIZON)
    return result


def normalised(homography: Array) -> Array:
    """Scale a homography so that its last entry is 1."""
    result: Array = homography / homography[..., 2:, 2:]
    return result


def inverse(homography: Array) -> Array:
    """Invert a homography."""
    return normalised(np.linalg.inv(homography))


def composed(steps: Array, first: Array, last: Array, unknown: Array | float = np.nan) -> Array:
    """Compose the homographies (..., 3, 3) from the frames `first` to the frames `last` (...).

    `steps` (N, 3, 3) lead to each frame from the one before. `unknown` stands in for NaN ones.
    """
    result = np.broadcast_to(np.eye(3), (*np.broadcast(first, last).shape, 3, 3))
    for ahead in range(1, int((last - first).max(initial=0)) + 1):
        step = steps[np.minimum(first + ahead, last)]
        step = np.where(np.isnan(step), unknown, step)
        result = np.where((first + ahead <= last)[..., None, None], step @ result, result)
    return normalised(result)


def in_coordinates(homography: Array, into: Array, back: Array) -> Array:
    """The same motion in other coordinates; `into` leads to them, and `back` is its inverse."""
    return normalised(into @ homography @ back)


def mean_gap(first: Array, second: Array, points: Array) -> Array:
    """Return the mean distance between where two homographies take points (..., N, 2)."""
    return np.linalg.norm(apply(first, points) - apply(second, points), axis=-1).mean(axis=-1)


def from_corner_offsets(offsets: Array) -> Array:
    """The homographies that move CORNERS by `offsets` (..., 4, 2)."""
    moved = (CORNERS + offsets).astype(np.float32).reshape(-1, 4, 2)
    found = [cv2.getPerspectiveTransform(_SINGLE_CORNERS, corners) for corners in moved]
    return np.reshape(found, (*offsets.shape[:-2], 3, 3))
