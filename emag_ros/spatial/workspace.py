"""Where hands can be: within an arm's reach, and mostly a little above the bench."""

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.spatial.ranging import REACH

_STEPS = np.linspace(-4, 4, 49)  # deviations
_NORMAL = np.exp(-(_STEPS**2) / 2)

_EASY_REACH, _STRETCH = 0.8, 0.25  # metres from the head, and the deviation of the log beyond it
_LOWEST, _LIKELIEST = 0.01, 0.08  # heights of a hand's centre over the bench, in metres
_ELSEWHERE = 0.04  # how likely any other height is beside that: hands rise, and benches end
_STEEP_ENOUGH = 0.3  # the sine of a ray's angle to the bench


def likely_ranges(
    log_ranges: Array, variances: Array, rays: Array, bench: Array | None
) -> tuple[Array, Array]:
    """Ranges (N,) and their deviations in metres, from log-normal beliefs along rays (N, 3).

    `bench` is its plane (4,) in the rays' frame, as `TagMap.bench`, if that is known.
    """
    logs = log_ranges[:, None] + np.sqrt(variances)[:, None] * _STEPS
    ranges = np.exp(logs)
    if bench is not None:
        heights = bench[3] + (rays @ bench[:3])[:, None] * ranges
        above = np.maximum(heights - _LOWEST, 0) / (_LIKELIEST - _LOWEST)
        weights = _NORMAL * ranges * (above * np.exp(1 - above) + _ELSEWHERE)
    else:
        stretch = np.maximum(logs - np.log(_EASY_REACH), 0) / _STRETCH
        weights = _NORMAL * np.exp(-np.square(stretch) / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    means = np.exp((weights * logs).sum(axis=1))
    deviations = np.sqrt((weights * np.square(ranges - means[:, None])).sum(axis=1))
    return means.clip(*REACH), deviations


def level_change(before: tuple[float, float], after: tuple[float, float], distance: float) -> float:
    """The change in the log of the range of a hand at `distance` that keeps its height.

    `before` and `after` are the camera's height over the bench, and the fall of the hand's ray.
    """
    drop = before[1] * distance + after[0] - before[0]
    if not (before[1] > _STEEP_ENOUGH and after[1] > _STEEP_ENOUGH and drop > 0):
        return 0.0
    return float(np.log(drop / after[1] / distance))
