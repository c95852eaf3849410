"""Observes a recording faster than frame by frame, with the same results."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from emag_ros.observation import Observation
from emag_ros.perception.detector import Detections
from emag_ros.perception.perception import Glance, Perception
from emag_ros.recordings.recording import Frame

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

    def look(frame: Frame) -> Glance:
        return perception.glance(frame.image, detections(frame.stamp) if detections else None)

    skipped = 0
    for frame, glance in _glances(look, frames, min(cores, _MOST_THREADS)):
        if observation := perception.observe(glance, frame.stamp):
            yield frame, observation
        else:
            skipped += 1
    if skipped:
        _log.warning("skipped %d frames whose stamps were repeated or out of order", skipped)


def _glances(
    look: Callable[[Frame], Glance], frames: Iterable[Frame], threads: int
) -> Iterator[tuple[Frame, Glance]]:
    if threads == 1:
        yield from ((frame, look(frame)) for frame in frames)
        return
    # ONNX Runtime and OpenCV release the interpreter's lock, so threads are enough.
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[tuple[Frame, Future[Glance]]] = deque()
        for frame in frames:
            pending.append((frame, pool.submit(look, frame)))
            if len(pending) > 2 * threads:
                oldest, glance = pending.popleft()
                yield oldest, glance.result()
        yield from ((frame, glance.result()) for frame, glance in pending)
