"""The one policy on time: only differences between image stamps matter."""

import enum
import logging
import time

from emag_ros.core.errors import EmagError
from emag_ros.core.limits import MAX_RATE

LONGEST_GAP = 1.0  # seconds; after a longer one, the past says nothing of the present
_LATEST_STRAGGLER = 0.3  # seconds; a frame from further back begins another past
_FRAMES_TO_JUDGE_RATE = 100

_log = logging.getLogger(__name__)


class Step(enum.Enum):
    """What a frame's stamp means for the history."""

    NEXT = enum.auto()
    SKIP = enum.auto()  # a repeated stamp, or one frame out of order
    RESTART = enum.auto()  # the first frame, or time has jumped


class Clock:
    """Follows a stream's stamps. `now` is the time of the last frame that was not skipped."""

    def __init__(self) -> None:
        self._said_stamps_are_zero = False
        self.reset()

    def reset(self) -> None:
        """The next frame is a first frame."""
        self.now = float("-inf")
        self._straggler: float | None = None
        self._first_zero_arrived: float | None = None
        self._frames_too_soon = 0

    def update(self, stamp: float) -> Step:
        """Take the next frame's stamp, in seconds."""
        stamp = self._arrival_time_if_zero(stamp)
        interval = stamp - self.now
        straggler, self._straggler = self._straggler, None
        # A second late frame that follows on from the first is a short seek back.
        sought_back = straggler is not None and straggler < stamp < self.now
        if -_LATEST_STRAGGLER <= interval <= 0 and not sought_back:
            self._straggler = stamp
            return Step.SKIP

        self.now = stamp
        self._frames_too_soon = self._frames_too_soon + 1 if 0 < interval < 1 / MAX_RATE else 0
        if self._frames_too_soon >= _FRAMES_TO_JUDGE_RATE:
            raise EmagError(
                f"stamps are {interval:.2g} s apart, beyond the limit of {MAX_RATE} frames a "
                "second; are they in seconds?"
            )
        return Step.NEXT if 0 < interval <= LONGEST_GAP else Step.RESTART

    def _arrival_time_if_zero(self, stamp: float) -> float:
        """One zero is how a video starts; two running are a camera that doesn't stamp."""
        if stamp != 0:
            self._first_zero_arrived = None
            return stamp
        if self._first_zero_arrived is None:
            self._first_zero_arrived = time.monotonic()
            return stamp
        if not self._said_stamps_are_zero:
            self._said_stamps_are_zero = True
            _log.warning("the images' stamps are all zero, so their arrival times are used")
        return time.monotonic() - self._first_zero_arrived
