"""Observes a recording faster than frame by frame, with the same results."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from emag_ros.core.frame import Frame
from emag_ros.core.observation import Observation
from emag_ros.perception.detections import Detections
from emag_ros.perception.perception import DetectedFrame, Perception

_MOST_THREADS = 3  # more would only wait for the half that must run in order

_log = logging.getLogger(__name__)


def observe_frames(
    perception: Perception,
    frames: Iterable[Frame],
    cores: int,
    detections: Callable[[float], Detections] | None = None,
) -> Iterator[tuple[Frame, Observation]]:
    """Each frame that is not skipped, with its observation. Spare cores detect ahead.

    `detections` gives those at a stamp, in place of the detector.
    """

    def look(frame: Frame) -> DetectedFrame:
        return perception.detect(frame.image, detections(frame.stamp) if detections else None)

    skipped = 0
    for frame, detected in _detected(look, frames, min(cores, _MOST_THREADS)):
        if observation := perception.observe(detected, frame.stamp):
            yield frame, observation
        else:
            skipped += 1
    if skipped:
        _log.warning("skipped %d frames whose stamps were repeated or out of order", skipped)


def _detected(
    look: Callable[[Frame], DetectedFrame], frames: Iterable[Frame], threads: int
) -> Iterator[tuple[Frame, DetectedFrame]]:
    if threads == 1:
        yield from ((frame, look(frame)) for frame in frames)
        return
    # ONNX Runtime and OpenCV release the interpreter's lock, so threads are enough.
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[tuple[Frame, Future[DetectedFrame]]] = deque()
        for frame in frames:
            pending.append((frame, pool.submit(look, frame)))
            if len(pending) > 2 * threads:
                oldest, detected = pending.popleft()
                yield oldest, detected.result()
        yield from ((frame, detected.result()) for frame, detected in pending)
