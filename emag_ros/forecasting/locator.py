"""Adds rays and metres to a forecast, from a calibration, the hands' ranges and the head's pose."""

from dataclasses import replace

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.camera import Camera
from emag_ros.core.observation import Observation
from emag_ros.core.pose import HeadPose
from emag_ros.forecasting.forecast import Forecast, Hand, Numbers, Point
from emag_ros.spatial.depth import DepthRange
from emag_ros.spatial.hand_ranges import HandRanges
from emag_ros.spatial.hand_size import SizeRange
from emag_ros.spatial.hand_track import HandTrack
from emag_ros.spatial.resection import point_covariances
from emag_ros.spatial.tags import TagMap
from emag_ros.spatial.workspace import likely_ranges

_OLDEST_TRACK = 0.5  # seconds since `measure`
_CENTRE_DEVIATION = 0.015  # metres between a box's centre and the hand's
_HEAD_DRIFT = 0.06  # metres a second of the head's translation, which anchoring can't take out
_UNSEEN_DRIFT = 0.2  # metres a second, of a hand that is bridged
_RANGE_DRIFT = 0.13  # metres after one second: a reach that hasn't begun
_MOMENTUM_SECONDS = 0.2  # a hand's present speed says little about it after that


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
            hand, means, covariances = self._path(hand, track, now, pose, rays, slopes)
            points = [
                Point(tuple(xyz), tuple(cov)) if known else None
                for xyz, cov, known in zip(
                    means.tolist(), covariances.reshape(-1, 9).tolist(), has_ray, strict=True
                )
            ]
        waypoints = tuple(
            replace(waypoint, ray=tuple(ray) if known else None, point=point)
            for waypoint, ray, known, point in zip(
                hand.waypoints, rays[1:].tolist(), has_ray[1:], points[1:], strict=True
            )
        )
        return replace(hand, point=points[0], waypoints=waypoints)

    def _path(
        self,
        hand: Hand,
        track: HandTrack,
        now: float,
        pose: HeadPose | None,
        rays: Array,
        slopes: Array,
    ) -> tuple[Hand, Array, Array]:
        """The hand with its radius and velocity, and its means (N, 3) and covariances (N, 3, 3)."""
        ahead = np.array([0, *(waypoint.dt for waypoint in hand.waypoints)])
        plane = self._bench_seen_from(pose)
        falls = None if plane is None else -rays @ plane[:3]
        origin = np.zeros(3)
        if pose:
            turn, origin = pose.matrix[:3, :3], pose.matrix[:3, 3]
            rays, slopes = rays @ turn.T, turn @ slopes

        def along_rays(chosen: slice, log_ranges: Array, variances: Array) -> tuple[Array, Array]:
            bench = None if plane is None or falls is None else (plane[3], falls[chosen])
            return likely_ranges(log_ranges, variances, bench)

        size = self._ranges.size
        source = DepthRange.name if track.range.is_from_depth else size.name
        log_range, variance = track.range.estimate(size.deviation)
        (distance,), _ = along_rays(slice(1), np.array([log_range]), np.array([variance]))
        velocity = track.velocity(now, origin + distance * rays[0], (source, pose is None))
        elapsed = ahead + max(now - track.range.time, 0)
        speed = 0.0 if velocity is None else velocity @ rays[0]
        travel = speed / distance * _MOMENTUM_SECONDS * (1 - np.exp(-elapsed / _MOMENTUM_SECONDS))
        drift = (_RANGE_DRIFT / distance) ** 2 * elapsed**1.5
        distances, deviations = along_rays(
            slice(None), log_range + travel, variance + drift + travel**2
        )

        in_image = np.array([(0, 0, 0), *(w.anchored_cov for w in hand.waypoints)])
        sideways = distances[:, None, None] * slopes
        radius = max(distance * max(track.sight.angles), size.size) / 2
        hidden = radius - distance * min(track.sight.angles) / 2 if track.is_cut else 0.0
        blur = (
            _CENTRE_DEVIATION**2
            + hidden**2
            + (_HEAD_DRIFT * ahead) ** 2
            + (_UNSEEN_DRIFT * hand.unseen_for) ** 2
        )
        offsets = distances[:, None] * rays
        covariances = (
            sideways @ in_image[:, [[0, 1], [1, 2]]] @ sideways.swapaxes(1, 2)
            + np.square(deviations)[:, None, None] * rays[:, :, None] * rays[:, None]
            + blur[:, None, None] * np.eye(3)
        )
        if pose:
            covariances += point_covariances(pose.covariance, offsets)
        hand = replace(
            hand,
            radius=float(radius),
            velocity=None if velocity is None else _numbers(velocity),
            range_source=source,
        )
        return hand, origin + offsets, covariances


def _head_pose(pose: HeadPose | Array | None) -> HeadPose | None:
    if pose is None or isinstance(pose, HeadPose):
        return pose
    return HeadPose(np.asarray(pose, float), np.zeros((6, 6)), "tf")


def _numbers(array: Array) -> Numbers:
    return tuple(array.ravel().tolist())
