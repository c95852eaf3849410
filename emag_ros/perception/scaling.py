"""The one early downscale, whose result every stage of perception shares."""

import math

import cv2

from emag_ros.core.arrays import Array


def working_size(width: int, height: int, area: int, multiple: int) -> tuple[int, int]:
    """About `area` pixels at the image's own aspect, each side a multiple of `multiple`."""
    scale = math.sqrt(area / (width * height)) / multiple
    return max(2, round(width * scale)) * multiple, max(2, round(height * scale)) * multiple


def resize(image: Array, size: tuple[int, int]) -> Array:
    """Resize to (width, height) without aliasing, in a time that hardly grows with the source."""
    # INTER_AREA is fast only for a whole factor, so it does just one halving.
    if image.shape[1] > 3 * size[0]:
        image = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    if image.shape[1] >= 2 * size[0]:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
