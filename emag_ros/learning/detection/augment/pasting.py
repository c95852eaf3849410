"""Moves hands and arms, by their masks, into other surroundings."""

from dataclasses import replace

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import centres, extents
from emag_ros.learning.detection.augment.example import Example, Random, log_uniform
from emag_ros.learning.detection.stills import HELD_OBJECT


def paste(cutout: Example, scene: Example, rng: Random) -> Example:
    """The hands and arms of `cutout`, with a shadow, over `scene` of the same size."""
    assert cutout.mask is not None
    solid = (cutout.mask > 0).astype(np.float32)
    cover = cv2.GaussianBlur(solid, (5, 5), rng.uniform(0.4, 1.2))
    offset = np.column_stack([np.eye(2), rng.normal(0, 7, 2)])
    shadow = cv2.blur(cv2.warpAffine(solid, offset, cutout.size), (11, 11))
    # The hands take on some of the scene's exposure.
    exposure = (scene.image[::8, ::8].mean() + 10) / (cutout.image[::8, ::8].mean() + 10)
    hands = cv2.convertScaleAbs(cutout.image, alpha=exposure ** rng.uniform(0.2, 0.9))
    behind = _shaded(scene.image, rng.uniform(0, 0.5) * shadow)
    image = cv2.blendLinear(hands, behind, cover, 1 - cover)

    moved = cutout.labels != HELD_OBJECT
    if cutout.is_wearers.any():  # other people's hands have no mask, and stay behind
        moved = cutout.is_wearers
    boxes = np.vstack([scene.boxes, cutout.boxes[moved]])
    labels = np.concatenate([scene.labels, cutout.labels[moved]])
    mask = cutout.mask if scene.mask is None else np.where(cutout.mask, cutout.mask, scene.mask)
    return Example(image, boxes, labels, mask, False, scene.others_labelled)


def cast_shadow(example: Example, rng: Random) -> Example:
    """Add the shadow of the hands and arms some way off, which has their shape and is no hand."""
    assert example.mask is not None
    solid, hand = (example.mask > 0).astype(np.float32), example.hands[0]
    x, y = centres(hand).tolist()
    warp = cv2.getRotationMatrix2D((x, y), rng.normal(0, 15), rng.uniform(0.8, 1.3))
    warp[:, 2] = warp[:, 2] + rng.normal(0, 0.9, 2) * extents(hand)
    softness = int(rng.integers(3, 12))
    shadow = cv2.blur(cv2.warpAffine(solid, warp, example.size), (softness, softness))
    return replace(
        example, image=_shaded(example.image, rng.uniform(0.2, 0.55) * shadow * (1 - solid))
    )


def occlude(example: Example, texture: Array, rng: Random) -> Example:
    """Lay a strip of `texture`, of the picture's size, across a hand, like a tool or a cable."""
    hand = example.hands[rng.integers(len(example.hands))]
    side = float(extents(hand).min())
    through = centres(hand) + rng.uniform(-0.4, 0.4, 2) * extents(hand)
    ends = through + np.outer(rng.uniform(0.3, 1.5, 2) * (1, -1), rng.normal(0, side, 2))
    strip = np.zeros(example.image.shape[:2], np.float32)
    thickness = max(1, round(side * log_uniform(rng, 0.05, 0.3)))
    cv2.polylines(strip, [ends.astype(np.int32)], False, [1.0], thickness)
    cover = cv2.blur(strip, (2, 2))
    return replace(example, image=cv2.blendLinear(texture, example.image, cover, 1 - cover))


def _shaded(image: Array, darkness: Array) -> Array:
    return cv2.blendLinear(np.zeros_like(image), image, darkness, 1 - darkness)
