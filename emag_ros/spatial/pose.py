"""Where the head's pose comes from."""

from typing import Protocol

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.camera import Camera
from emag_ros.core.errors import EmagError
from emag_ros.core.observation import Observation
from emag_ros.core.pose import HeadPose

LONGEST_TF_GAP = 0.3  # seconds

_HEAD_SPEEDS = np.repeat([0.3, 1.0], 3)  # deviations at work: metres and radians a second


class PoseUnknown(EmagError):  # noqa: N818 - it is a state more than an error
    """There is no pose that is good enough to use. The message says why."""


class PoseSource(Protocol):
    """Gives the head's pose for each observation, in order."""

    def update(self, observation: Observation, camera: Camera) -> HeadPose:
        """The pose at this frame. Raises `PoseUnknown`."""

    def reset(self) -> None:
        """Forget the past."""


class GivenPose:
    """A pose from TF or from the caller, taken as exact. Over a short gap its doubt grows."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget the past."""
        self._last: tuple[float, Array] | None = None

    def add(self, time: float, matrix: Array) -> None:
        """Take the pose (4, 4) of the observation at `time`, before its `update`."""
        self._last = time, matrix

    def update(self, observation: Observation, camera: Camera) -> HeadPose:
        """The last pose that was added, unless that is too long ago."""
        if self._last is None or observation.time - self._last[0] > LONGEST_TF_GAP:
            raise PoseUnknown("the head's pose is unknown")
        time, matrix = self._last
        age = observation.time - time
        return HeadPose(matrix, np.diag((_HEAD_SPEEDS * age) ** 2), "tf", age)
