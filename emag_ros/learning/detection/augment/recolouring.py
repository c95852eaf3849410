"""Gives the wearer other skin, gloves and sleeves, keeping the light and shade of the picture."""

from dataclasses import replace

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import extents
from emag_ros.learning.detection.augment.example import (
    ARM,
    HAND,
    SLEEVE,
    Example,
    Random,
    log_uniform,
    window,
)

# BGR under ordinary exposure, from light to dark.
SKIN_TONES = np.array(
    [
        [180, 200, 235],
        [140, 170, 215],
        [105, 140, 190],
        [80, 115, 165],
        [60, 88, 135],
        [48, 66, 102],
        [38, 48, 72],
        [30, 35, 48],
    ]
)
# Nitrile, latex, leather and high-visibility yarn.
_GLOVES = np.array(
    [
        [210, 140, 60],
        [170, 80, 40],
        [190, 100, 120],
        [190, 215, 225],
        [60, 190, 220],
        [40, 110, 230],
        [90, 140, 180],
        [90, 150, 60],
        [50, 45, 180],
    ]
)


def recolour(example: Example, texture: Array, rng: Random) -> Example:
    """Recolour the wearer, and some patches that are no hand so that colour gives nothing away.

    `texture` is any picture of the same size, which lends cloth its pattern.
    """
    mask = hand_mask(example)
    image, hands, arms = example.image.copy(), mask == HAND, mask == ARM
    exposure = np.clip(image[::8, ::8].mean() / 115, 0.35, 1.2) * log_uniform(rng, 0.75, 1.25)
    side = float(extents(example.hands).mean()) if len(example.hands) else 40.0
    if rng.random() < 0.35:
        # The footage has plenty of light skin, so dark tones are favoured.
        position = rng.uniform(0, 1) ** 0.6 * (len(SKIN_TONES) - 1)
        colour = SKIN_TONES[round(position)] * np.exp(rng.normal(0, 0.05, 3)) * exposure
        paint(image, hands | arms, colour, contrast=rng.uniform(0.8, 1.3))
    else:
        colour = cloth_colour(rng) * exposure
        cuff = _grown(hands, side * rng.uniform(0, 0.3)) & arms
        glove = _grown(hands, side * rng.uniform(0, 0.045)) | cuff
        arms &= ~glove
        pattern = texture if rng.random() < 0.35 else None
        paint(image, glove, colour, rng.uniform(0.5, 1.4), pattern)
        if rng.random() < 0.3:  # a coated palm, or padded knuckles
            paint(image, glove & _blobs(mask.shape, side / 2, 0, rng), cloth_colour(rng) * exposure)
    if (drawn := mask == SLEEVE).any():
        cloth = colour if rng.random() < 0.3 else cloth_colour(rng) * exposure
        paint(image, drawn, cloth, 1, texture if rng.random() < 0.3 else None)
    elif rng.random() < 0.55:
        cloth = colour if rng.random() < 0.3 else cloth_colour(rng) * exposure
        sleeve = _sleeve(hands, arms, side, rng)
        # A loose sleeve hides what is behind it, and has folds in place of that detail.
        folds = cv2.blur(texture, (5, 5))
        cv2.copyTo(cv2.blur(image, (15, 15)), (sleeve & ~arms).view(np.uint8), image)
        paint(image, sleeve, cloth, rng.uniform(0.4, 1.1), texture if rng.random() < 0.4 else folds)
    if rng.random() < 0.25:  # a watch, an earthing strap or a knitted cuff
        band = _wristband(hands, mask == ARM, side, rng)
        paint(image, band, cloth_colour(rng) * exposure, 1, cv2.flip(texture, 1))
    if rng.random() < 0.7:
        decoys = _blobs(mask.shape, side * 0.7, 1.2, rng) & ~_grown(mask > 0, 3)
        paint(image, decoys, colour, rng.uniform(0.3, 1))
    return replace(example, image=image)


