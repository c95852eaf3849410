"""Labelled stills: image files, and the boxes of the hands and held objects in them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError

CATEGORIES = ("left_hand", "right_hand", "other_hand", "held_object")
LEFT_HAND, RIGHT_HAND, OTHER_HAND, HELD_OBJECT = range(len(CATEGORIES))
UNSIDED_HAND = len(CATEGORIES)  # in a photograph, which doesn't say whose hand or which

_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png")


@dataclass(frozen=True)
class Still:
    """One image file and what is in it."""

    path: Path
    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))  # (N, 4) pixels
    labels: Array = field(default_factory=lambda: np.zeros(0, int))  # (N,) as numbered above
    objects_labelled: bool = True  # false: a missing object means nothing
    others_labelled: bool = True  # false: a missing hand of someone else means nothing
    group: str = ""  # stills of one group look alike, and are sampled less for it
    weight: float = 1.0  # how often it is sampled, against the others of its group
    tags: tuple[str, ...] = ()  # such as gloves; each tag is scored apart too
    mask: Path | None = None  # a PNG in which 1 and 2 are hands, and 3 and 4 their arms

    def read(self) -> Array:
        """The picture, BGR."""
        image = cv2.imread(str(self.path))
        if image is None:
            raise EmagError(f"{self.path}: not an image that can be read")
        return image


@dataclass(frozen=True)
class TrainingData:
    """What a detector learns from."""

    sources: Sequence[Sequence[Still]]  # first-person stills
    photos: Sequence[Still] = ()  # of one hand, from any side, with masks
    backgrounds: Sequence[Still] = ()  # with no hand


def save_still(path: Path, image: Array, hands: Array, objects: Array, group: str = "") -> Still:
    """Write a picture whose left and right hand (2, 4) and objects (N, 4) are NaN where absent."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".jpg", image)[1].tobytes())
    boxes = np.vstack([hands, objects])
    labels = np.array([LEFT_HAND, RIGHT_HAND] + [HELD_OBJECT] * len(objects))
    present = ~np.isnan(boxes[:, 0])
    return Still(path, boxes[present], labels[present], others_labelled=False, group=group)


def with_masks(stills: Iterable[Still], folder: Path) -> list[Still]:
    """Give each still the mask of its name in `folder`, where there is one."""
    masks = {path.stem: path for path in _pictures(folder)}
    return [replace(still, mask=masks.get(still.path.stem)) for still in stills]


def read_backgrounds(folder: Path) -> list[Still]:
    """The pictures in `folder`, none of which may show a hand."""
    return [Still(path, objects_labelled=False) for path in _pictures(folder)]


def _pictures(folder: Path) -> list[Path]:
    paths = [p for p in sorted(folder.glob("[!.]*")) if p.suffix.lower() in _PICTURE_SUFFIXES]
    if not paths:
        raise EmagError(f"{folder}: not a folder of JPEG or PNG pictures")
    return paths
