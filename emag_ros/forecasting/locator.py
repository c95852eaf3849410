"""Adds rays and metres to a forecast, from a calibration, depth images and the head's pose."""

from dataclasses import replace

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.camera import Camera
from emag_ros.core.observation import Observation
from emag_ros.core.pose import HeadPose
from emag_ros.core.task import SIDES
from emag_ros.forecasting.forecast import Forecast, Hand, Point
from emag_ros.spatial.depth import DepthRange, RangeTrack
from emag_ros.spatial.ranging import RangeSource, Sight

_CENTRE_DEVIATION = 0.015  # metres between a box's centre and the hand's
_HEAD_DRIFT = 0.04  # metres a second of the head's translation, which anchoring can't take out
_UNSEEN_DRIFT = 0.2  # metres a second, of a hand that is bridged


class Locator:
    """For each frame, `measure` its observation and then `locate` its forecast."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._source: RangeSource = DepthRange()
        self.reset()

    def reset(self) -> None:
        """Forget the depth readings."""
        self._ranges = {side: RangeTrack() for side in SIDES}

    def measure(
        self, observation: Observation, depth: Array | None = None, pose: HeadPose | None = None
    ) -> None:
        """Read the hands that were seen off a depth image aligned with the observation's.

        `depth` is in metres along the optical axis, with NaN in holes, at any resolution.
        """
        sight = Sight(observation, self._camera, depth, pose)
        for side, hand in zip(SIDES, observation.hands, strict=True):
            if hand and hand.unseen_for == 0 and (reading := self._source.read(hand, sight)):
                self._ranges[side].add(observation.time, reading.distance)

    def locate(self, forecast: Forecast, pose: HeadPose | Array | None = None) -> Forecast:
        """The forecast with rays, and with points for each hand whose depth is known.

        `pose` (4, 4) carries the points from the optical frame into another.
        """
        pose = pose.matrix if isinstance(pose, HeadPose) else pose
        located = {}
        for side in SIDES:
            if hand := forecast.hands.get(side):
                located[side] = self._locate_hand(hand, self._ranges[side], forecast.stamp, pose)
            else:
                self._ranges[side] = RangeTrack()  # it may come back anywhere
        return replace(forecast, left=located.get("left"), right=located.get("right"))

    def _locate_hand(self, hand: Hand, track: RangeTrack, now: float, pose: Array | None) -> Hand:
        ahead = np.array([0, *(waypoint.dt for waypoint in hand.waypoints)])
        rays, slopes = self._camera.rays(np.array([hand.xy, *(w.anchored for w in hand.waypoints)]))
        has_ray = np.isfinite(rays[:, 0])
        points: list[Point | None] = [None] * len(ahead)
        if (extrapolated := track.extrapolate(now, ahead)) is not None:
            distance, deviation = (values[:, None, None] for values in extrapolated)
            in_image = np.array([(0, 0, 0), *(w.anchored_cov for w in hand.waypoints)])
            sideways = distance * slopes
            blur = (
                _CENTRE_DEVIATION**2
                + (_HEAD_DRIFT * ahead) ** 2
                + (_UNSEEN_DRIFT * hand.unseen_for) ** 2
            )
            covariance = (
                sideways @ in_image[:, [[0, 1], [1, 2]]] @ sideways.swapaxes(1, 2)
                + deviation**2 * rays[:, :, None] * rays[:, None]
                + blur[:, None, None] * np.eye(3)
            )
            xyz = rays * distance[:, 0]
            if pose is not None:
                turn = pose[:3, :3]
                xyz, covariance = xyz @ turn.T + pose[:3, 3], turn @ covariance @ turn.T
            for index in np.flatnonzero(has_ray):
                points[index] = Point(
                    tuple(xyz[index].tolist()), tuple(covariance[index].ravel().tolist())
                )
        waypoints = tuple(
            replace(waypoint, ray=tuple(ray.tolist()) if known else None, point=point)
            for waypoint, ray, known, point in zip(
                hand.waypoints, rays[1:], has_ray[1:], points[1:], strict=True
            )
        )
        source = "depth" if points[0] else None
        return replace(hand, point=points[0], waypoints=waypoints, range_source=source)
