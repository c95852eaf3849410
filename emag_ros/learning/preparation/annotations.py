"""What the data sets' readers share: finding the videos, and naming the splits."""

import logging
from collections.abc import Collection
from pathlib import Path

from emag_ros.core.errors import EmagError
from emag_ros.recordings.paths import VIDEO_SUFFIXES, has_suffix
from emag_ros.recordings.reader import find_recordings

_log = logging.getLogger(__name__)


def videos_by_name(folder: Path) -> dict[str, Path]:
    """Find the videos in and below `folder`, by their names in lower case and without a suffix."""
    if not folder.is_dir():
        raise EmagError(f"{folder}: no such folder")
    found = find_recordings(folder)
    return {path.stem.lower(): path for path in found if has_suffix(path, VIDEO_SUFFIXES)}


def split_of(annotations: Path, given: str | None) -> str:
    """Return the given split, or that in the file's name. A guess could leak test footage."""
    if given:
        return given.lower()
    named = [split for split in ("train", "val") if split in annotations.stem.lower()]
    if len(named) != 1:
        raise EmagError(f"{annotations}: its name says neither train nor val; pass --split")
    return named[0]


def check_found(annotations: Path, found: int, missing: Collection[str]) -> None:
    """People often download only some of the videos, so only having none is an error."""
    example = f", such as {min(missing)}" if missing else ""
    if not found:
        cause = f"none of its videos is in --videos{example}" if missing else "it holds no samples"
        raise EmagError(f"{annotations}: {cause}")
    if missing:
        _log.warning(
            "%s: %d of its %d videos are not in --videos%s; figures will not be the whole split's",
            *(annotations, len(missing), found + len(missing), example),
        )
