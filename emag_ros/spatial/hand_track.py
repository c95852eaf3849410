"""One hand in space over time: its range, its radius and its velocity."""

import math
from collections import deque

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.spatial.range_filter import RangeFilter
from emag_ros.spatial.ranging import Sight
from emag_ros.spatial.workspace import level_change

_TRAVEL_SECONDS = 0.12  # over which the box's jitter is averaged out of its travel
_VELOCITY_SECONDS = 0.21
_FASTEST = 2.0  # metres a second along each axis


class HandTrack:
    """Directions are kept in the optical frame, and points in the frame that is asked for."""

    def __init__(self, time: float, sight: Sight) -> None:
        self.range = RangeFilter(time)
        self.sight = sight  # the newest, which for a bridged hand is a guess
        self.is_cut = False  # by the picture's edge
        self._travel = np.zeros(3)  # radians a second
        self._over_bench: tuple[float, float] | None = None
        self._points: deque[tuple[float, Array]] = deque()
        self._points_kind: object = None

    def is_continued_by(self, time: float, sight: Sight, carried_ray: Array) -> bool:
        """False if this is another hand, as when left and right are swapped."""
        elapsed = time - self.range.time
        return 0 < elapsed < 1 and math.dist(sight.ray, carried_ray) < max(sight.angles) + elapsed

    def advance(
        self,
        time: float,
        sight: Sight,
        carried_ray: Array | None,
        over_bench: tuple[float, float] | None,
    ) -> None:
        """Move on to a frame. `carried_ray` is where a hand that stayed put would be seen now, or
        None if the hand is unseen. `over_bench` is as `level_change` takes it."""
        elapsed = time - self.range.time
        travel, change = None, 0.0
        if carried_ray is not None and elapsed > 0:
            speed = (sight.ray - carried_ray) / elapsed
            self._travel += (1 - math.exp(-elapsed / _TRAVEL_SECONDS)) * (speed - self._travel)
            travel = math.hypot(*self._travel)
        if self._over_bench and over_bench:
            change = level_change(self._over_bench, over_bench, math.exp(self.range.log_range))
        self.range.predict(time, travel, change)
        self.sight, self._over_bench = sight, over_bench

    def velocity(self, time: float, point: Array, kind: object) -> Array | None:
        """(3,) metres a second, given one more point. Points of another `kind` don't compare."""
        if kind != self._points_kind or (self._points and time <= self._points[-1][0]):
            self._points.clear()
        while len(self._points) > 2 and time - self._points[0][0] > _VELOCITY_SECONDS:
            self._points.popleft()
        self._points.append((time, point))
        self._points_kind = kind
        if len(self._points) < 3:
            return None
        # Theil's slope: the median passes over one point that slipped off the hand.
        times, points = map(np.array, zip(*self._points, strict=True))
        half = len(times) // 2
        slopes = (points[half:] - points[:-half]) / (times[half:] - times[:-half])[:, None]
        velocity: Array = np.median(slopes, axis=0).clip(-_FASTEST, _FASTEST)
        return velocity
