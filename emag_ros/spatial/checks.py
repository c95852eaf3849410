"""Checks on the depth images and poses that come with a frame."""

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError

_ASPECT_TOLERANCE = 0.02
_FURTHEST_MEDIAN = 50.0  # metres; further than any depth camera sees


def depth_in_metres(depth: Array) -> Array:
    """A caller's depth image with NaN in its holes. As in ROS, uint16 is millimetres."""
    depth = np.asarray(depth)
    if (
        depth.ndim != 2
        or not depth.size
        or not (depth.dtype == np.uint16 or depth.dtype.kind == "f")
    ):
        raise EmagError(
            f"the depth is {depth.dtype} of shape {depth.shape}: it must be (height, width), in "
            "metres as floats or in millimetres as uint16"
        )
    metres: Array = depth.astype(np.float32)
    if depth.dtype == np.uint16:
        metres /= 1000
    np.copyto(metres, np.nan, where=(metres <= 0) | (metres == np.inf))
    sparse = metres[::16, ::16]
    if (sparse > _FURTHEST_MEDIAN).sum() > (sparse <= _FURTHEST_MEDIAN).sum():
        raise EmagError(
            "the depth is floats in the hundreds: those must be metres, not millimetres"
        )
    return metres


def check_depth_shape(depth: Array, size: tuple[int, int]) -> None:
    """Refuse depth whose aspect is not that of images of `size`."""
    height, width = depth.shape
    if abs(width * size[1] / (height * size[0]) - 1) > _ASPECT_TOLERANCE:
        raise EmagError(
            f"the depth is {width} x {height}: not aligned with images of {size[0]} x {size[1]}"
        )


def rigid_pose(pose: Array) -> Array:
    """A copy of a caller's pose, if it is a rotation and a translation."""
    pose = np.array(pose, float)
    if pose.shape != (4, 4):
        raise EmagError(f"the pose has the shape {pose.shape}: it must be 4 x 4")
    turn = pose[:3, :3]
    misfit = np.abs([*(turn @ turn.T - np.eye(3)).flat, *(pose[3] - [0, 0, 0, 1])]).max()
    if not (np.isfinite(pose).all() and misfit < 0.01 and np.linalg.det(turn) > 0):
        raise EmagError(
            "the pose is not rigid: it must hold a rotation, and the translation in its last column"
        )
    return pose
