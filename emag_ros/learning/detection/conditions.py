"""Harder versions of a still, which show how much a detector leans on colour, light and scale."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from emag_ros.core.boxes import areas, centres, extents
from emag_ros.learning.detection.augment.example import HAND, Example
from emag_ros.learning.detection.augment.lighting import motion_blur
from emag_ros.learning.detection.augment.recolouring import SKIN_TONES, hand_mask, paint


def grey(example: Example) -> Example:
    """As a monochrome camera sees it."""
    light = cv2.cvtColor(example.image, cv2.COLOR_BGR2GRAY)
    return replace(example, image=cv2.cvtColor(light, cv2.COLOR_GRAY2BGR))


def darkest_skin(example: Example) -> Example:
    """The hands take the mean of the two darkest skin tones, at the picture's exposure."""
    image = example.image.copy()
    exposure = np.clip(image.mean() / 115, 0.35, 1.2)
    paint(image, hand_mask(example) == HAND, SKIN_TONES[-2:].mean(axis=0) * exposure)
    return replace(example, image=image)


def close_up(example: Example) -> Example:
    """Zoomed in on the tallest hand, until it is half the picture's height."""
    if not len(hands := example.hands):
        return example
    size, hand = np.array(example.size), hands[extents(hands)[:, 1].argmax()]
    zoom = max(1.0, size[1] / 2 / extents(hand)[1])
    shift = np.clip(size / 2 - zoom * centres(hand), size * (1 - zoom), 0)
    view = example.warped(zoom * np.eye(2), shift, example.size)
    boxes = np.clip(view.boxes, 0, example.size * 2)
    shown = areas(boxes) >= 0.25 * areas(view.boxes)
    return replace(view, boxes=boxes[shown], labels=view.labels[shown])


CONDITIONS: dict[str, Callable[[Example], Example]] = {
    "grey": grey,
    "darkest skin": darkest_skin,
    "close up": close_up,
    "half brightness": lambda example: replace(example, image=example.image // 2),
    "7 px blur": lambda example: replace(example, image=motion_blur(example.image, 7, 0)),
}
