"""Where the head's pose comes from."""

from typing import Protocol

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.camera import Camera
from emag_ros.core.errors import EmagError
from emag_ros.core.observation import Observation
from emag_ros.core.pose import HeadPose
from emag_ros.spatial.odometry import Odometry

LONGEST_TF_GAP = 0.3  # seconds


class PoseUnknown(EmagError):  # noqa: N818 - it is a state more than an error
    """There is no pose that is good enough to use. The message says why."""


class PoseSource(Protocol):
    """Gives the head's pose for each observation, in order."""

    def update(self, observation: Observation, camera: Camera) -> HeadPose:
        """The pose at this frame. Raises `PoseUnknown`."""

    def reset(self) -> None:
        """Forget the past."""


class GivenPose:
    """A pose from TF or from the caller, taken as exact, and carried over a short gap."""

    def __init__(self) -> None:
        self._odometry = Odometry()
        self.reset()

    def reset(self) -> None:
        """Forget the past."""
        self._given: tuple[float, Array] | None = None
        self._odometry.start_from(None)

    def add(self, time: float, matrix: Array) -> None:
        """Take the pose (4, 4) of the observation at `time`, before its `update`."""
        self._given = time, matrix
        self._odometry.start_from(None)

    def update(self, observation: Observation, camera: Camera) -> HeadPose:
        """The pose that was added for this frame, or else the last one, carried on."""
        self._odometry.advance(observation, camera)
        if self._given and self._given[0] == observation.time:
            self._odometry.start_from(HeadPose(self._given[1], np.zeros((6, 6)), "tf"))
        pose = self._odometry.pose
        if pose is None or pose.age > LONGEST_TF_GAP:
            self._odometry.start_from(None)
            raise PoseUnknown("the head's pose is unknown")
        return pose
