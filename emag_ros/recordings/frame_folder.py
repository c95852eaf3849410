"""A folder with one image file a frame."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from emag_ros.core.errors import EmagError
from emag_ros.recordings.paths import IMAGE_SUFFIXES, files_with_suffix, visible_entries
from emag_ros.recordings.recording import Picture, Recording
from emag_ros.recordings.stills import EightBitScaler, decode_still


class FrameFolder(Recording):
    """Frames in the natural order of their names, `fps` a second, turned as their EXIF says."""

    def __init__(self, path: Path, fps: float) -> None:
        self._files = files_with_suffix(visible_entries(path), IMAGE_SUFFIXES)
        if not self._files:
            raise EmagError(f"{path}: the folder holds no images and no ROS 2 bag")
        super().__init__(path, len(self._files))
        self._fps = fps

    def close(self) -> None:
        """No file stays open between frames."""

    def _read(self) -> Iterator[Picture | EmagError]:
        scaler = EightBitScaler()
        for index, file in enumerate(self._files):
            try:
                image = decode_still(file.read_bytes(), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
            except OSError as error:
                yield EmagError(f"{file.name}: {error.strerror}")
            except EmagError as error:
                yield EmagError(f"{file.name}: {error}")
            else:
                yield Picture(scaler.scale(image), round(index * 1e9 / self._fps))
