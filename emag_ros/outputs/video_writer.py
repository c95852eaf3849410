"""Frames out, as a video that players can open."""

from __future__ import annotations

from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from emag_ros.core.arrays import Array

if TYPE_CHECKING:
    import av

_TICKS_A_SECOND = 90_000
_LONGEST_PAUSE = 5.0  # seconds; a longer step between stamps is a clock that jumped
_ENCODER_OPTIONS = {
    "preset": "ultrafast",
    "x264-params": "cabac=1:deblock=0,0",  # these two cheap tools win back the size and quality
    "crf": "26",
    "bf": "0",  # without B-frames, the duration is right even where the frame rate varies
    "colorspace": "smpte170m",
}


class VideoWriter:
    """Writes an H.264 MP4 on the frames' own stamps. Give it the path that `new_file` yields.

    The video has the first frame's size, rounded up to even as players need. Frames of another
    size are fitted into it.
    """

    def __init__(self, path: Path) -> None:
        import av  # slow to import, and most outputs aren't videos

        self._container = av.open(str(path.absolute()), "w", format="mp4")
        self._stream: av.VideoStream | None = None
        self._last_stamp = 0.0
        self._step = 1 / 30
        self._ticks = 0

    def __enter__(self) -> VideoWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, bgr: Array, stamp_seconds: float) -> None:
        """Append an (H, W, 3) uint8 frame. Where stamps stall or jump, the last pace is kept."""
        import av

        if self._stream is None:
            self._stream = self._add_stream(width=bgr.shape[1], height=bgr.shape[0])
        else:
            if 0 < stamp_seconds - self._last_stamp <= _LONGEST_PAUSE:
                self._step = stamp_seconds - self._last_stamp
            self._ticks += max(1, round(self._step * _TICKS_A_SECOND))
        self._last_stamp = stamp_seconds
        fitted = _fit(bgr, self._stream.codec_context.width, self._stream.codec_context.height)
        planes: Array = cv2.cvtColor(fitted, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        frame.pts = self._ticks
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        """Write the frames that the encoder holds, and the index that players need."""
        stream, self._stream = self._stream, None
        with self._container:
            if stream is not None:
                self._container.mux(stream.encode(None))

    def _add_stream(self, width: int, height: int) -> av.VideoStream:
        stream = self._container.add_stream("h264", rate=30, options=dict(_ENCODER_OPTIONS))
        encoder = stream.codec_context
        encoder.width, encoder.height = width + width % 2, height + height % 2
        encoder.pix_fmt = "yuv420p"
        stream.time_base = encoder.time_base = Fraction(1, _TICKS_A_SECOND)
        return stream


def _fit(bgr: Array, width: int, height: int) -> Array:
    """Scale `bgr` to fit, keeping its shape, and fill the rest with black."""
    rows, columns = bgr.shape[:2]
    if (columns, rows) == (width, height):
        return bgr
    if (columns + columns % 2, rows + rows % 2) != (width, height):
        scale = min(width / columns, height / rows)
        columns, rows = max(1, round(columns * scale)), max(1, round(rows * scale))
        bgr = cv2.resize(bgr, (columns, rows), interpolation=cv2.INTER_AREA)
    top, left = (height - rows) // 2, (width - columns) // 2
    bottom, right = height - rows - top, width - columns - left
    return cv2.copyMakeBorder(bgr, top, bottom, left, right, cv2.BORDER_CONSTANT)
