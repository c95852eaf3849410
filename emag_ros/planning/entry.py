"""The chance that a forecast path enters a box, in an image or in space."""

from statistics import NormalDist

import numpy as np

from emag_ros.core.arrays import Array

# A Latin hypercube: exact along each axis, and fixed, so that equal forecasts agree.
_QUANTILES = [NormalDist().inv_cdf((index + 0.5) / 256) for index in range(256)]
_DRAWS = np.random.default_rng(0).permuted(np.tile(_QUANTILES, (3, 1)), axis=1).T


def entry_chance(means: Array, covariances: Array, low: Array, high: Array) -> Array:
    """(...): for a path of means (P, D) and covariances (P, D, D), and boxes' corners (..., D).

    Each draw is a whole path, off the mean in one direction throughout, as a hand that sets off
    somewhere is. It runs straight between its points, so it can't step over a thin box.
    """
    values, axes = np.linalg.eigh(covariances)
    roots = axes * np.sqrt(np.maximum(values, 0))[:, None] @ axes.swapaxes(1, 2)
    paths = means[:, None] + _DRAWS[:, : means.shape[1]] @ roots  # (P, draws, D)
    starts, moves = paths[:-1], np.diff(paths, axis=0)
    moves[moves == 0] = 1e-12
    # Along each leg, from 0 to 1: when it is between the box's faces on each axis.
    at_low, at_high = ((corner[..., None, None, :] - starts) / moves for corner in (low, high))
    enters = np.minimum(at_low, at_high).max(axis=-1).clip(min=0)
    leaves = np.maximum(at_low, at_high).min(axis=-1).clip(max=1)
    chance: Array = (enters <= leaves).any(axis=-2).mean(axis=-1)
    return chance
