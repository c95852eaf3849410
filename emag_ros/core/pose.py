"""Rigid poses as (4, 4) matrices, in metres, and the head's pose with its uncertainty."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from emag_ros.core.arrays import Array


@dataclass(frozen=True)
class HeadPose:
    """Where the camera is, in the frame that points are given in."""

    matrix: Array  # (4, 4): from the optical frame into that one
    covariance: Array  # (6, 6): x, y, z, then turns about that frame's axes through the camera
    source: str  # tf or tags
    age: float = 0.0  # seconds since it was measured; above 0 it is carried on


def pose_matrix(translation: ArrayLike, quaternion: ArrayLike) -> Array:
    """The pose with a translation x, y, z and a quaternion x, y, z, w."""
    x, y, z, w = (np.asarray(quaternion) / np.linalg.norm(quaternion)).tolist()
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    pose = np.eye(4)
    pose[:3, :3] += 2 * w * cross + 2 * cross @ cross
    pose[:3, 3] = translation
    return pose


def quaternion_of(pose: Array) -> Array:
    """The quaternion x, y, z, w of a pose or a rotation matrix."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = pose[:3, :3].tolist()
    # Each row is the quaternion times four times one of its own parts. The largest is the surest.
    products = np.array(
        [
            [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
            [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
        ]
    )
    row = products[products.diagonal().argmax()]
    return row / np.linalg.norm(row)
