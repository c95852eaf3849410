"""A hand's distance from the camera, read off a depth image. In metres."""

import numpy as np

from emag_ros.core.arrays import Array, median
from emag_ros.core.boxes import centres, extents
from emag_ros.spatial.ranging import REACH, Range, Sight

_FEWEST_VALID = 0.1  # fraction of the box's middle
_HAND_SHAPED_HOLE = 0.2  # more holes than round the box, as a fraction
_CLEAR_OF_BENCH = 0.04
_RELIEF = 0.02  # by which even a resting hand stands out
_THICKNESS = 0.05
_SKIN_TO_CENTRE = 0.025  # a sensor sees the nearest part of the hand
_DEVIATION = 0.022  # the sensor's bias, and the hand's posture

# Offsets from a box's centre, in its width and height. Each has its opposite at the other end.
_GRID = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, 24)] * 2), -1).reshape(-1, 2)
_MIDDLE = 0.5 * _GRID
_AROUND = 1.6 * _GRID[np.abs(1.6 * _GRID).max(axis=1) >= 0.55]


class DepthRange:
    """The `RangeSource` that reads a depth image."""

    name = "depth"

    def read(self, sight: Sight) -> Range | None:
        """The hand's range, unless there is no depth image or the hand is a hole in it."""
        if sight.depth is None:
            return None
        middle, _ = _samples(sight.depth, sight.box, _MIDDLE)
        valid = middle[np.isfinite(middle)]
        if valid.size < _FEWEST_VALID * middle.size:
            return None
        # Fingers let the bench show through, so take the nearest surface that has some extent.
        near = np.sort(valid)[valid.size // 4]
        reading = float(median(valid[np.abs(valid - near) <= _THICKNESS]))
        if not REACH[0] <= reading <= REACH[1]:
            return None

        # A hand too near for the sensor is a hole, and all that is left in its box is the bench.
        around, inside = _samples(sight.depth, sight.box, _AROUND)
        behind = np.sort(around[np.isfinite(around)])
        holes = 1 - valid.size / middle.size
        is_hole = holes > min(1 - behind.size / max(inside, 1) + _HAND_SHAPED_HOLE, 0.6)
        if is_hole and (behind.size == 0 or reading > behind[behind.size // 4] - _CLEAR_OF_BENCH):
            return None

        # However a plane is tilted, its depth is the harmonic mean of two opposite points'.
        planes = 2 * around * around[::-1] / (around + around[::-1])
        planes = np.sort(planes[np.isfinite(planes)])
        stands_out = planes.size > 0 and reading < planes[planes.size // 2] - _RELIEF
        distance = reading / float(sight.ray[2]) + _SKIN_TO_CENTRE
        return Range(distance, _DEVIATION / distance, doubtful=not stands_out)


def _samples(depth: Array, box: Array, offsets: Array) -> tuple[Array, int]:
    """Depths round a normalised box, NaN where there is none, and how many are in the image."""
    points = centres(box) + offsets * extents(box)
    inside = ((points >= 0) & (points < 1)).all(axis=1)
    columns, rows = (points * inside[:, None] * depth.shape[::-1]).astype(int).T
    samples = depth[rows, columns]
    return np.where(inside & (samples > 0), samples, np.nan), int(inside.sum())
