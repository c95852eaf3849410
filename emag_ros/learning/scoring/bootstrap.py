"""Gives 95% intervals by resampling blocks of windows, since neighbouring windows are alike."""

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.tables import Figure

_RESAMPLES = 1000
_FEWEST_BLOCKS = 5  # resampling fewer gives an interval that is far too narrow
_BLOCK_SECONDS = 20.0


def blocks_of(clips: Array, times: Array) -> Array:
    """Number each window's block (W,): its clip, or where those are few, a stretch of its clip."""
    names, first, clip = np.unique(clips, return_index=True, return_inverse=True)
    if len(names) >= _FEWEST_BLOCKS:
        return clip
    stretch = ((times - times[first][clip]) // _BLOCK_SECONDS).astype(int)
    return stretch * len(names) + clip


class Bootstrap:
    """Makes figures of W windows, which lie in `blocks` (W,). NaN values don't count.

    A figure whose values come from too few blocks has no interval.
    """

    def __init__(self, blocks: Array) -> None:
        names, self._block = np.unique(blocks, return_inverse=True)
        evenly = np.full(len(names), 1 / len(names))
        self._times_drawn = np.random.default_rng(0).multinomial(len(names), evenly, _RESAMPLES)

    def mean(self, values: Array) -> Figure:
        """Return the mean of `values` (W, ...)."""
        return self.ratio(values, np.ones(values.shape))

    def ratio(self, values: Array, others: Array) -> Figure:
        """Return the sum of `values` over that of `others`, where both are known."""
        both = np.isfinite(values + others)
        above, below, counts = (
            np.bincount(self._block, np.where(both, part, 0).reshape(len(part), -1).sum(axis=1))
            for part in (values, others, both)
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            value = float(above.sum() / below.sum())
            if np.count_nonzero(counts) < _FEWEST_BLOCKS:
                return Figure(value, np.nan, np.nan)
            resampled = (self._times_drawn @ above) / (self._times_drawn @ below)
            low, high = np.percentile(np.nan_to_num(resampled, nan=value), [2.5, 97.5])
        return Figure(value, float(low), float(high))
