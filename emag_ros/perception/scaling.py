"""The one early downscale, whose result every stage of perception shares."""

import math

import cv2

from emag_ros.arrays import Array


def working_size(width: int, height: int, area: int, multiple: int) -> tuple[int, int]:
    """About `area` pixels at the image's own aspect, each side a multiple of `multiple`."""
    scale = math.sqrt(area / (width * height)) / multiple
    return max(2, round(width * scale)) * multiple, max(2, round(height * scale)) * multiple


def resize(image: Array, size: tuple[int, int]) -> Array:
    """Resize to (width, height) without aliasing, in a time that hardly grows with the source."""
    if image.shape[1] > 1.7 * size[0]:
        # INTER_AREA is fast only for a whole factor, so sample to twice the size first.
        doubled = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
        return cv2.resize(doubled, size, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
