"""What interrupts the work in a cell: a reach into the robot's zone, or a look away."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from emag_ros.core.arrays import Array
from emag_ros.sample.motion import HandMotion, HandState, minimum_jerk

_PAUSE = 0.3  # seconds in which the work comes to rest before a reach, and resumes after it
_ARC = 0.04  # metres that a reaching hand rises on its way


@dataclass(frozen=True)
class Episode:
    """A movement there and back. All are seconds; `stay` may be infinite."""

    start: float
    stay: float = 1.0
    travel: float = 1.1  # each way

    @property
    def end(self) -> float:
        """When it is back."""
        return self.start + self.stay + 2 * self.travel

    def progress(self, t: float) -> float:
        """0 before and after it, and 1 while it stays."""
        return minimum_jerk(min(max(min(t - self.start, self.end - t) / self.travel, 0), 1))


class Reaching:
    """A hand that leaves its work, with whatever it holds, to reach for a point."""

    def __init__(self, work: HandMotion, target: Array, reaches: Sequence[Episode]) -> None:
        self._work, self._target, self._reaches = work, target, reaches

    def state(self, t: float) -> HandState:
        paused = sum(
            _ramp(t - reach.start + _PAUSE) - _ramp(t - reach.end) for reach in self._reaches
        )
        state = self._work.state(t - paused)
        progress = sum(reach.progress(t) for reach in self._reaches)
        pose = state.pose.copy()
        pose[:3, 3] += progress * (self._target - pose[:3, 3])
        pose[2, 3] += _ARC * 4 * progress * (1 - progress)
        grips = [pose if n == state.held else grip for n, grip in enumerate(state.grip_poses)]
        return replace(state, pose=pose, grip_poses=grips)


def _ramp(seconds: float) -> float:
    """The time lost by a clock that begins, at 0, to slow to a stop."""
    return min(max(seconds, 0), _PAUSE) ** 2 / (2 * _PAUSE) + max(seconds - _PAUSE, 0)
