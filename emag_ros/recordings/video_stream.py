"""Video that arrives one frame a message."""

from dataclasses import dataclass
from typing import cast

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.limits import MAX_SIDE, check_size
from emag_ros.recordings.recording import Picture

# FFmpeg refuses a larger frame before allocating it.
DECODER_OPTIONS = {"max_pixels": str(MAX_SIDE * MAX_SIDE)}

_LONGEST_REORDERING = 16  # frames, by the standards of H.264 and H.265


@dataclass
class _Sent:
    """A message whose picture the decoder has yet to give."""

    stamp_ns: int
    frame_id: str


class VideoStreamDecoder:
    """Gives each picture as soon as it can be shown. With B-frames, that is a few messages on."""

    def __init__(self, codec: str) -> None:
        self.codec = codec
        self._started = False
        self._context = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
        self._context.options = dict(DECODER_OPTIONS)
        self._context.thread_type = "SLICE"  # each frame thread would hold a frame back
        if codec == "libdav1d":
            self._context.options["max_frame_delay"] = "1"
        self._reformatter = VideoReformatter()
        self._pending: dict[int, _Sent] = {}  # by the message's number
        self._count = self._last_stamp_ns = 0
        self._stamps_went_back = False

    def feed(self, data: bytes, stamp_ns: int, frame_id: str) -> list[Picture | EmagError]:
        """The pictures that are now complete, and the cause for each earlier one that won't be."""
        packet, self._count = av.Packet(data), self._count + 1
        packet.pts = self._count
        try:
            # An empty packet would tell FFmpeg that the stream has ended.
            frames = self._context.decode(packet) if data else None
        except av.FFmpegError:
            frames = None
        if self._context.width:
            check_size(self._context.width, self._context.height)
        if self._started and not frames and (frames is None or not self._context.has_b_frames):
            raise EmagError(f"data has {len(data)} bytes that hold no {self.codec} frame")
        self._stamps_went_back |= stamp_ns < self._last_stamp_ns
        self._last_stamp_ns = stamp_ns
        self._pending[self._count] = _Sent(stamp_ns, frame_id)
        return self._pictures(frames or []) + self._give_up(self._count - 2 * _LONGEST_REORDERING)

    def flush(self) -> list[Picture | EmagError]:
        """What is held back at the end of the stream."""
        return self._pictures(self._context.decode(None)) + self._give_up(self._count + 1)

    def _pictures(self, frames: list[av.VideoFrame]) -> list[Picture | EmagError]:
        results: list[Picture | EmagError] = []
        for frame in frames:
            if frame.pts is None or frame.pts not in self._pending:
                continue
            if not (self._started and self._context.has_b_frames):
                results += self._give_up(before=frame.pts)
            self._started = True
            sent = self._take(frame.pts)
            results.append(Picture(to_bgr(frame, self._reformatter), sent.stamp_ns, sent.frame_id))
        return results

    def _take(self, number: int) -> _Sent:
        """The stamp of that message's picture."""
        if self._stamps_went_back:  # as B-frames make them, if each is its picture's
            return self._pending.pop(number)
        # They may be the times of sending, so the next picture gets the earliest.
        sent, *later = self._pending.values()
        others = [each for each in self._pending if each != number]
        self._pending = dict(zip(others, later, strict=True))
        return sent

    def _give_up(self, before: int) -> list[Picture | EmagError]:
        lost = [number for number in self._pending if number < before]
        for number in lost:
            del self._pending[number]
        cause = (
            f"its {self.codec} data refers to a frame that is missing"
            if self._started
            else f"the {self.codec} stream was joined late, and no key frame has come; "
            "its encoder should repeat one, with its headers, every second or two"
        )
        return [EmagError(cause) for _ in lost]


def to_bgr(frame: av.VideoFrame, reformatter: VideoReformatter) -> Array:
    """Convert by the frame's own colour space and range.

    Pass the same `reformatter` for every frame: setting one up costs more than using it.
    """
    check_size(frame.width, frame.height)
    return np.ascontiguousarray(reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray())
