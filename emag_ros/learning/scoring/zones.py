"""How much earlier than the present position a forecast warns that a hand will enter a zone."""

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.task import STEP
from emag_ros.learning.preparation.windows import Windows
from emag_ros.learning.scoring.outcomes import Outcomes
from emag_ros.planning.entry import entry_chance

FALSE_ALARM_RATE = 0.05

# Twelve squares a quarter of the short side across, over the middle and bottom of the view.
_SIDE = 0.25
_LOW = np.array([(x, y) for x in (-0.5, -0.25, 0, 0.25) for y in (-0.25, 0, 0.25)])
_HIGH = _LOW + _SIDE


def warnings(outcomes: Outcomes, windows: Windows, positions_now: Array) -> tuple[Array, Array]:
    """Raise alarms by the speed governor's rule, at the threshold that gives FALSE_ALARM_RATE.

    A case is a window, a hand, and a zone that it is outside. Returns the alarms (W, 2, zones, F):
    1 or 0 where the hand first enters at that horizon, NaN elsewhere; and likewise (W, 2, zones)
    for the cases in which it stays out.
    """
    prediction = outcomes.prediction
    chance = np.zeros((*outcomes.answered.shape, len(_LOW)))
    for window, side in zip(*np.nonzero(outcomes.answered), strict=True):
        means = np.vstack([positions_now[window, side], prediction.positions[window, side]])
        covariances = np.concatenate([np.zeros((1, 2, 2)), prediction.covariances[window, side]])
        chance[window, side] = entry_chance(means, covariances, _LOW, _HIGH)

    def inside(points: Array) -> Array:
        return ((points >= _LOW[:, None]) & (points < _HIGH[:, None])).all(axis=-1)

    in_view = outcomes.answered & np.isfinite(windows.now[..., 0])
    cases = in_view[..., None] & ~inside(windows.now[:, :, None, None])[..., 0]
    visits = inside(windows.later[:, :, None])  # (W, 2, zones, F)
    first_entry = cases[..., None] & visits & (visits.cumsum(axis=-1) == 1)
    stays_out = cases & ~visits.any(axis=-1)
    # Chances come in steps. A little noise splits the ties, so that all systems get one rate.
    chance += np.random.default_rng(0).uniform(0, 1e-6, chance.shape)
    alarm = (
        chance > np.quantile(chance[stays_out], 1 - FALSE_ALARM_RATE)
        if stays_out.any()
        else chance > 1
    )
    return np.where(first_entry, alarm[..., None], np.nan), np.where(stays_out, alarm, np.nan)


def seconds_of_warning(alarms: Array) -> Array:
    """Return values whose mean is how long the alarm is on in the second before an entry."""
    entries = np.isfinite(alarms).sum(axis=(0, 1, 2))  # at each horizon
    seconds: Array = alarms * STEP * entries.sum() / np.maximum(entries, 1)
    return seconds
