"""MediaPipe Hands 0.10.21, in a process of its own interpreter."""

import importlib.util
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError


class MediaPipe:
    """Finds up to two hands."""

    def __init__(self, process: "subprocess.Popen[bytes]", python: Path) -> None:
        self._process, self._python = process, python

    def find(self, image: Array) -> tuple[Array, Array]:
        """Boxes (N, 4) in pixels, and sides (N,): 0 for left."""
        answer = self._ask(image)
        boxes = np.reshape(answer["boxes"], (-1, 4)).clip(0, image.shape[1::-1] * 2)
        return boxes, np.array(answer["sides"], int)

    def time(self, image: Array) -> float:
        """The seconds of its `process` call, without the transfer or the change to RGB."""
        return float(self._ask(image)["seconds"])

    def _ask(self, image: Array) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{json.dumps(image.shape[:2])}\n".encode() + image.tobytes())
            self._process.stdin.flush()
        if not (line := self._process.stdout.readline()):
            raise EmagError(f"{self._python}: it can't run MediaPipe; install mediapipe==0.10.21")
        return json.loads(line)


def interpreter(given: Path | None) -> Path | None:
    """Choose the Python that was given, or else this one if it has MediaPipe."""
    return given or (Path(sys.executable) if importlib.util.find_spec("mediapipe") else None)


@contextmanager
def mediapipe(python: Path, *, tracking: bool) -> Iterator[MediaPipe]:
    """Start MediaPipe. With `tracking` it skips palm detection while it can, which is fastest."""
    worker = Path(__file__).with_name("mediapipe_worker.py")
    command = [str(python), "-I", str(worker), "tracking" if tracking else "stills"]
    with (
        suppress(BrokenPipeError),
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process,
    ):
        yield MediaPipe(process, python)
