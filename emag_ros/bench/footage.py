"""The frames that are timed."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import cv2

from emag_ros.core.arrays import Array
from emag_ros.recordings.reader import open_recording
from emag_ros.sample import Scene

RATE = 30
SIZES = {"QVGA": (320, 240), "VGA": (640, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}

Frames = list[Array]
Item = TypeVar("Item")


def load_clips(paths: Sequence[Path], frames: int) -> list[Frames]:
    """The first frames of each recording, or of the rendered sample if there is none."""
    if not paths:
        scene = Scene()
        return [[scene.render(index / RATE).image for index in range(frames)]]
    clips = []
    for path in paths:
        with open_recording(path) as recording:
            clips.append([frame.image for frame in itertools.islice(recording, frames)])
    return clips


def at_size(image: Array, size: tuple[int, int]) -> Array:
    """Crop the middle of the picture to a size's aspect, and scale it to that size."""
    height, width = image.shape[:2]
    scale = min(width / size[0], height / size[1])
    left, top = round(width - scale * size[0]) // 2, round(height - scale * size[1]) // 2
    return cv2.resize(image[top : height - top, left : width - left], size)


def back_and_forth(frames: Sequence[Item]) -> Iterator[Item]:
    """Yield the frames forward and backward for ever, so that there is never a cut."""
    return itertools.cycle([*frames, *frames[-2:0:-1]])
