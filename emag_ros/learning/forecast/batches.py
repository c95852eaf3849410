"""Training batches for the forecaster: any frame of the footage, as other cameras might see it."""

import numpy as np

from emag_ros.arrays import Array
from emag_ros.errors import EmagError
from emag_ros.forecasting import features as row
from emag_ros.forecasting.baselines import HORIZONS
from emag_ros.forecasting.history import read_steps
from emag_ros.learning.forecast import mirror
from emag_ros.learning.forecast.footage import Footage
from emag_ros.learning.forecast.network import LAGS
from emag_ros.learning.recipes import ForecasterRecipe

_STRIDES = (1, 1, 2, 3)  # a quarter of each batch sees every second frame, a quarter every third
_SLOWEST_RATE = 7  # frames a second; a clip is not thinned below it
_SHORT_HISTORY_SHARE = 0.08


class ForecastBatches:
    """Called with a random generator, gives the inputs and the `future` rows at the horizons."""

    def __init__(self, footage: Footage, recipe: ForecasterRecipe) -> None:
        self._footage, self._recipe = footage, recipe
        times, lengths = footage.times, footage.last - footage.oldest
        has_hand = footage.totals[:, row.PRESENT] + footage.totals[:, row.BOX_FIELDS] > 0
        usable = has_hand & (times[footage.last] - times >= HORIZONS[1])
        if not usable.any():
            raise EmagError("there is nothing to train on: no hand was found in the footage")
        # Weight by time, not by frames, and let no large group drown the others.
        seconds = usable * (times[footage.last] - times[footage.oldest]) / np.maximum(lengths, 1)
        _, groups = np.unique([clip.group for clip in footage.clips], return_inverse=True)
        group = groups[footage.clip_of]
        weights = seconds / (np.bincount(group, seconds)[group] + 30) ** recipe.group_balance
        # For each stride: the frames that it keeps, and their cumulative chance of being drawn.
        self._thinned = {}
        for stride in set(_STRIDES):
            fast_enough = seconds * stride < 1 / _SLOWEST_RATE
            if (chance := np.cumsum((weights * (fast_enough | (stride == 1)))[::stride]))[-1] > 0:
                self._thinned[stride] = times[::stride].copy(), chance

    def __call__(self, rng: np.random.Generator) -> dict[str, Array]:
        count = -(-self._recipe.batch_size // len(_STRIDES))
        parts = [self._draw(s if s in self._thinned else 1, count, rng) for s in _STRIDES]
        frames, steps = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        appearance, extent = self._footage.appearance[frames], self._footage.extent[frames]

        flipped = rng.random(len(steps)) < 0.5
        steps[flipped] = steps[flipped][..., mirror.ROW_ORDER] * mirror.ROW_SIGNS
        appearance[flipped] = appearance[flipped][:, mirror.PATCH_ORDER, :, ::-1]
        zoom = np.exp(rng.uniform(-0.3, 1, len(steps)) * np.log(self._recipe.largest_zoom))
        _zoom(steps, zoom.astype(np.float32))
        return {
            "steps": steps[:, : len(LAGS)],
            "appearance": appearance,
            "extent": (extent * zoom[:, None]).astype(np.float32),
            "future": steps[:, len(LAGS) :],
        }

    def _draw(self, stride: int, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Frames (B,), and their steps at the lags and then at the horizons."""
        footage, (times, chance) = self._footage, self._thinned[stride]
        newest = np.searchsorted(chance, rng.uniform(0, chance[-1], count), "right")
        frames = newest * stride
        oldest = -(-footage.oldest[frames] // stride)
        short = rng.random(count) < _SHORT_HISTORY_SHARE
        cut = np.searchsorted(times, times[newest] - rng.random(count) ** 2 * LAGS[-1])
        oldest = np.where(short, np.maximum(oldest, cut), oldest)

        speed = self._recipe.largest_speed ** rng.uniform(-1, 1, (count, 1))
        past = read_steps(times, footage.totals[::stride], newest, oldest, speed * LAGS)
        ahead = speed * HORIZONS
        future = read_steps(footage.times, footage.totals, frames, footage.oldest[frames], -ahead)
        future[..., row.MOTIONS] *= -1  # from now to then
        future[footage.times[frames, None] + ahead > footage.times[footage.last[frames], None]] = 0
        return frames, np.concatenate([past, future], 1)


def _zoom(steps: Array, zoom: Array) -> None:
    """Enlarge (B, T, ROW_LENGTH) in place, as a longer lens would."""
    corners = steps[..., row.EGO].reshape(*steps.shape[:2], 4, 2)
    shift = corners.mean(axis=2, keepdims=True)
    corners = corners + shift * (zoom[:, None, None, None] - 1)  # a roll looks the same in any lens
    is_length = np.zeros(row.ROW_LENGTH, bool)
    is_length[row.MOTIONS] = True
    is_length[row.BOXES].reshape(4, -1)[:, row.CENTRE.start : row.SIZE.stop] = True
    steps *= np.where(is_length, zoom[:, None, None], 1)
    steps[..., row.EGO] = corners.reshape(*steps.shape[:2], -1)
