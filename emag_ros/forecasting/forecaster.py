"""Turns a stream of Observations into Forecasts."""

from dataclasses import replace

import numpy as np

from emag_ros.core import homographies
from emag_ros.core.arrays import Array
from emag_ros.core.boxes import centres
from emag_ros.core.clock import LONGEST_GAP
from emag_ros.core.models import Model
from emag_ros.core.observation import Observation
from emag_ros.core.view import View
from emag_ros.forecasting.forecast import (
    Degradation,
    Forecast,
    Hand,
    HeadMotion,
    HeldObject,
    Numbers,
    Status,
    Waypoint,
)
from emag_ros.forecasting.prediction import LiveModel, Prediction

WARM_UP_SECONDS = 0.5

_BLACK = np.zeros((32, 32, 3), np.uint8)
_BLANK = Observation(0, 0, View(32, 32), (None, None), (), None, None, _BLACK, picture=_BLACK)


class Forecaster:
    """Keeps the history, and runs a forecast model on every frame."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._live = LiveModel(model)
        self.description = self._live.description
        self._last: tuple[View, Forecast] | None = None  # of the last frame that was no repeat
        self.update(_BLANK)  # a device's first run is slow, so it is done now
        self.reset()

    def reset(self) -> None:
        """Forget the past."""
        self._last = None

    def update(self, observation: Observation, frame: int = 0) -> Forecast:
        """The forecast after one more observation, numbered `frame`."""
        measured = None if observation.homography is None else _numbers(observation.homography)
        if not self.is_continued_by(observation):
            self._live.reset()
        elif observation.repeated and self._last:
            return replace(
                self._last[1],
                frame=frame,
                stamp=observation.time,
                homography=measured,
                status=self._status(observation),
                degraded_reason=_degradation(observation),
            )

        view, prediction = observation.view, self._live.update(observation)
        head = homographies.in_coordinates(prediction.head_motion[0], view.to_pixels, view.to_units)
        forecast = Forecast(
            frame=frame,
            stamp=observation.time,
            size=(view.width, view.height),
            status=self._status(observation),
            homography=measured,
            objects=tuple(HeldObject(_numbers(o.box), o.score) for o in observation.objects),
            left=self._hand(observation, prediction, 0),
            right=self._hand(observation, prediction, 1),
            head_motion=tuple(map(HeadMotion, self.description.horizons, map(_numbers, head))),
            degraded_reason=_degradation(observation),
        )
        self._last = view, forecast
        return forecast

    def is_continued_by(self, observation: Observation) -> bool:
        """Whether an observation follows on from the history, and does not begin another.

        Perception begins one with a zero interval, but over a network that message can be lost.
        """
        if self._last is None or observation.interval == 0:
            return False
        view, last = self._last
        follows = 0 < observation.time - last.stamp <= max(LONGEST_GAP, observation.interval)
        return follows and view == observation.view

    def _status(self, observation: Observation) -> Status:
        # Before NO_HANDS: a camera that can't see must not report an empty bench.
        if _degradation(observation):
            return Status.DEGRADED
        if not any(observation.hands):
            return Status.NO_HANDS
        return Status.WARMING_UP if self._live.history.seconds < WARM_UP_SECONDS else Status.OK

    def _hand(self, observation: Observation, prediction: Prediction, side: int) -> Hand | None:
        hand = observation.hands[side]
        if hand is None:
            return None
        linear, shift = observation.view.to_pixels[:2, :2], observation.view.to_pixels[:2, 2]

        def points(in_units: Array) -> list[Numbers]:
            return list(map(tuple, (in_units[0, side] @ linear.T + shift).tolist()))

        def covariances(in_units: Array) -> list[Numbers]:
            matrices = (linear @ in_units[0, side] @ linear.T).tolist()
            return [(xx, xy, yy) for (xx, xy), (_, yy) in matrices]

        waypoints = map(
            Waypoint,
            self.description.horizons,
            points(prediction.positions),
            covariances(prediction.covariances),
            points(prediction.anchored),
            covariances(prediction.anchored_covariances),
            _numbers(prediction.in_view[0, side]),
        )
        return Hand(
            box=None if hand.unseen_for > 0 else _numbers(hand.box),
            score=hand.score,
            xy=_numbers(centres(hand.box)),
            unseen_for=hand.unseen_for,
            waypoints=tuple(waypoints),
        )


def _degradation(observation: Observation) -> str:
    if observation.blind:
        return Degradation.BLIND
    if observation.frozen:
        return Degradation.FROZEN
    unmeasured = observation.homography is None and observation.interval > 0
    return Degradation.MOTION_UNKNOWN if unmeasured else ""


def _numbers(array: Array) -> Numbers:
    return tuple(array.ravel().tolist())
