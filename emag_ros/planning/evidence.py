"""What one forecast shows of the head and the hands, in the cell's frame."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.camera import Camera
from emag_ros.core.errors import EmagError
from emag_ros.forecasting.forecast import Degradation, Forecast, Hand
from emag_ros.planning.entry import draw_paths
from emag_ros.planning.zones import Cell, Zone

_WALKING_SPEED = 1.6  # metres a second


@dataclass(frozen=True)
class Head:
    """Where a wearer's camera is, and where it looks."""

    pose: Array  # (4, 4) of the optical frame
    deviation: float  # metres
    measured: float  # when, by the governor's clock
    camera: Camera | None

    def can_reach(self, zone: Zone, reach: float, now: float) -> bool:
        """Allows for the pose's error, and for a walk since it was measured."""
        doubt = 3 * self.deviation + _WALKING_SPEED * (now - self.measured)
        return zone.distance(self.pose[:3, 3]) <= reach + doubt

    def fraction_seen(self, zone: Zone, reach: float) -> float:
        """Of the part of the zone that is within reach."""
        if self.camera is None:
            return 0.0
        points = zone.reachable_points(self.pose[:3, 3], reach)
        return float(self.camera.sees((points - self.pose[:3, 3]) @ self.pose[:3, :3]).mean())


@dataclass(frozen=True)
class HandPath:
    """A hand's place now, and its forecast."""

    side: str
    times: Array  # (P,) seconds from now
    means: Array  # (P, 3)
    covariances: Array  # (P, 3, 3)
    leaving: bool = False  # it is expected to leave the picture

    @property
    def place(self) -> Array:
        """Where it is now."""
        return self.means[0]

    @cached_property
    def draws(self) -> Array:
        """(3, P, draws) paths that it may take."""
        return draw_paths(self.means, self.covariances)


@dataclass(frozen=True)
class Evidence:
    """What is missing here is unknown, not absent."""

    head: Head | None = None
    seen: tuple[HandPath, ...] = ()
    bridged: tuple[HandPath, ...] = ()
    problem: str = ""  # why the head or a hand that was seen has no place
    pose_lost: bool = False


def read_evidence(forecast: Forecast, cell: Cell, now: float) -> Evidence:
    """A frozen picture shows the past, so neither its hands nor its tags count."""
    detail = f": {forecast.problem}" if forecast.problem else ""
    if forecast.transform_missing:
        return Evidence(problem=f"the head's pose is unknown{detail}", pose_lost=True)
    try:
        to_cell = cell.pose_of(forecast.point_frame, forecast.stamp)
    except EmagError as error:
        cause = forecast.problem or f"give tags or target_frame ({error})"
        return Evidence(problem=f"points are not in {cell.frame}: {cause}", pose_lost=True)
    head = _head(forecast, to_cell, now)
    if forecast.degraded_reason == Degradation.FROZEN:
        return Evidence(None if forecast.pose_source == "tags" else head)

    seen: list[HandPath] = []
    bridged: list[HandPath] = []
    problem = ""
    for side, hand in forecast.hands.items():
        if path := _path(side, hand, to_cell):
            (bridged if hand.unseen_for > 0 else seen).append(path)
        elif hand.unseen_for == 0:
            problem = f"the {side} hand's depth is unknown{detail}"
    return Evidence(head, tuple(seen), tuple(bridged), problem)


def _head(forecast: Forecast, to_cell: Array, now: float) -> Head | None:
    if forecast.head_pose is None:  # with a calibration, the points are in the optical frame
        return Head(to_cell, 0.0, now, forecast.camera) if forecast.camera else None
    pose = to_cell @ np.reshape(forecast.head_pose, (4, 4))
    variance = sum((forecast.head_pose_cov or ())[0:15:7])  # of x, y and z
    if not (np.isfinite(pose).all() and 0 <= variance < math.inf):
        return None
    return Head(pose, math.sqrt(variance), now - forecast.pose_age, forecast.camera)


def _path(side: str, hand: Hand, to_cell: Array) -> HandPath | None:
    points = hand.points
    if not len(points) == 1 + len(hand.waypoints) > 1:
        return None
    means = np.array([point.xyz for point in points])
    covariances = np.array([point.cov for point in points]).reshape(-1, 3, 3)
    if not math.isfinite(means.sum() + covariances.sum()):
        return None
    turn = to_cell[:3, :3]
    return HandPath(
        side,
        np.array([0.0, *(waypoint.dt for waypoint in hand.waypoints)]),
        means @ turn.T + to_cell[:3, 3],
        turn @ covariances @ turn.T,
        leaving=hand.waypoints[-1].in_view < 0.5,
    )
