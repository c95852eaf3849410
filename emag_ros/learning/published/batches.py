"""Training batches for the published systems: epochs of the paper's windows, as filmed."""

from functools import lru_cache

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.task import HORIZONS, PAPER_LAGS, STEP
from emag_ros.forecasting.frame_feed import FrameFeed, step_homographies
from emag_ros.forecasting.history import nearest_frames
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.preparation.windows import seen_centres, window_ends


def training_ends(footage: Footage) -> Array:
    """Find the newest frame of each window after which a hand is seen. A short history will do."""
    ends = np.concatenate([window_ends(footage, clip) for clip in range(len(footage.clips))])
    ends = ends[np.isfinite(_future(footage, ends)[2]).any(axis=(1, 2, 3))]
    if not len(ends):
        raise EmagError("there is nothing to train on: no hand was found in the footage")
    return ends


class PublishedBatches:
    """Gives the inputs of the windows that end at `ends`, and what came after them."""

    def __init__(self, footage: Footage, ends: Array, feed: FrameFeed | None, seed: int) -> None:
        self._footage, self._ends, self._feed, self._seed = footage, ends, feed, seed

    def __call__(self, rng: np.random.Generator, examples: range) -> dict[str, Array]:
        footage, count = self._footage, len(self._ends)
        ends = self._ends[[_order(self._seed, n // count, count)[n % count] for n in examples]]
        steps, _, extent = footage.inputs(ends, PAPER_LAGS)
        frames, recorded, later = _future(footage, ends)
        return {
            "steps": steps,
            "extent": extent.astype(np.float32),
            "later": later.astype(np.float32),
            "later_homographies": step_homographies(footage, frames[:, :-1], frames[:, 1:]),
            "recorded": recorded,
            **(self._feed.inputs(ends, footage.oldest[ends]).arrays if self._feed else {}),
        }


@lru_cache(2)
def _order(seed: int, epoch: int, count: int) -> Array:
    return np.random.default_rng([seed, epoch]).permutation(count)


def _future(footage: Footage, ends: Array) -> tuple[Array, Array, Array]:
    """Return the frames now and later (B, 1 + F), which of them were recorded, and the hands."""
    instants = footage.times[ends, None] + (0, *HORIZONS)
    frames = nearest_frames(footage.times, instants, ends, footage.last[ends])
    recorded = np.abs(footage.times[frames] - instants)[:, 1:] < STEP / 2
    hands = seen_centres(footage.totals[frames[:, 1:]])
    return frames, recorded, np.where(recorded[..., None, None], hands, np.nan)
