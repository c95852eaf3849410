"""Shapes and poses. The bench frame has x to the wearer's right, y ahead and z up, in metres."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from emag_ros.core.arrays import Array


@dataclass(frozen=True)
class Body:
    """A smooth solid, made of N tapered capsules."""

    ends: Array  # (N, 2, 3) metres
    radii: Array  # (N, 2) metres, one for each end
    colours: Array  # (N, 3) BGR, 0 to 255

    def moved(self, pose: Array) -> "Body":
        return replace(self, ends=transform(pose, self.ends))

    def __add__(self, other: "Body") -> "Body":
        return Body(
            np.concatenate([self.ends, other.ends]),
            np.concatenate([self.radii, other.radii]),
            np.concatenate([self.colours, other.colours]),
        )


def chain(joints: Array, radii: Array, colour: Array) -> Body:
    """Join (N, 3) joints of (N,) radii into a limb."""
    return Body(
        np.stack([joints[:-1], joints[1:]], axis=1),
        np.stack([radii[:-1], radii[1:]], axis=1),
        np.broadcast_to(colour, (len(joints) - 1, 3)),
    )


def rigid_pose(position: Array, yaw: float = 0, pitch: float = 0, roll: float = 0) -> Array:
    """A (4, 4) pose that turns about z, then the new x, then the new y, in radians."""
    pose = np.eye(4)
    for turn in ((0, 0, yaw), (pitch, 0, 0), (0, roll, 0)):
        pose[:3, :3] = pose[:3, :3] @ cv2.Rodrigues(np.array(turn, dtype=float))[0]
    pose[:3, 3] = position
    return pose


def transform(pose: Array, points: Array) -> Array:
    return np.asarray(points @ pose[:3, :3].T + pose[:3, 3])


def project(camera_matrix: Array, points: Array) -> Array:
    """Pixels (..., 2) of points (..., 3) in the optical frame."""
    return np.asarray(points @ camera_matrix[:2].T / points[..., 2:])


def bounding_box(camera_matrix: Array, body: Body) -> Array:
    """The unclipped x1, y1, x2, y2 of a body in the optical frame."""
    centres = project(camera_matrix, body.ends).reshape(-1, 2)
    radii = (camera_matrix[0, 0] * body.radii / body.ends[..., 2]).reshape(-1, 1)
    return np.concatenate([(centres - radii).min(axis=0), (centres + radii).max(axis=0)])
