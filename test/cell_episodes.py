"""The governor in the rendered cell, with faults. A model of the sensing stands in for pixels."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from emag_ros.core.camera import Camera
from emag_ros.core.task import HORIZONS, SIDES
from emag_ros.forecasting.forecast import Forecast, Hand, Point, Status, Waypoint
from emag_ros.planning.governor import Governor, GovernorSettings
from emag_ros.sample import Cell, Episode

RATE, SECONDS = 15, 12
TIMES = np.arange(RATE * SECONDS) / RATE
AHEAD = np.array([0, *HORIZONS])
# A second zone, in a third of the scenes: wholly in view, at the right hand's workplace.
FIXTURE = ((0.12, 0.16, 0.0), (0.28, 0.3, 0.12))
FAULTS = ("misses", "swaps", "lost frames", "lost tags", "restarts")


@dataclass
class Truth:
    heads: np.ndarray  # (T, 4, 4)
    hands: np.ndarray  # (T, 2, 3)
    camera: Camera
    zone: tuple

    @classmethod
    def of_scene(cls, seed, looks_away=True):
        rng = np.random.default_rng([seed, 0])
        reaches = [Episode(rng.uniform(3, 7), rng.uniform(0.2, 2.5), rng.uniform(0.5, 1.3))]
        looks = [Episode(rng.uniform(2, 9), rng.uniform(0.3, 5), rng.uniform(0.3, 0.7))]
        cell = Cell(seed, (320, 240), reaches, looks * (looks_away and rng.random() < 0.7))
        return cls(
            np.array([cell.camera_pose(t) for t in TIMES]),
            np.array([cell.hand_points(t) for t in TIMES]),
            Camera(cell.camera_matrix, np.zeros(5), size=cell.size),
            FIXTURE if seed % 3 == 0 else Cell.ZONE,
        )

    def within(self, metres):
        """(T,): whether a hand's centre is that near the zone, on each axis."""
        low, high = np.array(self.zone) + np.array([[-metres], [metres]])
        return ((self.hands >= low) & (self.hands <= high)).all(axis=2).any(axis=1)


@dataclass
class Tally:
    """Counts of frames."""

    in_zone: int = 0
    moving: int = 0  # of those, with a scale above 0
    above_cautious: int = 0
    full_speed: int = 0
    idle: int = 0  # no hand touches the zone within a second, before or after
    slowed: Counter = field(default_factory=Counter)  # of those, by reason
    stopped: int = 0

    def add(self, truth, limits):
        scales, inside = np.array([limit.scale for limit in limits]), truth.within(0)
        idle = np.convolve(truth.within(0.1), np.ones(2 * RATE + 1), "same") == 0
        idle &= TIMES >= 2  # it starts cautious
        self.in_zone += inside.sum()
        self.moving += (scales[inside] > 0).sum()
        self.above_cautious += (scales[inside] > 0.25).sum()
        self.full_speed += (scales[inside] == 1).sum()
        self.idle += idle.sum()
        self.stopped += (scales[idle] == 0).sum()
        self.slowed.update(limits[i].reason for i in np.flatnonzero(idle & (scales < 1)))

    def __str__(self):
        def part(count, whole):
            return f"{count / whole:7.2%}"

        return "\n".join(
            [
                f"of {self.in_zone} frames with a hand in the zone",
                f"{part(self.full_speed, self.in_zone)} at full speed",
                f"{part(self.above_cautious, self.in_zone)} above the cautious scale",
                f"{part(self.moving, self.in_zone)} above 0",
                f"of {self.idle} frames with no hand near",
                f"{part(self.stopped, self.idle)} stopped",
                f"{part(self.slowed.total(), self.idle)} slowed or stopped",
                *(f"  {part(n, self.idle)} {why}" for why, n in self.slowed.most_common()),
            ]
        )


def spells(rng, mean_count, longest):
    """(T,): true in spells that last from one frame up to `longest` seconds."""
    during = np.zeros(len(TIMES), bool)
    for _ in range(rng.poisson(mean_count)):
        start = rng.integers(len(TIMES))
        during[start : start + round((longest * RATE) ** rng.random())] = True
    return during


