"""Draws a recording's frames a second late, when it is known where the hands really went."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from emag_ros.core import homographies
from emag_ros.core.arrays import Array
from emag_ros.core.frame import Frame
from emag_ros.core.observation import Observation
from emag_ros.core.task import HORIZONS
from emag_ros.forecasting.forecast import Forecast
from emag_ros.outputs.overlay import Overlay
from emag_ros.planning.limit import Limit

_MOST_BYTES = 2**30  # of frames held back; a second of 4K at 30 Hz fits


class Moment(NamedTuple):
    """A frame, and all that was made of it."""

    frame: Frame
    observation: Observation
    forecast: Forecast
    limit: Limit | None = None


class Hindsight:
    """Calls `write` with each moment and its picture, in order, and with the last on leaving."""

    def __init__(self, write: Callable[[Moment, Array], None]) -> None:
        self._write, self._overlay = write, Overlay()
        self._waiting: deque[Moment] = deque()

    def __enter__(self) -> "Hindsight":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind in (None, KeyboardInterrupt):
            self._flush()

    def add(self, moment: Moment) -> None:
        """Take the next frame."""
        if moment.observation.interval == 0:  # it begins another history
            self._flush()
        waiting = self._waiting
        waiting.append(moment)
        while waiting and (
            moment.observation.time - waiting[0].observation.time >= HORIZONS[-1] - 1e-3
            or len(waiting) * moment.frame.image.nbytes > _MOST_BYTES
        ):
            self._draw_oldest()

    def _flush(self) -> None:
        while self._waiting:
            self._draw_oldest()

    def _draw_oldest(self) -> None:
        moment = self._waiting.popleft()
        outcomes = {side: [hand.xy] for side, hand in moment.forecast.hands.items()}
        back = np.eye(3)  # from a later frame into this one, as the anchored forecast is
        for _, observation, forecast, _ in self._waiting:
            if observation.repeated:
                continue
            if observation.homography is None:
                break
            back = back @ np.linalg.inv(observation.homography)
            for side, hand in forecast.hands.items():
                if side in outcomes and hand.box:
                    outcomes[side].append(tuple(homographies.apply(back, np.array([hand.xy]))[0]))
        paths = {side: np.array(points) for side, points in outcomes.items()}
        self._write(moment, self._overlay.draw(moment.frame.image, *moment[1:], outcomes=paths))
