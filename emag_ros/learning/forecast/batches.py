"""Training batches for the compact preset: any frame, as other cameras might see it."""

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.task import HORIZONS
from emag_ros.forecasting import features as row
from emag_ros.forecasting.history import read_steps
from emag_ros.learning.forecast import mirror
from emag_ros.learning.forecast.network import LAGS
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.training.recipes import ForecasterRecipe

_STRIDES = (1, 1, 2, 3)  # a quarter of each batch sees every second frame, a quarter every third
_SLOWEST_RATE = 7  # frames a second; a clip is not thinned below it
_SHORT_HISTORY_FRACTION = 0.08
_BRISK = 0.15  # view units a second; a hand this fast is drawn twice as often as a still one
_ALIKE_LAGS = 5  # the newest are a frame or two apart, so a detector's errors there are alike
_ROLL, _SHIFT = 0.25, 0.06  # deviations of how the camera is worn: radians, and view units


class ForecastBatches:
    """Gives the inputs and the `future` rows at the horizons."""

    def __init__(self, footage: Footage, recipe: ForecasterRecipe) -> None:
        self._footage, self._recipe = footage, recipe
        run_seconds = footage.times[footage.last] - footage.times[footage.oldest]
        intervals = run_seconds / np.maximum(footage.last - footage.oldest, 1)
        weights = _frame_weights(footage, intervals, recipe.group_balance)
        # For each stride: the times of the frames that it keeps, and their cumulative chance.
        self._thinned = {}
        for stride in set(_STRIDES):
            fast_enough = (intervals * stride < 1 / _SLOWEST_RATE) | (stride == 1)
            if (chance := np.cumsum((weights * fast_enough)[::stride]))[-1] > 0:
                self._thinned[stride] = footage.times[::stride].copy(), chance

    def __call__(self, rng: np.random.Generator, examples: range) -> dict[str, Array]:
        count = -(-len(examples) // len(_STRIDES))
        parts = [self._draw(s if s in self._thinned else 1, count, rng) for s in _STRIDES]
        frames, backwards, steps = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        appearance, extent = self._footage.appearance[frames], self._footage.extent[frames]

        flipped = rng.random(len(steps)) < 0.5
        steps[flipped] = steps[flipped][..., mirror.ROW_ORDER] * mirror.ROW_SIGNS
        appearance[flipped] = appearance[flipped][:, mirror.PATCH_ORDER, :, ::-1]
        zoom = self._recipe.largest_zoom ** rng.uniform(-0.3, 1, len(steps))
        _reframe(
            steps, zoom, rng.normal(0, _ROLL, len(steps)), rng.normal(0, _SHIFT, (len(steps), 2))
        )
        if self._recipe.box_noise:
            _jolt(row.hand_boxes(steps[:, : len(LAGS)]), self._recipe.box_noise, rng)
        return {
            "steps": steps[:, : len(LAGS)],
            "appearance": appearance,
            "extent": (extent * zoom[:, None]).astype(np.float32),
            "backwards": backwards,
            "future": steps[:, len(LAGS) :],
        }

    def _draw(self, stride: int, count: int, rng: np.random.Generator) -> tuple[Array, ...]:
        """Draw frames (B,), which of them run backwards, and their steps at lags and horizons."""
        footage, (times, chance) = self._footage, self._thinned[stride]
        newest = np.searchsorted(chance, rng.uniform(0, chance[-1], count), "right")
        frames = newest * stride
        # A reach played backwards is still a reach, and footage of reaching is what is scarce.
        backwards = rng.random(count) < self._recipe.backwards_share
        pace = (1 - 2 * backwards) * self._recipe.largest_speed ** rng.uniform(-1, 1, count)

        oldest, last = footage.oldest[frames], footage.last[frames]
        short = rng.random(count) < _SHORT_HISTORY_FRACTION
        reach = np.where(short, np.maximum(1.5 * rng.random(count) ** 2 - 0.03, 0), np.inf)
        run = -(-oldest // stride), last // stride
        past = _read_run(times, footage.totals[::stride], newest, run, pace[:, None] * LAGS, reach)
        future = _read_run(
            footage.times, footage.totals, frames, (oldest, last), -pace[:, None] * HORIZONS
        )
        future[..., row.MOTIONS] *= -1  # from now to then
        return frames, backwards, np.concatenate([past, future], 1)


def _frame_weights(footage: Footage, intervals: Array, group_balance: float) -> Array:
    """Weigh frames by their duration: less in a large group, and more where a hand is moving."""
    times = footage.times
    has_hand = footage.totals[:, row.PRESENT] + footage.totals[:, row.BOX_FIELDS] > 0
    seconds = intervals * (has_hand & (times[footage.last] - times[footage.oldest] > HORIZONS[-1]))
    if not seconds.any():
        raise EmagError("there is nothing to train on: no hand was found in the footage")
    group = footage.group_of
    travelled = footage.totals[:, row.HAND_FLOW].reshape(len(times), 2, -1, 2)[:, :, row.OWN]
    earlier = np.maximum(np.searchsorted(times, times - 0.25), footage.oldest)
    speed = np.linalg.norm(travelled - travelled[earlier], axis=-1).max(axis=1) / 0.25
    crowding = (np.bincount(group, seconds)[group] + 30) ** group_balance
    return seconds / crowding * (1 + np.minimum(speed, 1) / _BRISK)


def _read_run(
    times: Array,
    totals: Array,
    now: Array,
    run: tuple[Array, Array],
    lags: Array,
    reach: Array | float = np.inf,
) -> Array:
    """Read steps in either direction, masked beyond the run and beyond `reach` seconds."""
    before, after = (np.minimum(np.abs(times[now] - times[end]), reach)[:, None] for end in run)
    within = np.clip(lags, -after, before)
    steps = read_steps(times, totals, now, run[0], within)
    steps[np.abs(within - lags) > 1e-3, row.STATE] = 0
    return steps


def _jolt(hands: Array, share: float, rng: np.random.Generator) -> None:
    """Add a detector's errors to hands (B, T, 2, BOX_FIELDS), in place.

    It makes few on the footage that it learned from, so the forecaster would trust it too much.
    """
    count, lags = hands.shape[:2]
    errors = rng.standard_t(3, (count, lags, 2, 2))
    for lag in range(1, _ALIKE_LAGS):
        errors[:, lag] = 0.7 * (errors[:, lag - 1] + errors[:, lag])
    errors *= rng.exponential(share, (count, 1, 2, 1))
    hands[..., row.CENTRE] += errors * hands[..., row.SIZE]
    # Mostly one edge slips, which changes the size too, and the score falls.
    hands[..., row.SIZE] *= np.exp((errors * rng.choice([-1.5, 1.5], (count, 1, 2, 2))).clip(-1, 1))
    lengths = np.linalg.norm(errors, axis=-1).clip(max=0.3)
    hands[..., row.SCORE] *= np.exp(-2 * lengths * rng.random(lengths.shape))


def _reframe(steps: Array, zoom: Array, roll: Array, shift: Array) -> None:
    """Change steps (B, T, ROW_LENGTH) in place, as a longer lens worn askew would see them."""
    cos, sin = np.cos(roll), np.sin(roll)
    linear = (
        (zoom * np.array([[cos, sin], [-sin, cos]])).transpose(2, 0, 1).astype(np.float32)[:, None]
    )
    corners = steps[..., row.EGO].reshape(*steps.shape[:2], 4, 2)
    turning = corners - corners.mean(axis=2, keepdims=True)  # a roll looks the same in any lens
    motions = steps[..., row.MOTIONS].reshape(*steps.shape[:2], -1, 2) @ linear
    steps[..., row.MOTIONS] = motions.reshape(*steps.shape[:2], -1)
    corners = steps[..., row.EGO].reshape(turning.shape).mean(axis=2, keepdims=True) + turning
    steps[..., row.EGO] = corners.reshape(*steps.shape[:2], -1)

    boxes = steps[..., row.BOXES].reshape(*steps.shape[:2], 4, row.BOX_FIELDS)
    boxes[..., row.CENTRE] = boxes[..., row.CENTRE] @ linear + boxes[..., :1] * shift[:, None, None]
    boxes[..., row.SIZE] *= zoom[:, None, None, None]
    steps[..., row.BOXES] = boxes.reshape(*steps.shape[:2], -1)