def run_episode(truth, seed, faults=FAULTS):
    """The limit at each of TIMES, just before that frame's forecast comes."""
    rng = np.random.default_rng([seed, 1])
    missed = np.column_stack([spells(rng, 2, 2) | (rng.random(len(TIMES)) < 0.03) for _ in SIDES])
    missed[:, 0] |= rng.random() < 0.25  # the left hand hangs out of view
    missed &= "misses" in faults
    swapped = spells(rng, 2, 0.3) & ("swaps" in faults)
    lost = (spells(rng, 0.7, 1) | (rng.random(len(TIMES)) < 0.03)) & ("lost frames" in faults)
    untagged = spells(rng, 0.7, 2) & ("lost tags" in faults)
    restarts = np.zeros(len(TIMES), int)
    restarts[rng.integers(len(TIMES))] = rng.integers(6) * ("restarts" in faults)

    settings = GovernorSettings(zone_min=truth.zone[0], zone_max=truth.zone[1])
    governor, sensing, limits = Governor(settings), Sensing(truth, rng), []
    for index, now in enumerate(TIMES):
        limits.append(governor.limit(now))
        if restarts[index] == 1:  # the camera's nodes, or `reset`
            sensing.reset(now)
        elif restarts[index] in (2, 3):  # the governor, with its memory or without
            snapshot, governor = governor.snapshot(), Governor(settings)
            governor.restore(snapshot if restarts[index] == 2 else [])
        if not lost[index]:
            forecast = sensing.forecast(index, missed[index], untagged[index])
            if swapped[index]:
                forecast = replace(forecast, left=forecast.right, right=forecast.left)
            governor.update(forecast, now)
    return limits


class Sensing:
    """Ranges are 6% off for a wearer and 3% more by the frame. Forecasts fade the present speed."""

    def __init__(self, truth, rng):
        self._truth, self._rng = truth, rng
        self._range_error = rng.normal(1, 0.06)
        self.reset(0.0)

    def reset(self, now):
        self._began, self._pose_measured, self._last = now, -np.inf, {}

    def forecast(self, index, missed, untagged):
        truth, now = self._truth, TIMES[index]
        if not untagged:
            self._pose_measured = now
        pose, age = truth.heads[index].copy(), now - self._pose_measured
        seen = (truth.hands[index] - pose[:3, 3]) @ pose[:3, :3]
        pose_deviation = 0.005 + 0.05 * min(age, 1)
        pose[:3, 3] += self._rng.normal(0, pose_deviation, 3)
        visible, pixels = truth.camera.sees(seen) & ~missed, truth.camera.project(seen)
        hands = {
            side: self._hand(side, seen[i], pixels[i], pose, pose_deviation, now)
            for i, side in enumerate(SIDES)
            if visible[i]
        }
        status = Status.WARMING_UP if now - self._began < 0.5 else Status.OK
        forecast = Forecast(
            *(index, now, truth.camera.size, status if hands else Status.NO_HANDS, None, ()),
            *(hands.get("left"), hands.get("right"), (), Cell.FRAME),
            camera=truth.camera,
        )
        if age > 0.7:
            hidden = {side: replace(hand, point=None, waypoints=()) for side, hand in hands.items()}
            return replace(forecast, transform_missing=True, **hidden)
        return replace(
            forecast,
            head_pose=tuple(pose.ravel()),
            head_pose_cov=tuple(np.eye(6).ravel() * pose_deviation**2),
            pose_source="tags",
            pose_age=age,
        )

    def _hand(self, side, seen, pixel, pose, pose_deviation, now):
        offset = pose[:3, :3] @ seen * (self._range_error + self._rng.normal(0, 0.03))
        place = pose[:3, 3] + offset + self._rng.normal(0, 0.005, 3)
        then, before, velocity = self._last.get(side, (-np.inf, place, 0))
        gap = now - then
        velocity = 0.6 * velocity + 0.4 * (place - before) / gap if gap < 0.3 else np.zeros(3)
        self._last[side] = now, place, velocity
        means = place + 0.3 * (1 - np.exp(-AHEAD[:, None] / 0.3)) * velocity
        spread = 0.015**2 + pose_deviation**2 + 0.09**2 * AHEAD**1.5
        covariances = spread[:, None, None] * np.eye(3) + 0.07**2 * np.outer(offset, offset)
        points = map(Point, means.tolist(), covariances.reshape(-1, 9).tolist())
        point, xy, cov = next(points), tuple(pixel), (1.0, 0.0, 1.0)
        in_view = float(self._truth.camera.sees((means[-1:] - pose[:3, 3]) @ pose[:3, :3])[0])
        path = [
            Waypoint(dt, xy, cov, xy, cov, in_view, None, later)
            for dt, later in zip(HORIZONS, points, strict=True)
        ]
        return Hand(None, 0.9, xy, 0.0, tuple(path), point)
