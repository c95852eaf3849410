"""A folder with one image file a frame."""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from pathlib import Path

import cv2

from emag_ros.core.errors import EmagError
from emag_ros.recordings.frame_names import numbers_in, split_series, stamps_in_names
from emag_ros.recordings.paths import IMAGE_SUFFIXES, files_with_suffix, visible_entries
from emag_ros.recordings.recording import Picture, Recording, warn_once
from emag_ros.recordings.stills import EightBitScaler, decode_still, is_colour

_NO_PICTURE = re.compile("depth|disparity|mask|label|seg|confidence|normals|flow|thumb")
_COLOUR = re.compile("colou?r|rgb")


class FrameFolder(Recording):
    """One series of frames, turned as their EXIF says.

    Names that are stamps give the order and the times. Other frames come in the natural order of
    their names, `fps` a second. `pattern` chooses among series.
    """

    def __init__(self, path: Path, fps: float, pattern: str | None = None) -> None:
        files = files_with_suffix(visible_entries(path), IMAGE_SUFFIXES)
        if not files:
            raise EmagError(f"{path}: the folder holds no images and no ROS 2 bag")
        if pattern and "*" in pattern:
            files = [file for file in files if fnmatch(file.name.lower(), pattern.lower())]
            if not files:
                raise EmagError(f"{path}: no image's name matches {pattern}")
        else:
            files = _camera_series(path, files)
        stamps = stamps_in_names(files) or [round(i * 1e9 / fps) for i in range(len(files))]
        self._frames = sorted(zip(stamps, files, strict=True), key=lambda frame: frame[0])
        super().__init__(path, len(files))

    def close(self) -> None:
        """No file stays open between frames."""

    def _read(self) -> Iterator[Picture | EmagError]:
        scaler = EightBitScaler()
        for stamp_ns, file in self._frames:
            try:
                image = decode_still(file.read_bytes(), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
            except OSError as error:
                yield EmagError(f"{file.name}: {error.strerror}")
            except EmagError as error:
                yield EmagError(f"{file.name}: {error}")
            else:
                yield Picture(scaler.scale(image), stamp_ns)


def _camera_series(folder: Path, files: list[Path]) -> list[Path]:
    """The colour camera's files, among those of depth, masks and other cameras."""
    series = split_series(files)
    if len(series) > max(len(files) / 2, 3):  # names without a pattern, such as hashes
        return files
    numbered = {name: members for name, members in series.items() if "*" in name}
    chosen = numbered or series
    chosen = _prefer(chosen, lambda name: not _NO_PICTURE.search(name))
    chosen = _prefer(chosen, lambda name: is_colour(series[name][0]))
    chosen = _prefer(chosen, _COLOUR.search)
    if numbered and not _are_one_sequence(chosen):
        choices = ", ".join(f"'{name}' ({len(members)})" for name, members in chosen.items())
        raise EmagError(f"{folder}: several series of images; choose one with --topic: {choices}")
    if left_out := [name for name in series if name not in chosen]:
        warn_once(f"{folder}: reading {', '.join(chosen)}, and not {', '.join(left_out)}")
    kept = {file for members in chosen.values() for file in members}
    return [file for file in files if file in kept]


def _prefer(series: dict[str, list[Path]], fits: Callable[[str], object]) -> dict[str, list[Path]]:
    return {name: members for name, members in series.items() if fits(name)} or series


def _are_one_sequence(series: dict[str, list[Path]]) -> bool:
    """Whether they differ only in how their names end, and no frame is in two of them."""
    numbers = [{tuple(numbers_in(file)) for file in members} for members in series.values()]
    starts = {name.partition("*")[0] for name in series}
    endings = {Path(name).stem for name, members in series.items() if len(members) > 1}
    is_disjoint = sum(map(len, numbers)) == len(set().union(*numbers))
    return len(starts) == 1 and len(endings) <= 1 and is_disjoint
