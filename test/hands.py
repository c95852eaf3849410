"""Forecasts with 3D points, placed about a robot's zone."""

from dataclasses import replace

import numpy as np

from emag_ros.core.camera import Camera
from emag_ros.forecasting.forecast import Forecast, Hand, Point, Status, Waypoint

ZONE = {"zone_min": (0.2, -0.3, 0.0), "zone_max": (0.8, 0.3, 0.5)}
FAR, NEAR, INSIDE = (0.5, -1.2, 0.2), (0.5, -0.6, 0.2), (0.5, 0.0, 0.2)


def forecast_of(start, end=None, *, points=True):
    """A right hand that goes from `start` to `end` in a second; no hand for None."""

    def point(dt):
        xyz = np.add(start, dt * np.subtract(end or start, start))
        covariance = np.eye(3) * (0.01 + 0.04 * dt) ** 2
        return Point(tuple(xyz.tolist()), tuple(covariance.ravel().tolist())) if points else None

    hand, pixel, cov = None, (9.0, 9.0), (4.0, 0.0, 4.0)
    if start:
        path = [
            Waypoint(dt, pixel, cov, pixel, cov, 1.0, None, point(dt))
            for dt in (0.25, 0.5, 0.75, 1.0)
        ]
        hand = Hand(None, 0.9, pixel, 0.0, tuple(path), point(0))
    status = Status.OK if hand else Status.NO_HANDS
    return Forecast(0, 0.0, (320, 240), status, None, (), None, hand, (), "base_link")


def head_at(place=(0.5, -1.1, 0.9), facing=INSIDE):
    """The pose of a level camera. By default it has the zone in view and within reach."""
    forward = np.subtract(facing, place) / np.linalg.norm(np.subtract(facing, place))
    right = np.cross(forward, (0, 0, 1)) / np.linalg.norm(forward[:2])
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(forward, right), forward, place])
    return tuple(pose.ravel().tolist())


CAMERA = Camera.from_fov(90, (320, 240))
FACING, TURNED_AWAY, FAR_OFF = head_at(), head_at(facing=(3, -2, 0)), head_at((0.5, -2.5, 0.9))


def seen(left=None, right=None, head=FACING, **changes):
    """A wearer's forecast. Each hand is a place, or a pair of places a second apart."""
    left, right = (
        forecast_of(*hand if hand and len(hand) == 2 else [hand]).right for hand in (left, right)
    )
    fields = {"left": left, "right": right, "camera": CAMERA, "head_pose": head}
    status = Status.OK if left or right else Status.NO_HANDS
    return replace(forecast_of(None), **{"status": status, **fields, **changes})
