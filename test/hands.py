"""Forecasts with 3D points, placed about the speed governor's default zone."""

import numpy as np

from emag_ros.forecasting.forecast import Forecast, Hand, Point, Status, Waypoint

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
