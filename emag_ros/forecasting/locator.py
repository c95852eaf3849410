"""Adds rays and metres to a forecast, from a calibration, the hands' ranges and the head's pose."""

from dataclasses import replace

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.camera import Camera
from emag_ros.core.observation import Observation
from emag_ros.core.pose import HeadPose
from emag_ros.forecasting.forecast import Forecast, Hand, Numbers, Point
from emag_ros.spatial.hand_ranges import HandRanges
from emag_ros.spatial.hand_size import SizeRange
from emag_ros.spatial.hand_track import HandTrack, RangePath
from emag_ros.spatial.resection import point_covariances
from emag_ros.spatial.tags import TagMap

_OLDEST_TRACK = 0.5  # seconds since `measure`
_CENTRE_DEVIATION = 0.015  # metres between a box's centre and the hand's
_HEAD_DRIFT = 0.06  # metres a second of the head's translation, which anchoring can't take out
_UNSEEN_DRIFT = 0.2  # metres a second, of a hand that is bridged


class Locator:
    """For each frame, `measure` its observation and then `locate` its forecast.

    `hand_size` is the wearer's, in metres, or 0 for an average adult's. `tags` are those that the
    poses come from: the ones that lie flat show where the bench is.
    """

    def __init__(self, camera: Camera, hand_size: float = 0.0, tags: TagMap | None = None) -> None:
        self._camera, self._hand_size = camera, hand_size
        self._bench = tags.bench if tags else None
        self.reset()

    def reset(self) -> None:
        """Forget the ranges, and what depth has taught of the hand's size."""
        self._ranges = HandRanges(self._camera, SizeRange(self._hand_size))

    def measure(
        self,
        observation: Observation,
        depth: Array | None = None,
        pose: HeadPose | Array | None = None,
    ) -> None:
        """Read each hand's range off its size, and off a depth image aligned with the frame.

        `depth` is in metres along the optical axis, with NaN in holes, at any resolution.
        """
        self._ranges.update(observation, depth, self._bench_seen_from(_head_pose(pose)))

    def locate(self, forecast: Forecast, pose: HeadPose | Array | None = None) -> Forecast:
        """The forecast with rays, and with points for each hand that was measured.

        `pose` (4, 4) carries the points from the optical frame into another.
        """
        head = _head_pose(pose)
        left, right = (
            hand and self._locate_hand(hand, track, forecast.stamp, head)
            for hand, track in zip(
                (forecast.left, forecast.right), self._ranges.tracks, strict=True
            )
        )
        head_pose = _numbers(head.matrix) if head else None
        return replace(forecast, left=left, right=right, camera=self._camera, head_pose=head_pose)

    def _bench_seen_from(self, pose: HeadPose | None) -> Array | None:
        """The bench's plane (4,) in the optical frame, if the camera is above it."""
        if pose is None or self._bench is None:
            return None
        plane: Array = self._bench @ pose.matrix
        return plane if plane[3] > 0 else None

    def _locate_hand(
        self, hand: Hand, track: HandTrack | None, now: float, pose: HeadPose | None
    ) -> Hand:
        rays, slopes = self._camera.rays(np.array([hand.xy, *(w.anchored for w in hand.waypoints)]))
        has_ray = np.isfinite(rays[:, 0]).tolist()
        points: list[Point | None] = [None] * len(rays)
        if track and has_ray[0] and abs(now - track.range.time) <= _OLDEST_TRACK:
            ahead = np.array([0, *(waypoint.dt for waypoint in hand.waypoints)])
            path = track.path(
                now, ahead, rays, self._ranges.size, pose, self._bench_seen_from(pose)
            )
            points = [
                point if known else None
                for point, known in zip(
                    _points(hand, ahead, path, rays, slopes, pose), has_ray, strict=True
                )
            ]
            velocity = None if path.velocity is None else _numbers(path.velocity)
            hand = replace(hand, radius=path.radius, velocity=velocity, range_source=path.source)
        waypoints = tuple(
            replace(waypoint, ray=tuple(ray) if known else None, point=point)
            for waypoint, ray, known, point in zip(
                hand.waypoints, rays[1:].tolist(), has_ray[1:], points[1:], strict=True
            )
        )
        return replace(hand, point=points[0], waypoints=waypoints)


def _points(
    hand: Hand, ahead: Array, path: RangePath, rays: Array, slopes: Array, pose: HeadPose | None
) -> list[Point]:
    """A covariance adds up the doubts across the ray, along it, all round, and of the pose."""
    if pose:
        rays, slopes = rays @ pose.matrix[:3, :3].T, pose.matrix[:3, :3] @ slopes
    in_image = np.array([(0, 0, 0), *(w.anchored_cov for w in hand.waypoints)])
    sideways = path.distances[:, None, None] * slopes
    all_round = (
        _CENTRE_DEVIATION**2
        + path.cut_off**2
        + (_HEAD_DRIFT * ahead) ** 2
        + (_UNSEEN_DRIFT * hand.unseen_for) ** 2
    )
    xyz = path.distances[:, None] * rays
    covariances = (
        sideways @ in_image[:, [[0, 1], [1, 2]]] @ sideways.swapaxes(1, 2)
        + np.square(path.deviations)[:, None, None] * rays[:, :, None] * rays[:, None]
        + all_round[:, None, None] * np.eye(3)
    )
    if pose:
        covariances += point_covariances(pose.covariance, xyz)
        xyz += pose.matrix[:3, 3]
    return list(map(Point, map(_numbers, xyz), map(_numbers, covariances)))


def _head_pose(pose: HeadPose | Array | None) -> HeadPose | None:
    if pose is None or isinstance(pose, HeadPose):
        return pose
    return HeadPose(np.asarray(pose, float), np.zeros((6, 6)), "tf")


def _numbers(array: Array) -> Numbers:
    return tuple(array.ravel().tolist())
