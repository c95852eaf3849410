"""Carries the head's pose from frame to frame on the picture's measured motion."""

from functools import lru_cache

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.camera import Camera
from emag_ros.core.homographies import apply
from emag_ros.core.observation import Observation
from emag_ros.core.pose import HeadPose
from emag_ros.spatial.resection import (
    Bearings,
    change_between,
    cross_matrices,
    moved,
    point_covariances,
    resect,
)

# Deviations of x, y, z and the three turns, in metres and radians.
_HEAD_SPEEDS = np.repeat([0.3, 1.0], 3)  # a second, at work
_DRIFT = np.repeat([0.01, 0.01], 3)  # a second, of a pose that is carried
_DRIFT_A_MOVE = np.repeat([0.1, 0.03], 3)  # for each metre and radian that it is carried
_JITTER = np.repeat([0.01, 0.015], 3)  # a random walk, after one second
_ORBIT = 0.06  # radians a second round what is looked at, which the picture barely shows
_LOOKED_AT = 0.7  # metres ahead; without a bench, all the background is taken to be there
_COASTING_SECONDS = 0.15

_GRID = np.array([(x, y) for x in (0.2, 0.5, 0.8) for y in (0.2, 0.5, 0.8)])  # of the picture
_MOTION_DEVIATION = 0.005  # radians, of the homography at each point of the grid
_FURTHEST_BACKGROUND = 1.5  # metres


class Odometry:
    """`advance` it on each frame, and give it a pose whenever one is measured."""

    def __init__(self, bench: Array | None = None) -> None:
        self._bench = bench
        self._time = self._fresh_time = 0.0  # of the last frame, and the last that was no repeat
        self.start_from(None)

    def start_from(self, pose: HeadPose | None) -> None:
        """Take the pose of the frame that was last advanced to."""
        self.pose = pose
        self._drift, self._guesswork = np.zeros((2, 6))
        if pose is None:
            self._velocity = np.zeros(6)

    def advance(self, observation: Observation, camera: Camera) -> None:
        """Move on to the next frame. Where the motion is unknown, the head coasts to a stop."""
        elapsed, since_fresh = observation.time - self._time, observation.time - self._fresh_time
        self._time = observation.time
        if not observation.repeated:
            self._fresh_time = observation.time
        if self.pose is None:
            return
        matrix, unmeasured = self.pose.matrix, elapsed
        drift = _DRIFT * elapsed
        if observation.homography is None:
            self._velocity *= np.exp(-elapsed / _COASTING_SECONDS)
            matrix = moved(matrix, self._velocity * elapsed)
        elif observation.repeated:
            unmeasured = 0.0
        else:
            matrix = self._followed(matrix, observation, camera)
            change = change_between(self.pose.matrix, matrix)
            drift += _DRIFT_A_MOVE * np.repeat(np.linalg.norm(change.reshape(2, 3), axis=1), 3)
            self._velocity, self._guesswork = change / observation.interval, np.zeros(6)
            # Over a network, the message with the step before this one can be lost.
            unmeasured = max(since_fresh - observation.interval, 0)
        guesswork = np.hypot(_HEAD_SPEEDS, self._velocity) * unmeasured

        # These errors keep their direction, so their deviations add up, not their variances.
        growth = drift * (2 * self._drift + drift) + guesswork * (2 * self._guesswork + guesswork)
        self._drift, self._guesswork = self._drift + drift, self._guesswork + guesswork
        age = self.pose.age + elapsed
        orbit = np.vstack([cross_matrices(_LOOKED_AT * matrix[None, :3, 2])[0], np.eye(3)])
        covariance = (
            self.pose.covariance
            + np.diag(growth + _JITTER**2 * elapsed)
            + _ORBIT**2 * (age**2 - self.pose.age**2) * orbit @ orbit.T
        )
        self.pose = HeadPose(matrix, covariance, self.pose.source, age)

    def _followed(self, matrix: Array, observation: Observation, camera: Camera) -> Array:
        """Put the last picture on the bench, and find the pose from which it looks like this one.

        A background that isn't the bench scales the translation wrongly, but not the turn.
        """
        assert observation.homography is not None
        pixels, before = _grid(camera, observation.view.width, observation.view.height)
        after, _ = camera.rays(apply(observation.homography, pixels))
        directions = before @ matrix[:3, :3].T
        distances = np.full(len(pixels), _LOOKED_AT)
        if self._bench is not None and (height := self._bench @ matrix[:, 3]) > 0:
            falls = -directions @ self._bench[:3]
            distances = height / np.maximum(falls, height / _FURTHEST_BACKGROUND)
        points = matrix[:3, 3] + distances[:, None] * directions
        bearings = Bearings(points, after, np.full(len(pixels), _MOTION_DEVIATION))
        information = np.diag(1 / (_HEAD_SPEEDS * observation.interval) ** 2)
        return resect(bearings[np.isfinite(after + before)[:, 0]], matrix, information)[0]


def deviation_ahead(pose: HeadPose, distance: float = 0.5) -> float:
    """The RMS error that is expected of a point straight ahead, in metres."""
    (covariance,) = point_covariances(pose.covariance, distance * pose.matrix[None, :3, 2])
    return float(np.sqrt(covariance.trace()))


@lru_cache(maxsize=4)
def _grid(camera: Camera, width: int, height: int) -> tuple[Array, Array]:
    pixels = _GRID * (width, height)
    return pixels, camera.rays(pixels)[0]
