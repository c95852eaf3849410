"""The tags file, which says where each printed tag lies in the cell."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.settings import Setting, read_yaml, refuse_unknown

DEFAULT_DICTIONARY = "DICT_APRILTAG_36h11"

# In OpenCV's order, clockwise from the top left, for a tag whose side is 1.
UNIT_CORNERS = np.array([[-0.5, 0.5, 0], [0.5, 0.5, 0], [0.5, -0.5, 0], [-0.5, -0.5, 0]])

_DICTIONARIES = {name.upper(): name for name in dir(cv2.aruco) if name.startswith("DICT_")}
_SIZES = (0.01, 1.0)  # metres
_FURTHEST = 50.0  # metres from the frame's origin
_MOST_TAGS = 256
_LEVEL = math.cos(math.radians(5))


@dataclass(frozen=True)
class Tag:
    """A printed tag. Its origin is its centre, with x to the right, y up and z out of the paper."""

    id: int
    size: float  # the black square's side, metres
    pose: Array  # (4, 4) from the tag's frame to the cell's

    @cached_property
    def corners(self) -> Array:
        """(4, 3) in the cell's frame."""
        corners: Array = self.size * UNIT_CORNERS @ self.pose[:3, :3].T + self.pose[:3, 3]
        return corners


@dataclass(frozen=True)
class TagMap:
    """The tags of one cell."""

    frame: str
    tags: dict[int, Tag]
    dictionary: str = DEFAULT_DICTIONARY

    @cached_property
    def bench(self) -> Array | None:
        """The plane of the lowest tag that lies face up, as (4,) whose product with x, y, z, 1 is
        a height above it. None if no tag does."""
        level = [tag.pose for tag in self.tags.values() if tag.pose[2, 2] > _LEVEL]
        if not level:
            return None
        _, _, normal, origin = min(level, key=lambda pose: float(pose[2, 3]))[:3].T
        return np.append(normal, -normal @ origin)

    def to_yaml(self) -> str:
        """The text that `read_tags` reads."""
        lines = [
            f"frame: {self.frame}",
            f"dictionary: {self.dictionary}",
            "tags:  # metres and radians; size is the black square's side",
        ]
        for tag in self.tags.values():
            xyz, rpy = (
                ", ".join(f"{round(value, 4) + 0:.4f}" for value in values)
                for values in (tag.pose[:3, 3], _rpy_of(tag.pose))
            )
            lines.append(f"  - {{id: {tag.id}, size: {tag.size:g}, xyz: [{xyz}], rpy: [{rpy}]}}")
        return "\n".join(lines) + "\n"


def codes_of(dictionary: str) -> Any:
    """OpenCV's dictionary of that name."""
    return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, dictionary))


def read_tags(path: Path | str) -> TagMap:
    """Read a tags file, and refuse one that can't describe a real cell."""
    document = read_yaml(Path(path))
    try:
        refuse_unknown(document, ("frame", "dictionary", "tags"), "part of a tags file")
        frame, entries = document.get("frame"), document.get("tags")
        if not isinstance(frame, str) or len(frame.split()) != 1:
            raise EmagError("`frame` must name the frame that the tags are in, such as base_link")
        if not isinstance(entries, list) or not 0 < len(entries) <= _MOST_TAGS:
            raise EmagError(f"`tags` must list 1 to {_MOST_TAGS} tags")
        name = str(document.get("dictionary", DEFAULT_DICTIONARY)).strip().upper()
        if name not in _DICTIONARIES:
            raise EmagError(f"dictionary is {name}: it must be one of {', '.join(_DICTIONARIES)}")
        tags = [_read_tag(entry, number) for number, entry in enumerate(entries, 1)]
        _check_together(tags, _DICTIONARIES[name])
    except EmagError as error:
        raise EmagError(f"{path}: {error}") from None
    return TagMap(frame.strip().lstrip("/"), {tag.id: tag for tag in tags}, _DICTIONARIES[name])


def _read_tag(entry: Any, number: int) -> Tag:
    if not isinstance(entry, dict):
        raise EmagError(f"entry {number} of `tags` must hold id, size, xyz and rpy")
    entry = {"rpy": [0, 0, 0]} | {str(key).lower(): value for key, value in entry.items()}
    refuse_unknown(entry, ("id", "size", "xyz", "rpy"), "part of a tag")
    if missing := [key for key in ("id", "size", "xyz") if key not in entry]:
        raise EmagError(f"entry {number} of `tags` has no {missing[0]}")
    identity = Setting(0, "").checked(f"the id of entry {number}", entry["id"])
    name = f"tag {identity}'s"
    size = Setting(0.0, "").checked(f"{name} size", entry["size"])
    xyz, rpy = (Setting((0.0,), "").checked(f"{name} {key}", entry[key]) for key in ("xyz", "rpy"))
    if not _SIZES[0] <= size <= _SIZES[1]:
        raise EmagError(
            f"{name} size is {size:g}: it must be {_SIZES[0]:g} to {_SIZES[1]:g}, "
            "in metres and not millimetres"
        )
    for key, values, limit, units in (
        ("xyz", xyz, _FURTHEST, "metres and not millimetres"),
        ("rpy", rpy, 6.3, "radians and not degrees"),
    ):
        if len(values) != 3 or not all(abs(value) <= limit for value in values):
            raise EmagError(
                f"{name} {key} is {entry[key]}: it must be three numbers within ±{limit:g}, "
                f"in {units}"
            )
    pose = np.eye(4)
    for turn in np.diag(rpy):  # about the fixed axes, as in URDF
        pose[:3, :3] = cv2.Rodrigues(turn)[0] @ pose[:3, :3]
    pose[:3, 3] = xyz
    return Tag(identity, size, pose)


def _check_together(tags: list[Tag], dictionary: str) -> None:
    codes = len(codes_of(dictionary).bytesList)
    for identity, count in Counter(tag.id for tag in tags).items():
        if count > 1:
            raise EmagError(f"id {identity} is repeated: each tag needs its own")
        if not 0 <= identity < codes:
            raise EmagError(f"id {identity} is not in {dictionary}, which has 0 to {codes - 1}")
    for first, second in itertools.combinations(tags, 2):
        apart = math.dist(first.pose[:3, 3], second.pose[:3, 3])
        if apart < (first.size + second.size) / 2 and first.pose[:3, 2] @ second.pose[:3, 2] > 0.9:
            raise EmagError(
                f"tags {first.id} and {second.id} would overlap: their centres are {apart:.3f} m "
                f"apart, and their sizes {first.size:g} and {second.size:g}"
            )


def _rpy_of(pose: Array) -> tuple[float, float, float]:
    yaw = math.atan2(pose[1, 0], pose[0, 0])
    # With the yaw taken out first, this also holds at a pitch of 90 degrees.
    rest = cv2.Rodrigues(np.array([0, 0, -yaw]))[0] @ pose[:3, :3]
    return math.atan2(-rest[1, 2], rest[1, 1]), math.atan2(-rest[2, 0], rest[0, 0]), yaw
