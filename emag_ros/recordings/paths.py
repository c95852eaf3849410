"""Which files are which kind of recording, and their order."""

import re
from collections.abc import Iterable
from pathlib import Path

from emag_ros.core.errors import EmagError

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".insv"),
    *(".h264", ".h265", ".mjpeg"),
)
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
ROS2_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
BAG_SUFFIXES = (".bag", *ROS2_SUFFIXES)


def has_suffix(path: Path, suffixes: tuple[str, ...]) -> bool:
    """Whether the name ends in one of `suffixes`, in any letter case."""
    return path.name.lower().endswith(suffixes)


def visible_entries(folder: Path) -> list[Path]:
    """What a folder holds, without hidden entries, `frame_2` before `frame_10`."""
    try:
        entries = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise EmagError(f"{folder}: {error.strerror}") from error
    return sorted(entries, key=_natural_key)


def files_with_suffix(entries: Iterable[Path], suffixes: tuple[str, ...]) -> list[Path]:
    """The files among `entries` that end in one of `suffixes`."""
    return [path for path in entries if has_suffix(path, suffixes) and not path.is_dir()]


def split_name(path: Path) -> str:
    """The name that the files of a split bag share: `run` for `run_0.mcap` and `run_1.mcap`."""
    return re.sub(r"(_\d+)?\.(mcap|db3)(\.zstd)?$", "", path.name, flags=re.IGNORECASE)


def _natural_key(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"(\d+)", path.name.lower())
    return [int(part) if part.isdecimal() else part for part in parts], path.name
