"""Scores the ego-motion estimate on real pictures under warps whose truth is known."""

from collections.abc import Sequence

import cv2
import numpy as np

from emag_ros.core import homographies
from emag_ros.core.arrays import Array
from emag_ros.core.view import View
from emag_ros.learning.detection.stills import RIGHT_HAND, Still
from emag_ros.perception.perception import Perception

# Deviations from one frame to the next, in view units: a brisk head, and a brisker hand.
_HEAD_SHIFT, _HEAD_SKEW, _HAND_SHIFT = 0.015, 0.004, 0.03
_HAND_FRACTION = 0.2  # of the view


def corner_error(estimate: Array, truth: Array, size: Array) -> Array:
    """Return the mean distance between where two homographies take an image's corners."""
    return homographies.mean_gap(estimate, truth, (homographies.CORNERS + 0.5) * size)


def score_known_warps(perception: Perception, stills: Sequence[Still]) -> dict[str, float]:
    """Warp each still that has a hand, and paste that hand over a fifth of it, moving its own way.

    The error is in pixels at a height of 256. A refused estimate counts as an infinite error.
    """
    rng = np.random.default_rng(0)
    errors = []
    for still in stills:
        hands = still.boxes[still.labels <= RIGHT_HAND].astype(int).clip(0)
        if len(hands) == 0:
            continue
        image = still.read()
        view = View(image.shape[1], image.shape[0])
        x1, y1, x2, y2 = hands[0]
        hand = cv2.resize(
            image[y1 : y2 + 1, x1 : x2 + 1], (view.size * _HAND_FRACTION**0.5).astype(int)
        )
        offsets = rng.normal(0, _HEAD_SHIFT, 2) + rng.normal(0, _HEAD_SKEW, (4, 2))
        truth = homographies.in_coordinates(
            homographies.from_corner_offsets(offsets), view.to_pixels, view.to_units
        )
        place = view.size * (rng.uniform(0.1, 0.45), 0.45)
        later_place = place + rng.normal(0, _HAND_SHIFT, 2) * view.size.min()

        perception.reset()
        perception.update(_pasted(image, hand, place), 0.0)
        observation = perception.update(_pasted(warped(image, truth), hand, later_place), 1 / 30)
        estimate = observation.homography if observation else None
        error = np.inf if estimate is None else corner_error(estimate, truth, view.size)
        errors.append(float(error) * 256 / view.height)
    return {"homography's corner error, px": float(np.median(errors))} if errors else {}


def warped(image: Array, homography: Array) -> Array:
    """Warp a picture by a homography whose origin is the image's corner, not a pixel's centre."""
    half = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    return cv2.warpPerspective(
        image,
        homographies.inverse(half) @ homography @ half,
        image.shape[1::-1],
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REFLECT,
    )


def _pasted(image: Array, patch: Array, place: Array) -> Array:
    height, width = patch.shape[:2]
    x, y = np.clip(place, 0, np.subtract(image.shape[1::-1], (width, height))).astype(int)
    image = image.copy()
    image[y : y + height, x : x + width] = patch
    return image
