"""The classical baselines, behind the interface of a model file."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.task import HORIZONS, PAPER_LAGS, STEP
from emag_ros.forecasting.features import CENTRE, EGO, PRESENT, hand_boxes, is_seen

_AHEAD = np.array(HORIZONS)[:, None] / STEP  # (F, 1)
_STILL_IN_VIEW = (0.98, 0.97, 0.964, 0.958)  # how often a hand is, in the training footage


class Baseline(ABC):
    """A rule on eight hand positions a quarter second apart. Its covariance is a fixed circle."""

    device = "cpu"
    description: Mapping[str, Any] = {"lags": PAPER_LAGS, "horizons": HORIZONS}

    deviations: tuple[float, ...]  # view units; their 90% circles hold 90% on validation footage
    head_keeps_moving = False

    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        """Return offsets, covariances, in-view probabilities and corners, as a model file does."""
        steps = inputs["steps"].astype(np.float64)
        hands = hand_boxes(steps)
        present = hands[..., PRESENT, None]
        positions = hands[..., CENTRE] / np.maximum(present, 1e-6)
        offsets = self.offsets(positions, is_seen(hands)[..., None])
        circles = np.square(self.deviations)[:, None, None] * [1, 0, 1]
        corners = steps[:, 1, EGO].reshape(-1, 1, 4, 2) * _AHEAD[..., None]
        return [
            offsets,
            np.broadcast_to(circles, (*offsets.shape[:3], 2, 3)),
            np.broadcast_to(_STILL_IN_VIEW, offsets.shape[:3]),
            corners * self.head_keeps_moving,
        ]

    @abstractmethod
    def offsets(self, positions: Array, known: Array) -> Array:
        """Forecast offsets (B, 2, F, 2) from `positions` (B, 8, 2, 2), newest first.

        Those that are `known` (B, 8, 2, 1) were detected, and not bridged by the tracker.
        """


class Hold(Baseline):
    """The hand stays where it is, and so does the head."""

    deviations = (0.047, 0.068, 0.078, 0.089)

    def offsets(self, positions: Array, known: Array) -> Array:
        """Return no offset at all."""
        return np.zeros((len(positions), 2, len(HORIZONS), 2))


class Mean(Baseline):
    """The hand goes to its mean position in the training footage."""

    description: Mapping[str, Any] = {**Baseline.description, "places_unseen_hands": True}
    deviations = (0.141, 0.141, 0.142, 0.143)
    positions = ((-0.08, 0.29), (0.24, 0.25))  # left, right

    def offsets(self, positions: Array, known: Array) -> Array:
        """Return the way to the mean position."""
        return np.repeat((self.positions - positions[:, 0])[:, :, None], len(HORIZONS), axis=2)


class ConstantVelocity(Baseline):
    """Hand and head go on as they did over the last quarter second."""

    deviations = (0.064, 0.118, 0.163, 0.205)
    head_keeps_moving = True

    def offsets(self, positions: Array, known: Array) -> Array:
        """Repeat the last step, if the hand was detected at both its ends."""
        step = (positions[:, 0] - positions[:, 1]) * known[:, 0] * known[:, 1]
        offsets: Array = step[:, :, None] * _AHEAD
        return offsets


class Kalman(Baseline):
    """SORT's filter (Bewley et al., 2016), rolled forward.

    Its states for a box's scale and aspect don't touch those for the centre, so they are left out.
    """

    deviations = (0.062, 0.092, 0.115, 0.133)
    head_keeps_moving = True

    # Over position and velocity along one axis, in units of the measurement's variance.
    _TRANSITION = np.array([[1.0, 1.0], [0.0, 1.0]])
    _PROCESS_NOISE = np.diag([1.0, 0.01])
    _FIRST_COVARIANCE = np.diag([10.0, 10_000.0])

    def offsets(self, positions: Array, known: Array) -> Array:
        """Filter from each hand's first known position, coasting where it is unknown."""
        state = np.zeros((len(positions), 2, 2, 2))  # hand, position and velocity, axis
        covariance = np.zeros((len(positions), 2, 2, 2))
        started = np.zeros((len(positions), 2, 1, 1), bool)
        for step in reversed(range(positions.shape[1])):
            measured, seen = positions[:, step, :, None], known[:, step, :, None]
            state = self._TRANSITION @ state
            covariance = self._TRANSITION @ covariance @ self._TRANSITION.T + self._PROCESS_NOISE
            gain = seen * covariance[..., :1] / (covariance[..., :1, :1] + 1)
            state = np.where(
                started, state + gain * (measured - state[:, :, :1]), measured * [[1], [0]]
            )
            covariance = covariance - gain * covariance[:, :, :1]
            covariance = np.where(started, covariance, self._FIRST_COVARIANCE)
            started = started | seen
        offsets: Array = state[:, :, :1] + state[:, :, 1:] * _AHEAD - positions[:, 0, :, None]
        return offsets


BASELINES: dict[str, type[Baseline]] = {
    "hold": Hold,
    "mean": Mean,
    "cvm": ConstantVelocity,
    "kf": Kalman,
}
