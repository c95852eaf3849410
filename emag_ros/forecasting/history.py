"""The recent past, kept by stamp, and read at fixed lags whatever the frame rate."""

from collections.abc import Sequence

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.forecasting.features import IN_HISTORY, MOTIONS, ROW_LENGTH


def read_steps(times: Array, totals: Array, newest: Array, oldest: Array, lags: Array) -> Array:
    """Rows (B, T, ROW_LENGTH) at `lags` (B, T) seconds before the frames `newest` (B,).

    `totals` (N, ROW_LENGTH) are the rows at `times`, with their motions summed over time. A step's
    motions are the displacement from its instant to the newest frame. Nothing before the frames
    `oldest` (B,) is read, and with lags of 0 or more, nothing after `newest`.
    """
    wanted, start = times[newest, None] - lags, times[oldest, None]
    instants = np.minimum(np.maximum(wanted, start), times[-1])
    after = times.searchsorted(instants)
    before = np.maximum(after - 1, oldest[:, None])
    fraction = (instants - times[before]) / np.maximum(times[after] - times[before], 1e-9)
    steps = totals[before]
    steps += fraction[..., None] * (totals[after] - steps)
    steps[..., MOTIONS] = totals[newest, None, MOTIONS] - steps[..., MOTIONS]
    steps[wanted < start - 1e-3, : IN_HISTORY + 1] = 0
    return np.asarray(steps, np.float32)


def nearest_frames(times: Array, instants: Array, first: Array, last: Array) -> Array:
    """The frames nearest `instants` (B, T), each between its row's `first` and `last` (B,)."""
    after = np.searchsorted(times, instants).clip(first[:, None], last[:, None])
    before = np.maximum(after - 1, first[:, None])
    # Halfway, as a quarter second is at 30 frames a second, rounding must not decide.
    return np.where(instants - times[before] < times[after] - instants - 1e-4, before, after)


def oldest_needed(times: Array, instant: float) -> int:
    """The first frame to keep in order to read at `instant`: the last one before it."""
    return max(int(times.searchsorted(instant)) - 1, 0)


class History:
    """The rows of one unbroken stream of frames, as far back as the longest lag."""

    def __init__(self, lags: Sequence[float]) -> None:
        self._lags = np.array([lags])
        self.reset()

    def reset(self) -> None:
        """Forget every frame."""
        self._times = np.empty(0)
        self._totals = np.empty((0, ROW_LENGTH))

    @property
    def seconds(self) -> float:
        """How far back it reaches."""
        return float(self._times[-1] - self._times[0])

    def append(self, time: float, row: Array) -> None:
        """Add the newest frame."""
        total = row.astype(np.float64)
        if len(self._times):
            total[MOTIONS] = self._totals[-1, MOTIONS] + total[MOTIONS] * (time - self._times[-1])
        first = oldest_needed(self._times, time - self._lags.max())
        self._times = np.concatenate([self._times[first:], [time]])
        self._totals = np.concatenate([self._totals[first:], total[None]])

    def steps(self) -> Array:
        """Read the history at its lags, as (1, T, ROW_LENGTH) from `read_steps`."""
        newest, oldest = np.array([len(self._times) - 1]), np.array([0])
        return read_steps(self._times, self._totals, newest, oldest, self._lags)
