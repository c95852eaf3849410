"""A video file, on its own timestamps."""

from __future__ import annotations

import logging
import struct
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.limits import check_size
from emag_ros.recordings.recording import Picture, Recording, warn_once
from emag_ros.recordings.video_stream import DECODER_OPTIONS, to_bgr

_ONE_THREAD_PIXELS = 640 * 480  # up to here, handing frames between threads is a net loss
_DURATION_SLACK = 0.25  # seconds by which a whole file may fall short of its declared duration
_FLIPS = {(True, False): 1, (False, True): 0, (True, True): -1}  # OpenCV's codes, by x and y

# Before 19, which dropped the option and needs Python 3.12, PyAV refuses tags that aren't UTF-8.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)

logger = logging.getLogger(__name__)


class Video(Recording):
    """A file's first video track, as a player turns it, with the first frame at time 0.

    `track` chooses another, by its number from 1.
    """

    def __init__(self, path: Path, fps: float, track: str | None = None) -> None:
        try:
            # Absolute, or FFmpeg would take the start of `12:30.mp4` for a protocol.
            self._container = av.open(
                str(path.absolute()), options=dict(DECODER_OPTIONS), **_LENIENT_TAGS
            )
        except av.FFmpegError as error:
            raise EmagError(f"{path}: can't be read as a video: {error.strerror}") from error
        try:
            self._stream = self._prepare(self._choose(path, track))
        except EmagError as error:
            self.close()
            raise EmagError(f"{path}: {error}") from error
        super().__init__(path, self._stream.frames or None)
        self._fps = fps

    def close(self) -> None:
        """Close the file."""
        self._container.close()

    def _choose(self, path: Path, track: str | None) -> av.VideoStream:
        videos = [each for each in self._container.streams.video if each.codec_context]
        # Cover art and thumbnails are tracks too.
        moving = [
            v for v in videos if not v.disposition & Disposition.attached_pic and v.frames != 1
        ]
        if not (tracks := moving or videos):
            raise EmagError("it has no video stream that FFmpeg can decode")
        if track and track.isdecimal():
            if not 1 <= int(track) <= len(tracks):
                raise EmagError(f"it has no video track {track}: they are 1 to {len(tracks)}")
            return tracks[int(track) - 1]
        if len(tracks) > 1:
            warn_once(
                f"{path}: reading the first of {len(tracks)} video tracks; "
                "--topic 2 chooses the second"
            )
        return tracks[0]

    def _prepare(self, stream: av.VideoStream) -> av.VideoStream:
        decoder = stream.codec_context
        check_size(decoder.width, decoder.height)
        decoder.options = dict(DECODER_OPTIONS)
        decoder.thread_type = "AUTO"
        decoder.thread_count = int(decoder.width * decoder.height <= _ONE_THREAD_PIXELS)
        return stream

    def _read(self) -> Iterator[Picture | EmagError]:
        reformatter = VideoReformatter()
        start = matrix = None
        seconds = Fraction(0)
        for frame in self._decode():
            if isinstance(frame, EmagError):
                yield frame
                continue
            seconds = self._time_of(frame, previous=seconds)
            start = seconds if start is None else start
            try:
                image = to_bgr(frame, reformatter)
            except EmagError as error:
                yield error
                continue
            matrix = matrix or _display_matrix(frame)
            yield Picture(_as_displayed(image, matrix), round((seconds - start) * 10**9))

    def _time_of(self, frame: av.VideoFrame, previous: Fraction) -> Fraction:
        # AVI stores no presentation times, and FFmpeg's guesses are out of order with B-frames.
        kind = self._container.format
        is_avi = kind.name == "avi"
        ticks = frame.dts if is_avi else frame.pts
        # A bare stream has no times, though FFmpeg may make some up.
        is_bare = kind.flags & av.format.Flags.no_timestamps.value or kind.name.endswith("_pipe")
        if ticks is not None and self._stream.time_base and not is_bare:
            return ticks * self._stream.time_base
        # An AVI has none for the frames drained at its end.
        return previous + 1 / Fraction(str((is_avi and self._stream.guessed_rate) or self._fps))

    def _decode(self) -> Iterator[av.VideoFrame | EmagError]:
        for packet in self._packets():
            try:
                yield from self._stream.decode(packet)
            except av.FFmpegError as error:
                yield EmagError(f"the frame can't be decoded: {error.strerror}")

    def _packets(self) -> Iterator[av.Packet[Any] | None]:
        """The stream's packets, then None to drain the decoder. Reports a file that ends early."""
        end = 0.0  # over all streams, as the declared duration is: sound may outlast the picture
        cut = False
        try:
            for packet in self._container.demux():
                if packet.size == 0:
                    continue
                cut = packet.is_corrupt
                if packet.pts is not None and packet.time_base is not None:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream is self._stream and not cut:
                    yield packet
        except av.FFmpegError:
            cut = True
        declared = (self._container.duration or 0) / av.time_base
        if cut or 0 < end < declared - _DURATION_SLACK:
            logger.warning("%s: the video is cut off; read its first %.1f s", self.path, end)
        yield None


def _display_matrix(frame: av.VideoFrame) -> tuple[int, ...]:
    """(a, b, c, d): a player shows the pixel (x, y) at (a x + c y, b x + d y)."""
    data = frame.side_data.get("DISPLAYMATRIX")
    return (1, 0, 0, 1) if data is None else struct.unpack_from("=2i4x2i", bytes(data))


def _as_displayed(image: Array, matrix: tuple[int, ...]) -> Array:
    """Turned to the nearest right angle, and mirrored."""
    a, b, c, d = matrix
    if abs(a) < abs(b):
        image, a, d = cv2.transpose(image), c, b
    if a < 0 or d < 0:
        image = cv2.flip(image, _FLIPS[a < 0, d < 0])
    return image
