"""A camera's calibration: pixels to rays, and points to pixels."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.limits import FIELD_OF_VIEW
from emag_ros.core.settings import read_yaml

# The names that drivers and calibration tools give to OpenCV's two lens models.
_PINHOLE_MODELS = (
    *("plumb_bob", "rational_polynomial", "thin_prism", "tilted", "radtan", "radial_tangential"),
    *("brown_conrady", "opencv", "full_opencv", "pinhole", "none", ""),
)
_FISHEYE_MODELS = (
    *("equidistant", "equi", "fisheye", "opencv_fisheye"),
    *("kannala_brandt", "kannala_brandt4", "kannala_brandt8", "kb4"),
)
_REALSENSE_MODELS = ("inverse_brown_conrady", "modified_brown_conrady")  # pinholes, if all zero
_PINHOLE_LENGTHS, _FISHEYE_LENGTHS = (5, 8, 12, 14), (4,)  # of the coefficients that OpenCV takes

_KEPT = 8  # cameras whose derived values are cached, as each frame asks for them again
_NEWTON_STEPS = 8
_PROBE = 1e-5  # on the plane z = 1, for derivatives
_TOLERANCE = 0.01  # pixels


@dataclass(frozen=True, eq=False)
class Camera:
    """A calibration as OpenCV gives it, with the centres of pixels at whole numbers.

    The pixels that its methods take and give have (0, 0) at the image's corner, as all ours do.
    """

    matrix: Array  # (3, 3)
    distortion: Array = field(default_factory=lambda: np.zeros(0))
    fisheye: bool = False
    size: tuple[int, int] | None = None  # the images' width and height; None fits any

    def __post_init__(self) -> None:
        matrix = np.array(self.matrix, float)
        given = np.trim_zeros(np.array(self.distortion, float).ravel(), "b")
        if matrix.size != 9:
            raise EmagError(f"the camera matrix has {matrix.size} numbers: it must be 3 x 3")
        matrix = matrix.reshape(3, 3)
        if not (np.isfinite([*matrix.flat, *given]).all() and min(matrix.diagonal()) > 0):
            raise EmagError("the camera is uncalibrated: it has no focal length")
        lengths = _FISHEYE_LENGTHS if self.fisheye else _PINHOLE_LENGTHS
        if len(given) > lengths[-1]:
            raise EmagError(
                f"there are {len(given)} distortion coefficients, and this lens model has at "
                f"most {lengths[-1]}"
            )
        padding = next(length for length in lengths if length >= len(given)) - len(given)
        object.__setattr__(self, "matrix", matrix)
        object.__setattr__(self, "distortion", np.append(given, np.zeros(padding)))
        object.__setattr__(self, "size", self.size and tuple(map(int, self.size)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Camera) and self._numbers == other._numbers

    def __hash__(self) -> int:
        return hash(self._numbers)

    @classmethod
    def from_info(
        cls, info: Any, size: tuple[int, int] | None = None, *, rectified: bool = False
    ) -> "Camera":
        """Read a `sensor_msgs/CameraInfo`, which must fit images of `size` if that is given."""
        model = (
            "" if rectified else info.distortion_model.lower().replace("-", "_").replace(" ", "_")
        )
        if model in _REALSENSE_MODELS and not np.any(info.d):
            model = ""
        if model not in _PINHOLE_MODELS + _FISHEYE_MODELS:
            raise EmagError(
                f"the distortion_model is {info.distortion_model!r}: only OpenCV's are known, "
                "such as plumb_bob, rational_polynomial and equidistant"
            )
        matrix = np.reshape(info.p, (3, 4))[:, :3] if rectified else np.reshape(info.k, (3, 3))
        across, down = max(info.binning_x, 1), max(info.binning_y, 1)
        sensor_to_image = [
            [1 / across, 0, (0.5 - info.roi.x_offset) / across - 0.5],
            [0, 1 / down, (0.5 - info.roi.y_offset) / down - 0.5],
            [0, 0, 1],
        ]
        camera = cls(
            sensor_to_image @ matrix,
            np.array([] if rectified else info.d),
            model in _FISHEYE_MODELS,
            ((info.roi.width or info.width) // across, (info.roi.height or info.height) // down),
        )
        return camera.fitted_to(size) if size else camera

    @classmethod
    def from_file(cls, path: str | Path, *, rectified: bool = False) -> "Camera":
        """Read the YAML file that ROS's camera_calibration writes."""
        path = Path(path).expanduser()
        if not path.is_file():
            raise EmagError(f"{path}: no such calibration file")
        fields = read_yaml(path)
        try:
            info = SimpleNamespace(
                width=int(fields["image_width"]),
                height=int(fields["image_height"]),
                k=np.array(fields["camera_matrix"]["data"], float),
                d=np.array(fields["distortion_coefficients"]["data"], float),
                p=np.array(fields["projection_matrix"]["data"] if rectified else [], float),
                distortion_model=str(
                    fields.get("distortion_model", fields.get("camera_model", ""))
                ),
                binning_x=0,
                binning_y=0,
                roi=SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0),
            )
            return cls.from_info(info, rectified=rectified)
        except KeyError as error:
            raise EmagError(f"{path}: not a ROS calibration file: it lacks {error}") from error
        except (TypeError, ValueError) as error:
            raise EmagError(f"{path}: not a ROS calibration file: {error}") from error
        except EmagError as error:
            raise EmagError(f"{path}: {error}") from error

    @classmethod
    def from_fov(cls, degrees: float, size: tuple[int, int]) -> "Camera":
        """An ideal pinhole that sees `degrees` across the width of images of `size`."""
        low, high = FIELD_OF_VIEW
        if not low <= degrees <= high:
            raise EmagError(f"fov is {degrees}: it must be {low:g} to {high:g} degrees")
        width, height = size
        focal = width / 2 / math.tan(math.radians(degrees) / 2)
        matrix = [[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]
        return cls(np.array(matrix), size=size)

    def fitted_to(self, size: tuple[int, int]) -> "Camera":
        """This camera, if it fits images of `size`. It isn't scaled: they may be crops."""
        if self.size is None:
            return _with_size(self, *size)
        if self.size != tuple(size):
            raise EmagError(
                f"the calibration is for images of {self.size[0]} x {self.size[1]}, "
                f"not {size[0]} x {size[1]}"
            )
        return self

    def rays(self, pixels: Array) -> tuple[Array, Array]:
        """Unit rays (N, 3) through pixels (N, 2), and their change a pixel (N, 3, 2).

        Both are NaN where the lens model has no ray, which happens far outside the image.
        """
        plane, inverse, solved = self._undistort(pixels - 0.5)
        through = np.column_stack([plane, np.ones(len(plane))])
        length = np.where(solved, np.linalg.norm(through, axis=1), np.nan)[:, None]
        rays = through / length
        sideways = (np.eye(3) - rays[:, :, None] * rays[:, None])[..., :2] / length[..., None]
        return rays, sideways @ inverse

    def project(self, points: Array) -> Array:
        """The pixels (N, 2) of points (N, 3) in the optical frame.

        They are NaN behind the camera, and where the lens model folds back into the image.
        """
        points = np.asarray(points, float)
        valid = np.linalg.norm(points[:, :2], axis=1) < _widest_tangent(self) * points[:, 2]
        pixels = np.full((len(points), 2), np.nan)
        if valid.any():
            pixels[valid] = self._distort(points[valid, :2] / points[valid, 2:]) + 0.5
        return pixels

    def sees(self, points: Array) -> Array:
        """Tell for each point (N, 3) in the optical frame whether it falls on the image."""
        pixels = self.project(points)
        size = self.size or 2 * self.matrix[:2, 2] + 1
        return np.asarray(((pixels >= 0) & (pixels <= size)).all(axis=1))

    @cached_property
    def _numbers(self) -> tuple[Any, ...]:
        return *self.matrix.flat, *self.distortion, self.fisheye, self.size

    @cached_property
    def _is_pinhole(self) -> bool:
        return not (self.fisheye or self.distortion.any())

    def _undistort(self, target: Array) -> tuple[Array, Array, Array]:
        """Map OpenCV's pixels to the plane z = 1. Also give the slopes, and which were solved."""
        plane = (target - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
        if self._is_pinhole:
            return plane, np.diag(1 / self.matrix.diagonal()[:2]), np.ones(len(plane), bool)
        # Newton's method, since OpenCV's own inverse stops short on a wide lens.
        for _ in range(_NEWTON_STEPS):
            probes = self._distort(plane + _PROBE * np.array([[0, 0], [1, 0], [0, 1]])[:, None])
            slope = (probes[1:] - probes[0]).transpose(1, 2, 0) / _PROBE
            folded = ~(np.linalg.det(slope) > 1e-6) | (slope[:, 0, 0] <= 0)
            inverse = np.linalg.inv(np.where(folded[:, None, None], np.eye(2), slope))
            miss = np.where(folded[:, None], 0, target - probes[0])
            solved = np.abs(miss).max(axis=1) < _TOLERANCE
            if solved.all():
                break
            plane = plane + (inverse @ miss[..., None])[..., 0]
        return plane, inverse, solved & ~folded

    def _distort(self, plane: Array) -> Array:
        """Map points (..., 2) on the plane z = 1 to OpenCV's pixels."""
        if self._is_pinhole:
            return plane * self.matrix.diagonal()[:2] + self.matrix[:2, 2]
        flat = plane.reshape(-1, 1, 2)
        if self.fisheye:
            pixels = cv2.fisheye.distortPoints(flat, self.matrix, self.distortion)
        else:
            points, still = np.dstack([flat, np.ones((len(flat), 1))]), np.zeros(3)
            pixels, _ = cv2.projectPoints(points, still, still, self.matrix, self.distortion)
        return np.reshape(pixels, plane.shape)


@lru_cache(maxsize=_KEPT)
def _with_size(camera: Camera, width: int, height: int) -> Camera:
    return replace(camera, size=(width, height))


@lru_cache(maxsize=_KEPT)
def _widest_tangent(camera: Camera) -> float:
    """The tangent of the angle from the axis up to which pixels go on moving outward."""
    tangents = np.tan(np.radians(np.arange(90)))
    columns = camera._distort(tangents[:, None] * [1.0, 0.0])[:, 0]
    return float(tangents[np.argmin(np.append(np.diff(columns) > 0, False))])
