"""H.264 and H.265 that arrive one frame a message."""

from typing import cast

import av
import numpy as np
from av.codec.context import Flags
from av.video.reformatter import VideoReformatter

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.limits import MAX_SIDE, check_size

# FFmpeg refuses a larger frame before allocating it.
DECODER_OPTIONS = {"max_pixels": str(MAX_SIDE * MAX_SIDE)}


class VideoStreamDecoder:
    """Decodes Annex B access units, each as soon as it is given."""

    def __init__(self, codec: str) -> None:
        self.codec = codec
        self._context = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
        self._context.options = dict(DECODER_OPTIONS)
        self._context.flags |= Flags.low_delay
        self._context.thread_type = "SLICE"  # each frame thread would hold a frame back
        self._reformatter = VideoReformatter()
        self._started = False

    def decode(self, data: bytes) -> Array | None:
        """Return the frame as BGR, or None before the first key frame."""
        try:
            # An empty packet would tell FFmpeg that the stream has ended.
            frames = self._context.decode(av.Packet(data)) if data else []
        except av.FFmpegError:
            frames = []
        self._started |= any(frame.key_frame for frame in frames)
        if self._started and frames:
            return to_bgr(frames[-1], self._reformatter)
        if self._context.width:
            check_size(self._context.width, self._context.height)
        if self._started:
            raise EmagError(f"data has {len(data)} bytes that hold no {self.codec} frame")
        return None


def to_bgr(frame: av.VideoFrame, reformatter: VideoReformatter) -> Array:
    """Convert by the frame's own colour space and range.

    Pass the same `reformatter` for every frame: setting one up costs more than using it.
    """
    check_size(frame.width, frame.height)
    return np.ascontiguousarray(reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray())
