"""95% intervals by resampling clips, since the windows of one clip are far from independent."""

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.tables import Figure

_RESAMPLES = 1000


class Bootstrap:
    """Figures over W windows, whose clips are `clips` (W,). NaN values don't count."""

    def __init__(self, clips: Array) -> None:
        names, self._clip = np.unique(clips, return_inverse=True)
        evenly = np.full(len(names), 1 / len(names))
        self._times_drawn = np.random.default_rng(0).multinomial(len(names), evenly, _RESAMPLES)

    def mean(self, values: Array) -> Figure:
        """Of `values` (W, ...)."""
        return self.ratio(values, np.ones(values.shape))

    def ratio(self, values: Array, others: Array) -> Figure:
        """The sum of `values` over that of `others`, where both are known."""
        both = np.isfinite(values + others)
        if not both.any():
            return Figure(np.nan, np.nan, np.nan)
        above, below = (
            np.bincount(self._clip, np.where(both, part, 0).reshape(len(part), -1).sum(axis=1))
            for part in (values, others)
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            resampled = (self._times_drawn @ above) / (self._times_drawn @ below)
            low, high = np.percentile(
                np.nan_to_num(resampled, nan=above.sum() / below.sum()), [2.5, 97.5]
            )
            return Figure(float(above.sum() / below.sum()), float(low), float(high))
