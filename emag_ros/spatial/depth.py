"""A hand's distance from the camera: read off a depth image, and extrapolated. In metres."""

from collections import deque

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import centres, extents
from emag_ros.core.observation import ObservedHand
from emag_ros.spatial.ranging import Range, Sight

LONGEST_REACH = 1.2  # anything further from the head is not the wearer's hand
OLDEST_READING = 0.5  # seconds

_FEWEST_VALID = 0.1  # share of the box's middle
_HAND_SHAPED_HOLE = 0.2  # more holes than round the box, as a share
_CLEAR_OF_BENCH = 0.04
_THICKNESS = 0.05
_SAMPLES_A_SIDE = 32
_SKIN_TO_CENTRE = 0.025  # a sensor sees the nearest part of the hand

_FIT_SECONDS = 0.2
_FASTEST = 2.0  # metres a second
_MOMENTUM_SECONDS = 0.2  # a hand's present speed says little about it after that
_READING_DEVIATION = 0.025  # the sensor's noise, and the hand's pose
_DRIFT = 0.1  # the deviation after one second: a reach that hasn't begun


class DepthRange:
    """The `RangeSource` that reads a depth image."""

    def read(self, hand: ObservedHand, sight: Sight) -> Range | None:
        """The hand's range, unless there is no depth image or the hand is a hole in it."""
        if sight.depth is None:
            return None
        box = hand.box / np.tile(sight.observation.view.size, 2)
        along_axis = read_hand_depth(sight.depth, box)
        (ray,), _ = sight.camera.rays(centres(hand.box)[None])
        if along_axis is None or np.isnan(ray[2]):
            return None
        return Range(along_axis / ray[2] + _SKIN_TO_CENTRE, _READING_DEVIATION, "depth")


def read_hand_depth(depth: Array, box: Array) -> float | None:
    """The hand's depth in `depth` (H, W; NaN in holes), for a normalised box."""
    middle = _samples(depth, box, 0.5)
    valid = middle[np.isfinite(middle)]
    if valid.size < max(_FEWEST_VALID * middle.size, 4):
        return None
    # Fingers let the bench show through, so take the nearest surface that has some extent.
    near = np.sort(valid)[valid.size // 4]
    reading = float(np.median(valid[np.abs(valid - near) <= _THICKNESS]))

    # A hand too near for the sensor is a hole, and all that is left in its box is the bench.
    around = _samples(depth, box, 1.6, without=1.1)
    behind = around[np.isfinite(around)]
    holes = 1 - valid.size / middle.size
    is_hole = holes > min(1 - behind.size / max(around.size, 1) + _HAND_SHAPED_HOLE, 0.6)
    if is_hole and (behind.size == 0 or reading > np.quantile(behind, 0.25) - _CLEAR_OF_BENCH):
        return None
    return reading if reading <= LONGEST_REACH else None


def _samples(depth: Array, box: Array, scale: float, without: float = 0.0) -> Array:
    """Depths on a grid over the box at `scale` times its size, less the box at `without` times."""
    grid = np.linspace(-scale / 2, scale / 2, _SAMPLES_A_SIDE)
    offsets = np.stack(np.meshgrid(grid, grid), -1).reshape(-1, 2)
    points = centres(box) + offsets[np.abs(offsets).max(axis=1) >= without / 2] * extents(box)
    inside = points[((points >= 0) & (points < 1)).all(axis=1)]
    columns, rows = (inside * depth.shape[::-1]).astype(int).T
    return depth[rows, columns]


class RangeTrack:
    """One hand's distance along its ray, which a turn of the head doesn't change."""

    def __init__(self) -> None:
        self._readings: deque[tuple[float, float]] = deque()

    def add(self, time: float, distance: float) -> None:
        """Take a reading."""
        while self._readings and not 0 < time - self._readings[0][0] <= _FIT_SECONDS:
            self._readings.popleft()
        self._readings.append((time, distance))

    def extrapolate(self, now: float, ahead: Array) -> tuple[Array, Array] | None:
        """Distances and their deviations `ahead` seconds after `now`, given a recent reading."""
        if not self._readings or abs(now - self._readings[-1][0]) > OLDEST_READING:
            return None
        times, distances = np.array(self._readings).T
        speed = 0.0
        if len(times) > 2:  # the median passes over one reading that slipped off the hand
            speed = np.clip(np.median(np.diff(distances) / np.diff(times)), -_FASTEST, _FASTEST)
        elapsed = np.maximum(now - times[-1] + ahead, 0)
        travel = speed * _MOMENTUM_SECONDS * (1 - np.exp(-elapsed / _MOMENTUM_SECONDS))
        variance = _READING_DEVIATION**2 + _DRIFT**2 * elapsed**1.5 + travel**2
        return np.clip(distances[-1] + travel, 0.05, LONGEST_REACH), np.sqrt(variance)
