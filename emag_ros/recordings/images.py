"""Image messages to arrays. Messages are duck-typed, so rclpy's and rosbags' both work."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.clock import nanoseconds
from emag_ros.core.errors import EmagError
from emag_ros.recordings.raw_images import as_bgr, decode_raw, packed_pixels
from emag_ros.recordings.recording import Picture, warn_once
from emag_ros.recordings.stills import EightBitScaler, decode_still

if TYPE_CHECKING:
    from emag_ros.recordings.video_stream import VideoStreamDecoder

VIDEO_TYPE = "foxglove_msgs/msg/CompressedVideo"
PACKET_TYPE = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage", VIDEO_TYPE, PACKET_TYPE)

_LOOKS_LIKE_IMAGES = re.compile(r"(?i)(image|video|packet)\b")
_DEPTH_TYPES = {"16uc1": "uint16", "mono16": "uint16", "32fc1": "float32"}
_VIDEO_CODECS = {  # FFmpeg's decoders, and the names that drivers give their codecs
    "h264": re.compile(r"[hx]\.?264|avc"),
    "hevc": re.compile(r"[hx]\.?265|hevc"),
    "vp9": re.compile("vp9"),
    "vp8": re.compile("vp8|^libvpx(;|$)"),
    "libdav1d": re.compile("av1"),
}
_STILL_CODECS = re.compile("jpe?g|mjpg|png")
_MOSAIC = re.compile(r"bayer_(rggb|bggr|gbrg|grbg)(8|16)")
# image_transport's `format`: the camera's encoding and, if it was converted, the one stored.
_TRANSPORT_FORMAT = re.compile(r"\s*(\w*)[^;]*(?:;.*?(compressed)\s*(\w*))?")
_DEPTH_HEADER_BYTES = 12  # compressedDepth puts an int32 and two float32 before its PNG


class ImageDecoder:
    """Decodes one camera's messages of any of `IMAGE_TYPES`, in order."""

    def __init__(self) -> None:
        self._scaler = EightBitScaler()
        self._video: VideoStreamDecoder | None = None

    def decode(self, message: Any) -> Array | None:
        """Return (H, W, 3) uint8 BGR, or None while a video stream waits for a key frame.

        The array may be a read-only view of the message. A bad frame raises `EmagError`, and
        the decoder stays usable. With B-frames it is an earlier message's: see `pictures`.
        """
        results = reversed(self.pictures(message, 0, ""))
        return next((each.image for each in results if isinstance(each, Picture)), None)

    def pictures(self, message: Any, stamp_ns: int, frame_id: str) -> list[Picture | EmagError]:
        """The pictures that this message completes, each with its own stamp.

        An earlier message that has turned out to hold none is there too, as the cause.
        """
        label = label_of(message).lower()
        if is_depth(message):
            field = "encoding" if hasattr(message, "encoding") else "format"
            raise EmagError(f"{field} is {label_of(message)!r}: this is depth, not colour")
        if codec := video_codec(message):
            return self._video_decoder(codec).feed(bytes(message.data), stamp_ns, frame_id)
        if hasattr(message, "step") and not _STILL_CODECS.search(label):
            return [Picture(decode_raw(message, self._scaler), stamp_ns, frame_id)]
        return [Picture(self._decode_still(message, label), stamp_ns, frame_id)]

    def flush(self) -> list[Picture | EmagError]:
        """What a video stream still holds back, after its last message."""
        video, self._video = self._video, None
        return video.flush() if video else []

    def _decode_still(self, message: Any, label: str) -> Array:
        # The data says which codec it is. EXIF is ignored because CameraInfo describes the pixels
        # as they are stored.
        match = _TRANSPORT_FORMAT.match(label)
        source, by_transport, converted = match.groups("") if match else ("", "", "")
        stored = converted or source
        colours = cv2.IMREAD_ANYCOLOR if _MOSAIC.fullmatch(stored) else cv2.IMREAD_COLOR
        flags = colours | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
        image = self._scaler.scale(_decode_compressed(message, flags))
        if image.ndim == 2:
            return as_bgr(image, stored)
        if stored.startswith("mono") and source.startswith(("yu", "uy", "nv", "bayer")):
            warn_once(f"image_transport has compressed {source} to grey; use the raw topic")
        return as_bgr(image, "rgb8") if by_transport and stored.startswith("rgb") else image

    def _video_decoder(self, codec: str) -> VideoStreamDecoder:
        if self._video is None or self._video.codec != codec:
            # PyAV is slow to import, and most cameras never need it.
            from emag_ros.recordings.video_stream import VideoStreamDecoder

            self._video = VideoStreamDecoder(codec)
        return self._video


def label_of(message: Any) -> str:
    """What an image message says that its data is."""
    return message.encoding if hasattr(message, "encoding") else message.format


def header_of(message: Any) -> tuple[int, str]:
    """An image message's stamp in nanoseconds, and its frame_id."""
    header = getattr(message, "header", None)  # Foxglove's video has a header's fields loose
    stamp = header.stamp if header else message.timestamp
    return nanoseconds(stamp), (header or message).frame_id


def video_codec(message: Any) -> str | None:
    """FFmpeg's decoder for a message that is part of a video stream."""
    label = label_of(message).lower()
    return next((codec for codec, names in _VIDEO_CODECS.items() if names.search(label)), None)


def is_unreadable_image_type(type_name: str) -> bool:
    """Whether a message type is named like one of images, but isn't among `IMAGE_TYPES`."""
    return type_name not in IMAGE_TYPES and bool(_LOOKS_LIKE_IMAGES.search(type_name))


def is_depth(message: Any) -> bool:
    """Whether an image message says that it holds depth. `mono16` may be either, and doesn't."""
    label = label_of(message).lower()
    return label.startswith(("16uc1", "32fc1")) or "compresseddepth" in label


def decode_depth(message: Any) -> Array:
    """Return a depth `Image` or PNG `CompressedImage` as (H, W) float32 metres, NaN in holes."""
    if hasattr(message, "encoding"):
        if message.encoding.lower() not in _DEPTH_TYPES:
            raise EmagError(f"encoding is {message.encoding!r}: depth must be 16UC1 or 32FC1")
        stored = packed_pixels(message, _DEPTH_TYPES[message.encoding.lower()], channels=1)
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
        raise EmagError(f"data with format {label_of(message)!r}: {error}") from error
