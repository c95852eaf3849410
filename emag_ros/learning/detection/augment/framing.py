"""Chooses what part of a picture a view shows, how large, and which way up."""

import math
from dataclasses import replace

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import areas, centres
from emag_ros.learning.detection.augment.example import (
    HAND,
    Example,
    Random,
    log_uniform,
    rotation,
)
from emag_ros.learning.detection.stills import (
    HELD_OBJECT,
    LEFT_HAND,
    OTHER_HAND,
    RIGHT_HAND,
    UNSIDED_HAND,
)

_CLOSE_SHARE = 0.24  # of views, in which a hand is near the lens
_CLOSE_SIDES = (0.22, 0.58)  # of such a hand, over the root of a whole frame's area
_BOX_SLACK = 4  # pixels by which a hand may stick out of its box


def reframe(
    example: Example, size: tuple[int, int], area: int, rng: Random, smallest_zoom: float = 0.8
) -> Example:
    """Zoom, turn, flip and crop to `size`, round the scale at which the image has `area` pixels."""
    source, hands = np.array(example.size, float), example.hands
    hand_side = math.sqrt(areas(hands).max() / source.prod()) if len(hands) else 0.2
    # Zooming blurs, and a false box is likelier on sharp clutter.
    if rng.random() < _CLOSE_SHARE * (1 if len(hands) else 0.3):
        zoom = np.clip(log_uniform(rng, *_CLOSE_SIDES) / hand_side, 1, 5)
    else:
        widest_zoom = np.clip(0.3 / hand_side, 1.2, 2.2)
        zoom = log_uniform(rng, smallest_zoom, widest_zoom if rng.random() < 0.5 else 1.2)
    stretch = log_uniform(rng, 0.88, 1.14) ** np.array([1, -1])
    scale = zoom * stretch * math.sqrt(area / source.prod())

    # The view stays inside the source where it can, and usually holds a hand.
    view = np.array(size) / scale
    slack = np.abs(source - view) / 2
    target = source / 2 + rng.uniform(-1, 1, 2) * slack
    if len(hands) and rng.random() < 0.8:
        target = centres(hands[rng.integers(len(hands))]) + rng.uniform(-0.48, 0.48, 2) * view
    target = np.clip(target, source / 2 - slack, source / 2 + slack)
    if view[1] > source[1]:  # arms come in at the bottom edge, so pad above
        target[1] = source[1] - view[1] / 2

    degrees = np.clip(rng.normal(0, 15), -35, 35) if rng.random() < 0.5 else 0.0
    linear = rotation(math.radians(degrees)) * scale
    if rng.random() < 0.5:
        linear[0] *= -1
        example = replace(example, labels=sides_swapped(example.labels))
    fill = rng.uniform(0, 1) * np.array(cv2.mean(example.image)[:3])
    return example.warped(linear, np.array(size) / 2 - linear @ target, size, fill)


def sides_swapped(labels: Array) -> Array:
    """The labels of a mirrored picture."""
    return np.where(labels <= RIGHT_HAND, LEFT_HAND + RIGHT_HAND - labels, labels)


def clear_rows(boxes: Array, labels: Array) -> float:
    """How many of a picture's rows are above every hand, and so, as a rule, above the arms."""
    return float(boxes[labels != HELD_OBJECT, 1].min(initial=np.inf)) - _BOX_SLACK


def above_hands(example: Example) -> Example:
    """The top of the picture: the wearer's surroundings, with no hand."""
    rows = min(clear_rows(example.boxes, example.labels), len(example.image))
    nothing = example.boxes[:0], example.labels[:0]
    return Example(example.image[: int(rows)], *nothing, None, False, example.others_labelled)


def reaching(view: Example, rng: Random) -> Example:
    """Move the hands up as far as the top edge, and draw their arms out to the bottom one."""
    hands = view.hands
    if hands[:, 3].max() >= view.size[1]:  # a hand that the edge cuts would be drawn out too
        return view
    rise = rng.uniform(0.4, 1) * max(0.0, centres(hands)[:, 1].min())
    return view.warped(np.eye(2), np.array([0, -rise]), view.size)


def frame_photo(photo: Example, size: tuple[int, int], area: int, rng: Random) -> Example:
    """Turn a photograph of one hand, which `arm_direction` accepts, so that it is the wearer's."""
    assert photo.mask is not None
    # The mask is tighter than a photograph's own box.
    x, y, width, height = cv2.boundingRect((photo.mask == HAND).astype(np.uint8))
    box = np.array([x, y, x + width, y + height], float)
    direction = arm_direction(photo)
    assert direction is not None
    lean = np.clip(rng.normal(0, 0.5), -1.1, 1.1)  # radians from straight down
    scale = log_uniform(rng, 0.14, 0.62) * math.sqrt(area / areas(box))
    linear = rotation(math.pi / 2 + lean - math.atan2(direction[1], direction[0])) * scale
    if rng.random() < 0.5:
        linear[0] *= -1
    shift = rng.uniform((0.1, 0.1), (0.9, 0.9)) * size - linear @ centres(box)
    view = photo.warped(linear, shift, size)
    outline = np.argwhere(photo.mask[::2, ::2] == HAND)[:, ::-1] * 2.0 @ linear.T + shift
    boxes = np.concatenate([outline.min(axis=0), outline.max(axis=0)])[None]
    return replace(view, boxes=boxes, labels=np.array([UNSIDED_HAND]), objects_labelled=False)


def arm_direction(example: Example) -> Array | None:
    """(2,): from the hands to where their arms leave the picture. None if the mask has none do."""
    if example.mask is None or not len(example.hands):
        return None
    edge = example.mask > 0
    edge[2:-2, 2:-2] = False
    if np.count_nonzero(edge) < 12:
        return None
    rows, columns = np.nonzero(edge)
    return np.array([columns.mean(), rows.mean()]) - centres(example.hands).mean(axis=0)


def from_opposite(example: Example) -> Example:
    """Upside down, the wearer's hands are those of someone across the bench."""
    turned = example.warped(-np.eye(2), np.array(example.size, float), example.size)
    kept = example.labels != HELD_OBJECT
    labels = np.full(kept.sum(), OTHER_HAND)
    return replace(turned, boxes=turned.boxes[kept], labels=labels, objects_labelled=False)
