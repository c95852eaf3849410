"""Whether and when a forecast path enters a box, in an image or in space."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from emag_ros.core.arrays import Array

# A Latin hypercube: exact along each axis, and fixed, so that equal forecasts agree.
_QUANTILES = [NormalDist().inv_cdf((index + 0.5) / 256) for index in range(256)]
_DRAWS = np.random.default_rng(0).permuted(np.tile(_QUANTILES, (3, 1)), axis=1)


class Entry(NamedTuple):
    """A hand's prospect of entering a box."""

    chance: float = 0.0
    seconds: float | None = None  # expected, if it does enter; 0 if it is inside


def draw_paths(means: Array, covariances: Array) -> Array:
    """Paths (D, P, draws) from a forecast's means (P, D) and covariances (P, D, D).

    Each draw is a whole path, off the mean in one direction throughout, as a hand that sets off
    somewhere is. It runs straight between its points, so it can't step over a thin box.
    """
    values, axes = np.linalg.eigh(covariances)
    roots = axes * np.sqrt(np.maximum(values, 0))[:, None] @ axes.swapaxes(1, 2)
    return (means[..., None] + roots @ _DRAWS[: means.shape[1]]).swapaxes(0, 1)


def entry_chance(means: Array, covariances: Array, low: Array, high: Array) -> Array:
    """(...): for a path of means (P, D) and covariances (P, D, D), and boxes' corners (..., D)."""
    chance: Array = np.isfinite(_first_inside(draw_paths(means, covariances), low, high)).mean(-1)
    return chance


def first_entry(paths: Array, times: Array, low: Array, high: Array) -> Entry:
    """For drawn paths (D, P, draws) whose points are at `times` (P,), and one box."""
    if (paths.min(axis=(1, 2)) > high).any() or (paths.max(axis=(1, 2)) < low).any():
        return Entry()
    legs = _first_inside(paths, low, high)
    entered = legs[np.isfinite(legs)]
    if not entered.size:
        return Entry()
    seconds = np.interp(entered, np.arange(len(times)), times).mean()
    return Entry(entered.size / legs.size, float(seconds))


def _first_inside(paths: Array, low: Array, high: Array) -> Array:
    """(..., draws): how many legs along each path is when it enters each box; inf for never."""
    starts, moves = paths[:, :-1], np.diff(paths, axis=1)
    moves[moves == 0] = 1e-12
    # Along each leg, from 0 to 1: when it is between the box's faces on each axis.
    at_low, at_high = ((corner[..., None, None] - starts) / moves for corner in (low, high))
    enters = np.minimum(at_low, at_high).max(axis=-3, initial=0)
    leaves = np.maximum(at_low, at_high).min(axis=-3, initial=1)
    legs = np.arange(moves.shape[1])[:, None]
    return np.where(enters <= leaves, legs + enters, np.inf).min(axis=-2)
