"""Shows a picture as another camera would, in other light."""

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.learning.detection.augment.example import Random, log_uniform


def relight(image: Array, rng: Random, grey_share: float = 0.17) -> Array:
    """Another camera in other light: tone, colour, shadows, blur, noise and compression."""
    height, width = image.shape[:2]
    if rng.random() < 0.3:
        shade = np.exp(rng.normal(-0.15, 0.3, (3, 4, 1)) + rng.normal(0, 0.06, (3, 4, 3)))
        field = cv2.resize(np.clip(shade * 64, 0, 255).astype(np.uint8), (width, height))
        image = cv2.multiply(image, field, scale=1 / 64)

    saturation = 0.0 if rng.random() < grey_share else log_uniform(rng, 0.55, 1.5)
    grey = np.tile([0.114, 0.587, 0.299], (3, 1))
    hue = rng.normal(0, 0.6 if rng.random() < 0.1 else 0.1) * np.cross(np.eye(3), [1, 1, 1]) / 2
    image = cv2.transform(image, grey + saturation * (np.eye(3) - grey + hue))
    gamma = log_uniform(rng, 0.6, 1.35)
    # As a camera's exposure would, stop short of burning out or blacking out most of the picture.
    level = (image[::8, ::8].mean() / 255 + 0.01) ** gamma
    gain = np.clip(log_uniform(rng, 0.55, 1.7), 0.15 / level, 0.72 / level)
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
