"""Frames out, as a looping WebP that is small enough for a web page."""

from __future__ import annotations

from pathlib import Path

import cv2
from PIL import Image

from emag_ros.core.arrays import Array

_RATE = 10
_WIDTH = 560
_QUALITY = 40


class AnimationWriter:
    """Takes frames as `VideoWriter` does, and keeps ten a second in memory until the end."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._frames: dict[int, Image.Image] = {}

    def __enter__(self) -> AnimationWriter:
        return self

    def __exit__(self, *_: object) -> None:
        if self._frames:
            first, *rest = self._frames.values()
            options = {"duration": 1000 // _RATE, "quality": _QUALITY, "method": 4}
            first.save(self._path, "WEBP", save_all=True, append_images=rest, **options)

    def write(self, bgr: Array, stamp_seconds: float) -> None:
        """Append an (H, W, 3) uint8 frame, unless its tenth of a second has one."""
        if (slot := int(stamp_seconds * _RATE + 1e-6)) not in self._frames:
            scale = _WIDTH / bgr.shape[1]
            small = cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            self._frames[slot] = Image.fromarray(cv2.cvtColor(small, cv2.COLOR_BGR2RGB))
