"""The one policy on time: only differences between image stamps matter."""

import enum
import logging
import math
import time
from typing import Any

import numpy as np

from emag_ros.core.errors import EmagError
from emag_ros.core.limits import MAX_RATE

LONGEST_GAP = 1.0  # seconds; after a longer one, the past says nothing of the present
_LATEST_STRAGGLER = 0.3  # seconds; a frame from further back begins another past
_FRAMES_TO_JUDGE_RATE = 100
_REPEATS_TO_JUDGE_STUCK = 3
_LATEST_STAMP = 1e11  # the year 5138 in seconds, and 1973 in milliseconds
_GAPS_TO_JUDGE_UNITS = 5

_log = logging.getLogger(__name__)


def nanoseconds(stamp: Any) -> int:
    """A ROS Time or Duration in nanoseconds."""
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)


def seconds(stamp: Any) -> float:
    """A ROS Time or Duration in seconds."""
    return nanoseconds(stamp) / 1e9


class Step(enum.Enum):
    """What a frame's stamp means for the history."""

    NEXT = enum.auto()
    SKIP = enum.auto()  # a repeated stamp, or one frame out of order
    RESTART = enum.auto()  # the first frame, or time has jumped


class Clock:
    """Follows a stream's stamps. `now` is the time of the last frame that was not skipped."""

    def __init__(self) -> None:
        self._said_stamps_are_stuck = False
        self.reset()

    def reset(self) -> None:
        """Forget the past, so that the next frame is a first frame."""
        self.now = float("-inf")
        self._straggler: float | None = None
        self._stamp, self._repeats, self._first_arrived = math.nan, 0, 0.0  # of one stamp
        self._frames_too_soon = 0

    def update(self, stamp: float) -> Step:
        """Take the next frame's stamp, in seconds."""
        if not math.isfinite(stamp):
            raise EmagError(f"the stamp is {stamp}: it must be a finite number of seconds")
        stamp = self._arrival_time_if_stuck(float(stamp))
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

    def _arrival_time_if_stuck(self, stamp: float) -> float:
        """Fall back on arrival time. One zero is how a video starts, and a stamp may come twice."""
        if stamp != self._stamp:
            self._stamp, self._repeats, self._first_arrived = stamp, 0, time.monotonic()
            return stamp
        self._repeats += 1
        if stamp != 0 and self._repeats < _REPEATS_TO_JUDGE_STUCK:
            return stamp
        if not self._said_stamps_are_stuck:
            self._said_stamps_are_stuck = True
            _log.warning("the images' stamps are all %.9g, so their arrival times are used", stamp)
        return stamp + time.monotonic() - self._first_arrived


class StampUnits:
    """Refuses a program's stamps if they can't be seconds. A ROS stamp always is."""

    def __init__(self) -> None:
        self._last, self._gaps = math.nan, 0

    def check(self, stamp: float) -> None:
        """Take the next frame's stamp."""
        if isinstance(stamp, np.floating) and np.spacing(abs(stamp)) > 1 / MAX_RATE:
            raise EmagError(
                f"the stamp is a {stamp.dtype}, which at {stamp:.0f} s only tells times "
                f"{np.spacing(abs(stamp)):.3g} s apart: use a float64"
            )
        if math.isfinite(stamp) and stamp > _LATEST_STAMP:
            raise EmagError(
                f"the stamp is {stamp:.0f}: it must be in seconds, not milliseconds or nanoseconds"
            )
        interval, self._last = stamp - self._last, float(stamp)
        self._gaps = self._gaps + 1 if interval > 2 * LONGEST_GAP else 0
        if self._gaps >= _GAPS_TO_JUDGE_UNITS:
            raise EmagError(
                f"stamps keep coming about {interval:.0f} apart: they must be in seconds, not "
                "milliseconds. For unrelated pictures, call reset() before each"
            )