def paint(
    image: Array, region: Array, colour: Array, contrast: float = 1.0, pattern: Array | None = None
) -> None:
    """Give the pixels of `region` (H, W) this mean colour, in place."""
    x, y, width, height = cv2.boundingRect(region.view(np.uint8))
    if min(width, height) < 2:
        return
    part = window(np.array([x - 1, y - 1, x + width + 1, y + height + 1]))
    inside = region[part].view(np.uint8)

    def relative_light(picture: Array) -> Array:
        light = cv2.cvtColor(picture[part], cv2.COLOR_BGR2GRAY).astype(np.float32) + 6
        return light / cv2.mean(light, inside)[0]

    shade = cv2.pow(relative_light(image), contrast)
    if pattern is not None:
        shade *= np.sqrt(relative_light(pattern))
    cover = cv2.GaussianBlur(inside.astype(np.float32), (3, 3), 0.6)
    image[part] = cv2.blendLinear(tinted(shade, colour), image[part], cover, 1 - cover)


def tinted(shade: Array, colour: Array) -> Array:
    """(H, W, 3) BGR bytes, which have this colour where `shade` (H, W) is 1."""
    return cv2.merge([cv2.convertScaleAbs(shade, alpha=level) for level in colour.tolist()])


def hand_mask(example: Example) -> Array:
    """The example's mask. With none to go by, skin is like the redder half of a box's middle."""
    if example.mask is not None:
        return example.mask
    mask = np.zeros(example.image.shape[:2], np.uint8)
    for box in example.hands:
        patch = example.image[window(box)].astype(np.float32) + 4
        if min(patch.shape[:2]) < 8:
            continue
        chroma = patch / patch.mean(axis=2, keepdims=True)
        rows, columns = (length // 5 for length in patch.shape[:2])
        middle = chroma[rows:-rows:2, columns:-columns:2].reshape(-1, 3)
        redness = middle[:, 2] - middle[:, 1]
        distance = np.abs(chroma - middle[redness >= np.median(redness)].mean(axis=0)).sum(axis=2)
        mask[window(box)][cv2.blur(distance, (3, 3)) < 0.19] = HAND
    return mask


def _sleeve(hands: Array, arms: Array, side: float, rng: Random) -> Array:
    """It starts near the wrist, and widens toward the camera. `side` is a hand's, in pixels."""
    from_hand, from_arm = _distance_from(hands), _distance_from(arms)
    slack = np.minimum(from_hand * rng.uniform(0, 0.45), side * rng.uniform(0.05, 0.7))
    return (from_arm <= slack) & (from_hand > side * rng.uniform(0.03, 0.35))


def _wristband(hands: Array, arms: Array, side: float, rng: Random) -> Array:
    middle, half_width = side * rng.uniform(0.1, 0.3), side * rng.uniform(0.06, 0.16)
    return arms & (np.abs(_distance_from(hands) - middle) < half_width)


def _distance_from(region: Array) -> Array:
    return cv2.distanceTransform((~region).view(np.uint8), cv2.DIST_L2, 3)


def cloth_colour(rng: Random) -> Array:
    """(3,) BGR of a glove or a sleeve, under ordinary exposure."""
    kind = rng.random()
    if kind < 0.3:
        colour = np.full(3, rng.uniform(18, 60))
    elif kind < 0.52:
        colour = np.full(3, rng.uniform(70, 235))
    elif kind < 0.85:
        colour = _GLOVES[rng.integers(len(_GLOVES))]
    else:
        colour = rng.uniform(20, 230, 3)
    return colour * np.exp(rng.normal(0, 0.06, 3))


def _grown(region: Array, pixels: float) -> Array:
    width = 2 * min(round(pixels), 15) + 1
    return cv2.dilate(region.view(np.uint8), np.ones((width, width), np.uint8)).view(bool)


def _blobs(shape: tuple[int, ...], pixels: float, rarity: float, rng: Random) -> Array:
    """Rounded patches about `pixels` wide, where smooth noise exceeds `rarity` deviations."""
    return smooth_noise(shape, pixels, rng) > rarity


def smooth_noise(shape: tuple[int, ...], pixels: float, rng: Random) -> Array:
    """(H, W) with a deviation of about 1, which changes over about `pixels`."""
    noise = rng.standard_normal([int(length / max(pixels, 4)) + 2 for length in shape], np.float32)
    return cv2.resize(noise, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
