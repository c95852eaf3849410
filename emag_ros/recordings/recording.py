"""What videos, frame folders and bags have in common."""

from __future__ import annotations

import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.frame import Frame, Geometry
from emag_ros.spatial.transforms import TransformTree

_LOG_PERIOD = 5.0  # seconds between reports of dropped frames

logger = logging.getLogger(__name__)


@cache
def warn_once(message: str) -> None:
    """Log a warning, however often a recording is opened or a frame gives cause for it."""
    logger.warning("%s", message)


class Picture(NamedTuple):
    """A frame that is not yet numbered."""

    image: Array
    stamp_ns: int
    frame_id: str = "camera"
    geometry: Geometry = Geometry()


class Recording(ABC):
    """An open recording. Iterate over it once for its frames; bad ones are dropped and counted."""

    def __init__(self, path: Path, frame_count: int | None) -> None:
        self.path = path
        self.frame_count = frame_count  # as the recording declares it, for progress bars
        self.dropped = 0
        self.transforms = TransformTree()  # a bag's, up to the frame last read

    def __iter__(self) -> Iterator[Frame]:
        first_error = None
        logged_at = -math.inf
        usable = False
        for index, item in enumerate(self._read()):
            if isinstance(item, Picture):
                usable = True
                yield Frame(index, item.image, item.stamp_ns, item.frame_id, **vars(item.geometry))
                continue
            self.dropped += 1
            first_error = first_error or item
            if time.monotonic() - logged_at >= _LOG_PERIOD:
                logged_at = time.monotonic()
                logger.warning(
                    "%s: dropped frame %d (%d so far): %s", self.path, index, self.dropped, item
                )
        if not usable:
            raise EmagError(f"{self.path}: no usable frame: {first_error or 'it holds none'}")

    def __enter__(self) -> Recording:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None:
        """Release the recording's files."""

    @abstractmethod
    def _read(self) -> Iterator[Picture | EmagError]:
        """Yield each picture in turn, or in its place the reason why it can't be used."""
