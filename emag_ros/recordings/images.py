"""Image messages to arrays. Messages are duck-typed, so rclpy's and rosbags' both work."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from rosbags.image.image import ENCODINGMAP, convert_color

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.limits import check_size
from emag_ros.recordings.stills import EightBitScaler, decode_still

if TYPE_CHECKING:
    from emag_ros.recordings.video_stream import VideoStreamDecoder

# OpenCV's type names say nothing of colour; these are the meanings that drivers give them.
_ALIASES = {"8uc1": "mono8", "8uc3": "bgr8", "8uc4": "bgra8"}
_DEPTH_TYPES = {"16uc1": "uint16", "mono16": "uint16", "32fc1": "float32"}
_VIDEO_CODECS = {"h264": re.compile(r"[hx]\.?264|avc"), "hevc": re.compile(r"[hx]\.?265|hevc")}
_DEPTH_HEADER_BYTES = 12  # compressedDepth puts an int32 and two float32 before its PNG


class ImageDecoder:
    """Decodes one camera's `Image`, `CompressedImage` or `CompressedVideo` messages, in order."""

    def __init__(self) -> None:
        self._scaler = EightBitScaler()
        self._video: VideoStreamDecoder | None = None

    def decode(self, message: Any) -> Array | None:
        """Return (H, W, 3) uint8 BGR, or None while a video stream waits for a key frame.

        The array may be a read-only view of the message. A bad frame raises `EmagError`, and
        the decoder stays usable.
        """
        if is_depth(message):
            field = "encoding" if hasattr(message, "encoding") else "format"
            raise EmagError(f"{field} is {getattr(message, field)!r}: this is depth, not colour")
        if hasattr(message, "encoding"):
            return self._decode_raw(message)
        if codec := video_codec(message):
            return self._decode_video(codec, bytes(message.data))
        # `format` is spelt in many ways, and the data says what it is. EXIF is ignored because
        # CameraInfo describes the pixels as they are stored.
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
        return self._scaler.scale(_decode_compressed(message, flags))

    def _decode_raw(self, message: Any) -> Array:
        encoding = message.encoding.lower()
        encoding = _ALIASES.get(encoding, encoding)
        if encoding not in ENCODINGMAP:
            raise EmagError(f"encoding is {message.encoding!r}: not a known colour or grey format")
        _, _, sample_type, channels = ENCODINGMAP[encoding]
        if encoding in ("nv12", "nv21"):
            pixels = _semi_planar_pixels(message)
        else:
            pixels = self._scaler.scale(_packed_pixels(message, sample_type, channels))
        if channels == 2 and message.width % 2:
            raise EmagError(f"width is {message.width}: {encoding} needs an even width")
        return np.ascontiguousarray(convert_color(pixels, encoding.replace("16", "8"), "bgr8"))

    def _decode_video(self, codec: str, data: bytes) -> Array | None:
        if self._video is None or self._video.codec != codec:
            # PyAV is slow to import, and most cameras never need it.
            from emag_ros.recordings.video_stream import VideoStreamDecoder

            self._video = VideoStreamDecoder(codec)
        return self._video.decode(data)


def video_codec(message: Any) -> str | None:
    """FFmpeg's name for the codec of a message that is part of a video stream."""
    label = getattr(message, "format", "").lower()
    return next((codec for codec, names in _VIDEO_CODECS.items() if names.search(label)), None)


def is_depth(message: Any) -> bool:
    """Whether an image message says that it holds depth. `mono16` may be either, and doesn't."""
    label = (message.encoding if hasattr(message, "encoding") else message.format).lower()
    return label.startswith(("16uc1", "32fc1")) or "compresseddepth" in label


def decode_depth(message: Any) -> Array:
    """Return a depth `Image` or PNG `CompressedImage` as (H, W) float32 metres, NaN in holes."""
    if hasattr(message, "encoding"):
        if message.encoding.lower() not in _DEPTH_TYPES:
            raise EmagError(f"encoding is {message.encoding!r}: depth must be 16UC1 or 32FC1")
        stored = _packed_pixels(message, _DEPTH_TYPES[message.encoding.lower()], channels=1)
    else:
        stored = _compressed_depth(message)
    metres: Array = stored.astype(np.float32)
    if stored.dtype == np.uint16:
        metres /= 1000
    metres[~np.isfinite(metres) | (metres <= 0)] = np.nan
    return metres


def _compressed_depth(message: Any) -> Array:
    label = message.format.lower()
    header_bytes = _DEPTH_HEADER_BYTES if "compresseddepth" in label else 0
    stored = _decode_compressed(message, cv2.IMREAD_UNCHANGED, header_bytes)
    if stored.dtype != np.uint16 or stored.ndim != 2:
        raise EmagError(f"format is {message.format!r}: depth must be a 16-bit grey PNG")
    if not (header_bytes and label.startswith("32fc1")):
        return stored
    # Float depth is sent as quantised inverse depth, with 0 for a hole.
    scale, offset = np.frombuffer(message.data, "<f4", count=2, offset=4)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(stored > 0, scale / (stored.astype(np.float32) - offset), 0)


def _decode_compressed(message: Any, flags: int, header_bytes: int = 0) -> Array:
    try:
        return decode_still(bytes(message.data)[header_bytes:], flags)
    except EmagError as error:
        raise EmagError(f"data with format {message.format!r}: {error}") from error


def _packed_pixels(message: Any, sample_type: str, channels: int) -> Array:
    """(H, W, C) or (H, W) samples in native byte order, without the rows' padding."""
    check_size(message.width, message.height)
    dtype = np.dtype(sample_type).newbyteorder(">" if message.is_bigendian else "<")
    rows = _rows(message, message.height, message.step, message.width * channels * dtype.itemsize)
    # NumPy before 1.23 changes the item size only of contiguous arrays.
    samples = np.ascontiguousarray(rows).view(dtype).astype(sample_type, copy=False)
    return samples if channels == 1 else samples.reshape(message.height, message.width, channels)


def _semi_planar_pixels(message: Any) -> Array:
    """NV12 or NV21 as OpenCV takes it: (1.5 H, W), the chroma rows below the luma rows."""
    width, height, step = message.width, message.height, message.step
    check_size(width, height)
    count = height * 3 // 2
    # Some drivers make step x height the data's length, by counting the chroma in one of the two.
    if len(message.data) == step * height:
        if step == width * 3 // 2:
            step = width
        elif height % 3 == 0:
            count, height = height, height * 2 // 3
    if width % 2 or height % 2:
        raise EmagError(
            f"width x height is {width} x {height}: {message.encoding} needs even sides"
        )
    return _rows(message, count, step, width)


def _rows(message: Any, count: int, step: int, row_bytes: int) -> Array:
    if step < row_bytes:
        raise EmagError(f"step is {step}: a row of {message.encoding} needs {row_bytes} bytes")
    if len(message.data) != count * step:
        raise EmagError(
            f"data has {len(message.data)} bytes: "
            f"step {step} and height {message.height} need {count * step}"
        )
    return np.frombuffer(message.data, np.uint8).reshape(count, step)[:, :row_bytes]
