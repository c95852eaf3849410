"""Pixels to rays, through a ROS camera calibration."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError

_COEFFICIENTS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}
_NEWTON_STEPS = 8
_PROBE = 1e-5  # on the plane z = 1, for derivatives
_TOLERANCE = 0.01  # sensor pixels


@dataclass(frozen=True)
class Camera:
    """A calibration for the whole sensor, and how the image is cut from that."""

    matrix: Array  # (3, 3)
    distortion: Array
    fisheye: bool = False
    binning: tuple[int, int] = (1, 1)
    offset: tuple[int, int] = (0, 0)  # of the region of interest, in sensor pixels

    @classmethod
    def from_info(cls, info: Any, size: tuple[int, int], *, rectified: bool = False) -> "Camera":
        """Read a `sensor_msgs/CameraInfo`, which must be calibrated and fit images of `size`."""
        matrix = np.reshape(info.p, (3, 4))[:, :3] if rectified else np.reshape(info.k, (3, 3))
        given = np.array([] if rectified else info.d, float)
        if not (np.isfinite([*matrix.flat, *given]).all() and min(matrix.diagonal()) > 0):
            raise EmagError("the CameraInfo is uncalibrated: it has no focal length")
        binning = (max(info.binning_x, 1), max(info.binning_y, 1))
        width = (info.roi.width or info.width) // binning[0]
        height = (info.roi.height or info.height) // binning[1]
        if (width, height) != size:
            raise EmagError(
                f"the CameraInfo is for images of {width} x {height}, not {size[0]} x {size[1]}"
            )
        fisheye = not rectified and info.distortion_model == "equidistant"
        distortion = np.zeros(4 if fisheye else 8)
        if np.any(given[_COEFFICIENTS.get(info.distortion_model, 0) :]):
            raise EmagError(
                f"the CameraInfo's distortion_model is {info.distortion_model!r} with "
                f"{len(given)} coefficients; known are {', '.join(_COEFFICIENTS)}"
            )
        distortion[: len(given)] = given[: len(distortion)]
        offset = (info.roi.x_offset, info.roi.y_offset)
        return cls(np.array(matrix, float), distortion, fisheye, binning, offset)

    def rays(self, pixels: Array) -> tuple[Array, Array]:
        """Unit rays (N, 3) through image pixels (N, 2), and their change a pixel (N, 3, 2).

        Both are NaN where the lens model has no ray, which happens far outside the image.
        """
        # A calibration puts pixel centres at whole numbers.
        target = pixels * self.binning + self.offset - 0.5
        plane = (target - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
        # Newton's method, since OpenCV's own inverse stops short on a wide lens.
        for _ in range(_NEWTON_STEPS):
            probes = self._project(plane + _PROBE * np.array([[0, 0], [1, 0], [0, 1]])[:, None])
            slope = (probes[1:] - probes[0]).transpose(1, 2, 0) / _PROBE
            folded = ~(np.linalg.det(slope) > 1e-6) | (slope[:, 0, 0] <= 0)
            inverse = np.linalg.inv(np.where(folded[:, None, None], np.eye(2), slope))
            miss = np.where(folded[:, None], 0, target - probes[0])
            solved = np.abs(miss).max(axis=1) < _TOLERANCE
            if solved.all():
                break
            plane = plane + (inverse @ miss[..., None])[..., 0]

        through = np.column_stack([plane, np.ones(len(plane))])
        length = np.where(solved & ~folded, np.linalg.norm(through, axis=1), np.nan)[:, None]
        rays = through / length
        sideways = (np.eye(3) - rays[:, :, None] * rays[:, None])[..., :2] / length[..., None]
        return rays, sideways @ inverse * self.binning

    def _project(self, plane: Array) -> Array:
        """Points (..., 2) on the plane z = 1 -> sensor pixels."""
        flat = plane.reshape(-1, 1, 2)
        if self.fisheye:
            pixels = cv2.fisheye.distortPoints(flat, self.matrix, self.distortion)
        else:
            points, still = np.dstack([flat, np.ones((len(flat), 1))]), np.zeros(3)
            pixels, _ = cv2.projectPoints(points, still, still, self.matrix, self.distortion)
        return np.reshape(pixels, plane.shape)


def info_topic_beside(image_topic: str) -> str:
    """Where ROS convention puts an image topic's CameraInfo."""
    folder, slash, _ = image_topic.removesuffix("/compressed").rpartition("/")
    return f"{folder}{slash}camera_info"


def is_rectified(image_topic: str) -> bool:
    """By ROS convention, `image_rect...` has had its distortion taken out."""
    return image_topic.removesuffix("/compressed").rpartition("/")[2].startswith("image_rect")
