"""The pixels of a `sensor_msgs/Image`, in each layout that cameras send."""

from typing import Any

import cv2
import numpy as np
from rosbags.image.image import ENCODINGMAP, convert_color

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.limits import check_size
from emag_ros.recordings.stills import EightBitScaler

# OpenCV's type names say nothing of colour; these are the meanings that drivers give them.
_ALIASES = {"8uc1": "mono8", "8uc3": "bgr8", "8uc4": "bgra8", "yuy2": "yuyv"}
_YUV_420 = {
    "nv12": cv2.COLOR_YUV2BGR_NV12,
    "nv21": cv2.COLOR_YUV2BGR_NV21,
    "i420": cv2.COLOR_YUV2BGR_I420,
    "yuv420": cv2.COLOR_YUV2BGR_I420,
    "yv12": cv2.COLOR_YUV2BGR_YV12,
}


def decode_raw(message: Any, scaler: EightBitScaler) -> Array:
    """Return (H, W, 3) uint8 BGR."""
    encoding = message.encoding.lower()
    encoding = _ALIASES.get(encoding, encoding)
    if encoding == "nv24":
        return cv2.cvtColor(_nv24_as_nv12(message), _YUV_420["nv12"])
    if encoding in _YUV_420:
        return cv2.cvtColor(_yuv_420_planes(message), _YUV_420[encoding])
    if encoding not in ENCODINGMAP:
        raise EmagError(f"encoding is {message.encoding!r}: not a known colour or grey format")
    _, _, sample_type, channels = ENCODINGMAP[encoding]
    pixels = scaler.scale(packed_pixels(message, sample_type, channels))
    if channels == 2 and message.width % 2:
        raise EmagError(f"width is {message.width}: {encoding} needs an even width")
    return as_bgr(pixels, encoding)


def as_bgr(pixels: Array, encoding: str) -> Array:
    """8-bit samples in the order that a ROS encoding names, as BGR."""
    return np.ascontiguousarray(convert_color(pixels, encoding.replace("16", "8"), "bgr8"))


def packed_pixels(message: Any, sample_type: str, channels: int) -> Array:
    """(H, W, C) or (H, W) samples in native byte order, without the rows' padding."""
    check_size(message.width, message.height)
    dtype = np.dtype(sample_type).newbyteorder(">" if message.is_bigendian else "<")
    row_bytes = message.width * channels * dtype.itemsize
    rows = _rows(message, message.height, message.step, row_bytes)[:, :row_bytes]
    # NumPy before 1.23 changes the item size only of contiguous arrays.
    samples = np.ascontiguousarray(rows).view(dtype).astype(sample_type, copy=False)
    return samples if channels == 1 else samples.reshape(message.height, message.width, channels)


def _yuv_420_planes(message: Any) -> Array:
    """As OpenCV takes them: (1.5 H, W), the chroma rows below the luma rows."""
    width, height, step = message.width, message.height, message.step
    count = height * 3 // 2
    # Some drivers make step x height the data's length, by counting the chroma in one of the two.
    if len(message.data) == step * height:
        if step == width * 3 // 2:
            step = width
        elif height % 3 == 0:
            count, height = height, height * 2 // 3
    _check_sides(message, height)
    rows = _rows(message, count, step, width)
    if message.encoding.lower().startswith("nv"):
        return rows[:, :width]
    chroma = rows[height:].reshape(height, -1)[:, : width // 2]  # planar rows are half as long
    return np.vstack([rows[:height, :width], chroma.reshape(-1, width)])


def _nv24_as_nv12(message: Any) -> Array:
    """OpenCV has no NV24, and a hand doesn't need a colour for every pixel."""
    width, height = message.width, message.height
    _check_sides(message, height)
    step = width if len(message.data) == 3 * width * height else message.step
    rows = _rows(message, 3 * height, step, width)
    chroma = rows[height:].reshape(height, -1)[::2, : 2 * width].reshape(-1, width, 2)
    return np.vstack([rows[:height, :width], chroma[:, ::2].reshape(-1, width)])


def _check_sides(message: Any, height: int) -> None:
    check_size(message.width, height)
    if message.width % 2 or height % 2:
        raise EmagError(
            f"width x height is {message.width} x {height}: {message.encoding} needs even sides"
        )


def _rows(message: Any, count: int, step: int, row_bytes: int) -> Array:
    """(count, step) bytes."""
    if step < row_bytes:
        raise EmagError(f"step is {step}: a row of {message.encoding} needs {row_bytes} bytes")
    if len(message.data) != count * step:
        raise EmagError(
            f"data has {len(message.data)} bytes: "
            f"step {step} and height {message.height} need {count * step}"
        )
    return np.frombuffer(message.data, np.uint8).reshape(count, step)
