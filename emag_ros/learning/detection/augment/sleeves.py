"""Puts a cut-out hand at the end of a drawn sleeve, which widens toward the camera.

The footage has short bare arms from below. A worker in overalls who reaches away shows a small
hand, anywhere in the picture, behind a sleeve that comes from the side and fills much of it.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import areas, centres, extents
from emag_ros.learning.detection.augment.example import (
    ARM,
    HAND,
    SLEEVE,
    Example,
    Random,
    log_uniform,
    rotation,
    window,
)
from emag_ros.learning.detection.augment.framing import sides_swapped
from emag_ros.learning.detection.augment.pasting import paste
from emag_ros.learning.detection.augment.recolouring import cloth_colour, smooth_noise, tinted
from emag_ros.learning.detection.stills import LEFT_HAND, RIGHT_HAND

_HAND_SIDES = (0.13, 0.45)  # over the root of a whole frame's area
_WRIST = 0.35  # of a hand's side: how much of its own arm is cut out with it
_MOST_HIDDEN = 0.2  # of a hand's box, by the other hand and its sleeve


def reach_into(scene: Example, source: Example, area: int, rng: Random) -> Example:
    """Paste over `scene`, on sleeves, those hands of `source` that its mask shows whole."""
    side = log_uniform(rng, *_HAND_SIDES) * math.sqrt(area)
    colour, mirrored = cloth_colour(rng), rng.random() < 0.5
    for index in rng.permutation(np.flatnonzero(source.is_wearers)).tolist():
        hand = _cut_out(source, index)
        if _is_cut_by_edge(hand) or (direction := _wrist_direction(hand)) is None:
            continue
        size = side * log_uniform(rng, 0.7, 1.4)
        arm = _sleeved(*_placed(hand, direction, scene.size, size, mirrored, rng), colour, rng)
        assert arm.mask is not None
        if all((arm.mask[window(box)] > 0).mean() <= _MOST_HIDDEN for box in scene.hands):
            scene = paste(arm, scene, rng)
    return scene


def _cut_out(source: Example, index: int) -> Example:
    """The source with a mask of one hand and its wrist alone."""
    assert source.mask is not None
    box = source.boxes[index]
    reach = _WRIST * math.sqrt(areas(box))
    mask, inside = np.zeros_like(source.mask), window(box)
    around = window(box + np.array([-reach, -reach, reach, reach]))
    mask[around] = np.where(source.mask[around] == ARM, ARM, 0)
    mask[inside] = source.mask[inside]
    return replace(source, boxes=box[None], labels=source.labels[[index]], mask=mask)


def _is_cut_by_edge(hand: Example) -> bool:
    box = hand.boxes[0]
    return bool(box[:2].min() < 2 or (hand.size - box[2:]).min() < 2)


def _wrist_direction(hand: Example) -> Array | None:
    """(2,) pixels from the hand's middle to its wrist's. None if the mask has too little wrist."""
    assert hand.mask is not None
    wrist = cv2.moments((hand.mask == ARM).view(np.uint8))
    if wrist["m00"] < 0.05 * areas(hand.boxes[0]):
        return None
    return np.array([wrist["m10"], wrist["m01"]]) / wrist["m00"] - centres(hand.boxes[0])


def _placed(
    hand: Example, direction: Array, size: tuple[int, int], side: float, mirrored: bool, rng: Random
) -> tuple[Example, Array]:
    """The hand anywhere in a view, turned so that its arm leaves by its side, and its direction."""
    labels = sides_swapped(hand.labels) if mirrored else hand.labels
    outward = {LEFT_HAND: -1, RIGHT_HAND: 1}.get(labels[0]) or rng.choice([-1, 1])
    middle = np.array([0.5 + outward * rng.uniform(-0.2, 0.4), rng.uniform(0.06, 0.8)]) * size
    lean = outward * rng.uniform(-0.1, 1.35)  # radians from straight down
    flip = np.diag([-1 if mirrored else 1, 1])
    x, y = flip @ direction
    turn = rotation(math.pi / 2 - lean - math.atan2(y, x))
    linear = turn @ flip * side / math.sqrt(areas(hand.boxes[0]))
    placed = hand.warped(linear, middle - linear @ centres(hand.boxes[0]), size, np.zeros(3))
    return replace(placed, labels=labels), linear @ direction


def _sleeved(hand: Example, direction: Array, colour: Array, rng: Random) -> Example:
    """Draw a sleeve from the wrist, at `direction` from the hand's middle, out of the picture."""
    assert hand.mask is not None
    side, wrist = float(extents(hand.boxes[0]).mean()), centres(hand.boxes[0]) + direction
    # In hands' sides from the cuff, along the arm and across it. The wrist and elbow are bent.
    axes = rotation(rng.normal(0, 0.2) - math.atan2(direction[1], direction[0])) / side
    rows, columns = np.indices(hand.mask.shape, np.float32)
    along, across = np.tensordot(axes, [columns - wrist[0], rows - wrist[1]], 1).astype(np.float32)
    across -= rng.normal(0, 0.06) * along**2
    ripple = smooth_noise(hand.mask.shape, side / 2, rng)
    along += rng.uniform(0, 0.12) + 0.05 * ripple
    half_width = (rng.uniform(0.25, 0.45) + rng.uniform(0.05, 0.45) * along) * (1 + 0.07 * ripple)
    outwardness = across / np.maximum(half_width, 0.1)  # -1 and 1 at the sleeve's edges
    sleeve = (along > 0) & (np.abs(outwardness) < 1) & (hand.mask != HAND)

    roundness = np.cos(np.clip(outwardness + rng.uniform(-0.5, 0.5), -1.3, 1.3))
    folds = np.abs(np.sin(along * rng.uniform(1, 5) + across * rng.normal(0, 2) + ripple))
    weave = smooth_noise(hand.mask.shape, 4, rng)
    shade = (0.45 + 0.65 * roundness) * (1 + rng.uniform(0.1, 0.6) * (folds - 0.6) + 0.04 * weave)
    image = np.where(sleeve[..., None], tinted(shade, colour), hand.image)
    return replace(hand, image=image, mask=np.where(sleeve, SLEEVE, hand.mask).astype(np.uint8))
