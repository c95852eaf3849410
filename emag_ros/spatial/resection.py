"""The camera's pose from the directions in which it sees known points, with its covariance.

It works on rays, so it serves any lens. A change of pose is six numbers, as in `HeadPose`.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from emag_ros.core.arrays import Array

_MOST_STEPS = 12
_SETTLED = 2e-3  # metres or radians; what remains after such a step is about its square
_NO_PRIOR = np.eye(6) * 1e-2  # information that only keeps the equations solvable
# `vectors @ _LEVI_CIVITA` gives the cross-product matrices of vectors (N, 3), flattened.
_LEVI_CIVITA = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9)


@dataclass(frozen=True)
class Bearings:
    """Known points, and where the camera sees them."""

    points: Array  # (N, 3) in the cell's frame
    rays: Array  # (N, 3) unit vectors in the optical frame
    deviations: Array  # (N,) radians

    def __getitem__(self, chosen: Array) -> "Bearings":
        return Bearings(self.points[chosen], self.rays[chosen], self.deviations[chosen])

    def misses(self, matrix: Array) -> Array:
        """(N,) radians between each ray and its point, from the pose `matrix`."""
        offsets = self.points - matrix[:3, 3]
        gaps = offsets / _lengths(offsets)[:, None] - self.rays @ matrix[:3, :3].T
        return _lengths(gaps)


def resect(bearings: Bearings, start: Array, information: Array = _NO_PRIOR) -> tuple[Array, Array]:
    """The pose (4, 4) nearest `start` that best explains the bearings, and its covariance (6, 6).

    With `information`, the inverse covariance of `start`, this is an iterated Kalman update.
    """
    matrix, change = start, np.zeros(6)
    weights = 1 / bearings.deviations[:, None]
    for _ in range(_MOST_STEPS):
        offsets = bearings.points - matrix[:3, 3]
        distances = _lengths(offsets)[:, None]
        expected, seen = offsets / distances, bearings.rays @ matrix[:3, :3].T
        by_shift = (np.eye(3) - expected[:, :, None] * expected[:, None]) / distances[:, None]
        jacobian = np.concatenate([by_shift, -cross_matrices(seen)], axis=2) * weights[:, None]
        jacobian = jacobian.reshape(-1, 6)
        covariance = np.linalg.inv(jacobian.T @ jacobian + information)
        step = covariance @ (
            ((expected - seen) * weights).ravel() @ jacobian - information @ change
        )
        matrix, change = moved(matrix, step), change + step
        if np.abs(step).max() < _SETTLED:
            break
    return matrix, covariance


def moved(matrix: Array, change: Array) -> Array:
    """A pose (4, 4) after a change (6,)."""
    result = matrix.copy()
    result[:3, :3] = cv2.Rodrigues(change[3:])[0] @ matrix[:3, :3]
    result[:3, 3] += change[:3]
    return result


def change_between(first: Array, second: Array) -> Array:
    """The change (6,) that leads from one pose (4, 4) to another."""
    turn = cv2.Rodrigues(second[:3, :3] @ first[:3, :3].T)[0]
    return np.append(second[:3, 3] - first[:3, 3], turn)


def point_covariances(pose_covariance: Array, offsets: Array) -> Array:
    """(N, 3, 3) that a pose's covariance gives to points at `offsets` (N, 3) from the camera."""
    jacobian = np.empty((len(offsets), 3, 6))
    jacobian[..., :3], jacobian[..., 3:] = np.eye(3), -cross_matrices(offsets)
    covariances: Array = jacobian @ pose_covariance @ jacobian.swapaxes(1, 2)
    return covariances


def cross_matrices(vectors: Array) -> Array:
    """(N, 3, 3) whose product with any b is the cross product of `vectors` (N, 3) and b."""
    return (vectors @ _LEVI_CIVITA).reshape(-1, 3, 3)


def _lengths(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.square(vectors).sum(axis=1))
    return lengths
