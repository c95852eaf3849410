"""A speed scale from the chance that a hand enters the robot's zone. In doubt, it slows or stops.

Not safety-rated.
"""

import math
from dataclasses import dataclass

import numpy as np

from emag_ros.core.errors import EmagError
from emag_ros.core.settings import Settings, setting
from emag_ros.forecasting.forecast import Forecast, Hand, Status
from emag_ros.planning.entry import entry_chance

_METRES, _SECONDS, _SHARE = (-1000.0, 1000.0), (0.01, 600.0), (0.0, 1.0)


@dataclass(frozen=True)
class GovernorSettings(Settings):
    """The zone and the rule."""

    zone_frame: str = setting("base_link", "The zone's frame; the forecast node's `target_frame`.")
    zone_min: tuple[float, ...] = setting(
        (0.2, -0.3, 0.0), "The zone's lowest x, y and z, in metres.", _METRES, live=True
    )
    zone_max: tuple[float, ...] = setting(
        (0.8, 0.3, 0.5), "Its highest x, y and z.", _METRES, live=True
    )
    hand_radius: float = setting(
        0.1, "Metres added round the zone, as a point is a hand's centre.", (0.0, 2.0), live=True
    )
    slow_at: float = setting(
        0.05, "The chance of entry at which slowing begins.", _SHARE, live=True
    )
    stop_at: float = setting(0.5, "The chance at which the scale is 0.", _SHARE, live=True)
    cautious_scale: float = setting(
        0.25, "The most while degraded, warming up, or after a hand is lost.", _SHARE, live=True
    )
    stale_after: float = setting(
        0.3, "Seconds without a forecast that stop it.", _SECONDS, live=True
    )
    lost_near: float = setting(
        0.3, "A hand lost within these metres of the zone may be in it.", (0.0, 10.0), live=True
    )
    lost_for: float = setting(3.0, "Seconds for which such a hand counts.", _SECONDS, live=True)
    recovery: float = setting(
        1.0, "The fastest rise of the scale, a second.", (0.01, 1e3), live=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.zone_min) != 3 or len(self.zone_max) != 3:
            raise EmagError("zone_min and zone_max must each be x, y, z")
        if not np.less(self.zone_min, self.zone_max).all():
            raise EmagError(f"zone_min is {self.zone_min}: it must be below zone_max on each axis")
        if self.slow_at >= self.stop_at:
            raise EmagError(f"slow_at is {self.slow_at}: it must be below stop_at")


@dataclass(frozen=True, order=True)
class Limit:
    """A speed scale, from 0 (stop) to 1 (full speed), and why."""

    scale: float
    reason: str


class Governor:
    """Give it each forecast, and ask for the `limit` as often as the robot needs it.

    `now` is any steady clock's seconds.
    """

    def __init__(self, settings: GovernorSettings) -> None:
        self.settings = settings
        self._newest: tuple[float, Limit] = (-math.inf, Limit(0.0, ""))
        self._near: dict[str, tuple[float, Limit]] = {}  # when each hand was last near the zone
        self._given: tuple[float, float] | None = None  # when, and which scale

    def update(self, forecast: Forecast, now: float) -> None:
        """Take the newest forecast."""
        settings, limits = self.settings, [Limit(1.0, "clear")]
        if forecast.transform_missing:
            limits.append(Limit(0.0, "the head's pose is unknown"))
        elif forecast.point_frame != settings.zone_frame:
            limits.append(Limit(0.0, f"points are not in {settings.zone_frame}"))
        if forecast.status in (Status.DEGRADED, Status.WARMING_UP):
            limits.append(Limit(settings.cautious_scale, f"forecasts are {forecast.status.value}"))
        for side, hand in forecast.hands.items():
            limit, near = self._judge(side, hand)
            limits.append(limit)
            self._near.pop(side, None)
            if near:
                scale = min(limit.scale, settings.cautious_scale)
                self._near[side] = now, Limit(scale, f"the {side} hand was lost near the zone")
        limits += [
            limit
            for side, (then, limit) in self._near.items()
            if side not in forecast.hands and now - then <= settings.lost_for
        ]
        self._newest = now, min(limits, key=lambda limit: limit.scale)

    def limit(self, now: float) -> Limit:
        """It falls at once, and rises no faster than `recovery`."""
        arrived, limit = self._newest
        if now - arrived > self.settings.stale_after:
            limit = Limit(0.0, "forecasts are stale")
        then, last_scale = self._given or (now, 0.0)
        ceiling = last_scale + self.settings.recovery * (now - then)
        limit = min(limit, Limit(ceiling, "recovering"), key=lambda option: option.scale)
        self._given = now, limit.scale
        return limit

    def _judge(self, side: str, hand: Hand) -> tuple[Limit, bool]:
        """The limit that a hand sets, and whether it is, or may be, near the zone."""
        settings = self.settings
        points = hand.points
        means = np.array([point.xyz for point in points])
        covariances = np.array([point.cov for point in points]).reshape(-1, 3, 3)
        complete = len(points) == 1 + len(hand.waypoints) > 1
        if not (complete and np.isfinite(means).all() and np.isfinite(covariances).all()):
            return Limit(0.0, f"the {side} hand's depth is unknown"), True
        low = np.subtract(settings.zone_min, settings.hand_radius)
        high = np.add(settings.zone_max, settings.hand_radius)
        chance = float(entry_chance(means, covariances, low, high))
        scale = float(np.interp(chance, (settings.slow_at, settings.stop_at), (1, 0)))
        distance = np.linalg.norm(means[0] - np.clip(means[0], low, high))
        near = scale < 1 or bool(distance <= settings.lost_near)
        return Limit(scale, f"the {side} hand may enter the zone"), near
