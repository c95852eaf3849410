"""Tells from its pictures that a camera is blind, frozen, or a stereo pair."""

import cv2
import numpy as np

from emag_ros.core.arrays import Array, median
from emag_ros.core.errors import EmagError
from emag_ros.core.view import View

# Detail is the contrast, in grey levels, of the thumbnail's strongest few edges.
_LEAST_DETAIL = 1.0
_SHARP = (0.11, 1.35)  # detail over the picture's own contrast: less is a smear, more is noise

FROZEN_AFTER = 0.3  # seconds
_LEAST_CHANGE = 0.01  # of the pixels. Sensor noise changes far more, and a burnt-in clock fewer.

_NARROWEST_PAIR = 1.9  # width over height
_ALIKE_HALVES = 0.5  # a correlation
_FRAMES_TO_JUDGE_PAIR = 10


def is_blind(grey: Array) -> bool:
    """Whether a grey thumbnail is black, blank, smeared or mere noise."""
    smooth = cv2.blur(grey.astype(np.float32), (3, 3))
    edges = cv2.absdiff(smooth, cv2.blur(smooth, (5, 5)))[::2, ::2].ravel()
    rank = int(0.97 * len(edges))
    detail, contrast = np.partition(edges, rank)[rank], cv2.meanStdDev(smooth)[1].item()
    return not (detail > _LEAST_DETAIL and _SHARP[0] < detail / contrast < _SHARP[1])


class FreezeWatch:
    """A live camera's pictures differ, if only by noise. A frozen one's don't."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget the past."""
        self._sample: Array | None = None
        self._time = self._still_for = 0.0

    def update(self, picture: Array, time: float) -> bool:
        """Whether the camera is frozen, given its next picture. Time may jump."""
        sample, previous = picture[::3, ::3, 1], self._sample
        is_same = (
            previous is not None
            and previous.shape == sample.shape
            and np.count_nonzero(previous != sample) < _LEAST_CHANGE * sample.size
        )
        self._still_for = self._still_for + abs(time - self._time) if is_same else 0.0
        self._sample, self._time = sample, time
        return self._still_for >= FROZEN_AFTER


class StereoCheck:
    """Refuses side-by-side stereo, in which a hand would be taken from either half."""

    def __init__(self) -> None:
        self._view: View | None = None
        self._judged, self._is_pair = 0, False

    def check(self, grey: Array, view: View) -> None:
        """Judge a camera by its first few thumbnails that are not blind."""
        if view != self._view:
            self._view, self._judged, self._is_pair = view, 0, False
        if view.width >= _NARROWEST_PAIR * view.height and self._judged < _FRAMES_TO_JUDGE_PAIR:
            self._judged += 1
            self._is_pair |= likeness_of_halves(grey) > _ALIKE_HALVES
        if self._is_pair:
            raise EmagError(
                f"the {view.width} x {view.height} image is side-by-side stereo: give one half, "
                "such as the driver's left topic, or crop it with ffmpeg -vf crop=iw/2:ih:0:0"
            )


def likeness_of_halves(grey: Array) -> float:
    """How well the upright edges of the halves match, at a disparity for each of four bands."""
    small = cv2.resize(grey, (96, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
    bands = np.split(np.diff(small, axis=1), 4)
    matches = [cv2.matchTemplate(b[:, 49:], b[:, 9:38], cv2.TM_CCORR_NORMED).max() for b in bands]
    return float(median(np.array(matches)))
