"""Random views of a still. Users' cameras, lights and gloves are not the training footage's."""

import math

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import areas, centres, extents
from emag_ros.learning.detection.coco import HELD_OBJECT, LEFT_HAND, RIGHT_HAND

Random = np.random.Generator


def reframe(
    image: Array,
    boxes: Array,
    labels: Array,
    size: tuple[int, int],
    area: int,
    rng: Random,
    smallest_zoom: float = 0.8,
) -> tuple[Array, Array, Array]:
    """Zoom, turn, flip and crop to `size`, round the scale at which the image has `area` pixels."""
    source = np.array(image.shape[1::-1], float)
    hands = boxes[labels <= RIGHT_HAND]
    hand_side = math.sqrt(areas(hands).mean() / source.prod()) if len(hands) else 0.2
    # Small hands are enlarged most: users' hands fill up to a third of the view.
    widest_zoom = np.clip(0.36 / hand_side, 1.15, 2.4)
    zoom = _log_uniform(rng, smallest_zoom, widest_zoom if rng.random() < 0.6 else 1.2)
    stretch = _log_uniform(rng, 0.9, 1.11) ** np.array([1, -1])
    scale = zoom * stretch * math.sqrt(area / source.prod())

    # The view stays inside the source where it can, and usually holds a hand.
    view = np.array(size) / scale
    slack = np.abs(source - view) / 2
    target = source / 2 + rng.uniform(-1, 1, 2) * slack
    if len(hands) and rng.random() < 0.8:
        target = centres(hands[rng.integers(len(hands))]) + rng.uniform(-0.45, 0.45, 2) * view
    target = np.clip(target, source / 2 - slack, source / 2 + slack)
    if view[1] > source[1]:  # arms come in at the bottom edge, so pad above
        target[1] = source[1] - view[1] / 2

    angle = math.radians(np.clip(rng.normal(0, 14), -35, 35)) if rng.random() < 0.5 else 0.0
    cos, sin = math.cos(angle), math.sin(angle)
    linear = np.array([[cos, -sin], [sin, cos]]) * scale
    if rng.random() < 0.5:
        linear[0] *= -1
        labels = np.where(labels <= RIGHT_HAND, LEFT_HAND + RIGHT_HAND - labels, labels)
    shift = np.array(size) / 2 - linear @ target

    # OpenCV puts pixel centres at whole numbers, where boxes have pixel corners.
    warp = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
    fill = [int(level) for level in rng.uniform(0, 1) * np.array(cv2.mean(image)[:3])]
    image = cv2.warpAffine(image, warp, size, borderValue=fill)
    # A hand is nearer an ellipse than a rectangle, whose turned corners would inflate the box.
    middle = centres(boxes) @ linear.T + shift
    half = np.sqrt(extents(boxes) ** 2 @ (linear**2).T) / 2
    return image, np.hstack([middle - half, middle + half]), labels


def put_on_gloves(image: Array, boxes: Array, labels: Array, rng: Random) -> Array:
    """Recolour the hands, and one patch that is no hand so that the colour gives nothing away."""
    height, width = image.shape[:2]
    corner = rng.uniform(0, 0.8, 2) * (width, height)
    decoy = np.concatenate([corner, corner + rng.uniform(0.1, 0.25, 2) * (width, height)])
    colour = rng.uniform(0.1, 1, 3) if rng.random() < 0.6 else np.full(3, rng.uniform(0.1, 1.3))
    colour = colour * min(200, 2.2 * image[::8, ::8].mean())
    image = image.copy()
    for box in [*boxes[labels != HELD_OBJECT], decoy]:
        x1, y1, x2, y2 = np.clip(box, 0, (width, height) * 2).astype(int)
        if min(x2 - x1, y2 - y1) < 8:
            continue
        patch = image[y1:y2, x1:x2].astype(np.float32) + 4
        light = patch.mean(axis=2, keepdims=True)
        chroma = patch / light
        # With no masks to go by, skin is the redder half of what lies in the box.
        inner = (slice((y2 - y1) // 5, -((y2 - y1) // 5)), slice((x2 - x1) // 5, -((x2 - x1) // 5)))
        redness = chroma[..., 2] - chroma[..., 1]
        is_skin = redness[inner] >= np.median(redness[inner])
        distance = np.abs(chroma - chroma[inner][is_skin].mean(axis=0)).sum(axis=2)
        mask = cv2.blur(np.clip(1.8 - distance / 0.14, 0, 1).astype(np.float32), (3, 3))[..., None]
        glove = colour * light / light[inner][is_skin].mean()
        image[y1:y2, x1:x2] = np.clip(patch + mask * (glove - patch) - 4, 0, 255)
    return image


def relight(image: Array, rng: Random, grey_share: float = 0.17) -> Array:
    """Another camera in other light: tone, colour, shadows, blur, noise and compression."""
    height, width = image.shape[:2]
    if rng.random() < 0.3:
        shade = np.exp(rng.normal(-0.15, 0.3, (3, 4, 1)) + rng.normal(0, 0.06, (3, 4, 3)))
        field = cv2.resize(np.clip(shade * 64, 0, 255).astype(np.uint8), (width, height))
        image = cv2.multiply(image, field, scale=1 / 64)

    saturation = 0.0 if rng.random() < grey_share else _log_uniform(rng, 0.55, 1.5)
    grey = np.tile([0.114, 0.587, 0.299], (3, 1))
    hue = rng.normal(0, 0.6 if rng.random() < 0.1 else 0.1) * np.cross(np.eye(3), [1, 1, 1]) / 2
    image = cv2.transform(image, grey + saturation * (np.eye(3) - grey + hue))
    gamma = _log_uniform(rng, 0.6, 1.35)
    # As a camera's exposure would, stop short of burning out most of the picture.
    gain = min(_log_uniform(rng, 0.55, 1.7), 0.72 / (image[::8, ::8].mean() / 255 + 0.01) ** gamma)
    balance = np.exp(rng.normal(0, 0.07, 3) * (saturation > 0))
    tone = 255 * gain * balance * np.linspace(0, 1, 256)[:, None] ** gamma
    image = cv2.LUT(image, np.clip(tone, 0, 255).astype(np.uint8)[None])

    blur = rng.random()
    if blur < 0.25:
        image = motion_blur(image, int(rng.choice([3, 5, 7, 9])), rng.uniform(0, 180))
    elif blur < 0.35:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 1.5))
    elif blur < 0.5:
        image = cv2.addWeighted(image, 2, cv2.blur(image, (3, 3)), -1, 0)
    if rng.random() < 0.15:
        noise = rng.integers(0, rng.integers(3, 16), image.shape, np.uint8)
        image = cv2.add(image, noise)
    if rng.random() < 0.15:
        _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 70))])
        image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return image


def motion_blur(image: Array, length: int, degrees: float) -> Array:
    """Smear along a line of `length` pixels, an odd number."""
    line = np.zeros((length, length), np.float32)
    line[length // 2] = 1
    turn = cv2.getRotationMatrix2D((length // 2, length // 2), degrees, 1)
    kernel = cv2.warpAffine(line, turn, (length, length))
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def _log_uniform(rng: Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))
