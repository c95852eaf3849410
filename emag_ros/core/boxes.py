"""Upright boxes, as arrays whose last axis is x1, y1, x2, y2."""

import numpy as np

from emag_ros.core.arrays import Array


def centres(boxes: Array) -> Array:
    """Return the centres (..., 2) of boxes (..., 4)."""
    return (boxes[..., :2] + boxes[..., 2:4]) / 2


def extents(boxes: Array) -> Array:
    """Return the widths and heights (..., 2) of boxes (..., 4)."""
    return boxes[..., 2:4] - boxes[..., :2]


def areas(boxes: Array) -> Array:
    """Return the areas (...) of boxes (..., 4)."""
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def iou(first: Array, second: Array) -> Array:
    """Intersection over union, broadcast over the leading axes."""
    low = np.maximum(first[..., :2], second[..., :2])
    high = np.minimum(first[..., 2:4], second[..., 2:4])
    shared: Array = np.maximum(high - low, 0).prod(axis=-1)
    return shared / (areas(first) + areas(second) - shared + 1e-9)
