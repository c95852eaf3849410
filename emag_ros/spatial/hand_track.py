"""One hand in space over time: its range, its radius and its velocity."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from emag_ros.core.arrays import Array, median
from emag_ros.core.pose import HeadPose
from emag_ros.spatial.depth import DepthRange
from emag_ros.spatial.hand_size import SizeRange
from emag_ros.spatial.range_filter import RangeFilter
from emag_ros.spatial.ranging import Sight
from emag_ros.spatial.workspace import level_change, likely_ranges

_TRAVEL_SECONDS = 0.12  # over which the box's jitter is averaged out of its travel
_VELOCITY_SECONDS = 0.21
_FASTEST = 2.0  # metres a second along each axis
_MOMENTUM_SECONDS = 0.2  # a hand's present speed says little about it after that
_DRIFT = 0.13  # metres along the ray after one second: a reach that hasn't begun


@dataclass(frozen=True)
class RangePath:
    """How far away a hand is, and will be. All are metres."""

    distances: Array  # (N,)
    deviations: Array  # (N,)
    source: str
    radius: float
    cut_off: float  # how far the picture's edge may have moved the box's centre
    velocity: Array | None  # (3,) a second; None until there are three frames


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

    def path(
        self,
        now: float,
        ahead: Array,
        rays: Array,
        size: SizeRange,
        pose: HeadPose | None,
        bench: Array | None,
    ) -> RangePath:
        """The ranges along optical `rays` (N, 3), `ahead` (N,) seconds from now; the first is now.

        Call it once a frame. `bench` is its plane (4,) in the optical frame, if that is known.
        """
        source = DepthRange.name if self.range.is_from_depth else size.name
        log_range, variance = self.range.estimate(size.deviation)
        (distance,), _ = likely_ranges(np.array([log_range]), np.array([variance]), rays[:1], bench)
        matrix = pose.matrix if pose else np.eye(4)
        ray = matrix[:3, :3] @ rays[0]
        velocity = self._velocity(now, matrix[:3, 3] + distance * ray, (source, pose is None))

        elapsed = ahead + max(now - self.range.time, 0)
        speed = 0.0 if velocity is None else velocity @ ray
        travel = speed / distance * _MOMENTUM_SECONDS * (1 - np.exp(-elapsed / _MOMENTUM_SECONDS))
        variances = variance + (_DRIFT / distance) ** 2 * elapsed**1.5 + travel**2
        distances, deviations = likely_ranges(log_range + travel, variances, rays, bench)
        narrower, wider = sorted(float(distance) * angle / 2 for angle in self.sight.angles)
        radius = max(wider, size.size / 2)
        cut_off = radius - narrower if self.is_cut else 0.0
        return RangePath(distances, deviations, source, radius, cut_off, velocity)

    def _velocity(self, time: float, point: Array, kind: object) -> Array | None:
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
        velocity: Array = median(slopes).clip(-_FASTEST, _FASTEST)
        return velocity
