"""Messages as records. They are duck-typed, so rclpy's and rosbags' both work."""

from typing import Any

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.camera import Camera
from emag_ros.core.clock import seconds
from emag_ros.core.errors import EmagError
from emag_ros.core.limits import check_size
from emag_ros.core.observation import Detection, Observation, ObservedHand, TagSighting
from emag_ros.core.pose import pose_matrix
from emag_ros.core.view import view_of
from emag_ros.forecasting.forecast import Forecast, Hand, HeadMotion, Numbers, Point, Waypoint
from emag_ros.messages.writing import STATUS_CODES

_STATUSES = {code: status for status, code in STATUS_CODES.items()}


def read_observation(message: Any, picture: Any = None) -> Observation:
    """Read an emag_ros/EgoObservation, and the picture that may have come with it."""
    boxes, ego_motion = message.boxes, message.ego_motion
    check_size(boxes.width, boxes.height)
    left, right = (
        ObservedHand(np.array(_box(hand.box)), hand.box.score, hand.unseen_for)
        if hand.valid
        else None
        for hand in (boxes.left, boxes.right)
    )
    tags = tuple(TagSighting(tag.id, np.reshape(tag.corners, (4, 2))) for tag in message.tags)
    return Observation(
        time=message.time,
        interval=ego_motion.interval,
        view=view_of(boxes.width, boxes.height, message.mounting),
        hands=(left, right),
        objects=tuple(Detection(np.array(_box(held)), held.score) for held in boxes.objects),
        homography=np.reshape(ego_motion.homography, (3, 3)) if ego_motion.valid else None,
        flow=_grid(message.flow, "float32", 2) if message.flow.width else None,
        thumbnail=_grid(message.thumbnail, "uint8", 3),
        repeated=message.repeated,
        picture=None if picture is None else _grid(picture, "uint8", 3),
        frozen=message.frozen,
        blind=message.blind,
        tags=tags if message.searched_for_tags else None,
    )


def read_forecast(message: Any) -> Forecast:
    """Read an emag_ros/HandForecast, which has no frame number, objects or measured homography."""
    if message.status not in _STATUSES:
        raise EmagError(f"status is {message.status}: not a status that this release knows")
    pose = message.head_pose if message.has_head_pose else None
    return Forecast(
        frame=0,
        stamp=seconds(message.header.stamp),
        size=(message.width, message.height),
        status=_STATUSES[message.status],
        homography=None,
        objects=(),
        left=_hand(message.left),
        right=_hand(message.right),
        head_motion=tuple(
            HeadMotion(seconds(motion.time_from_start), _numbers(motion.homography))
            for motion in message.head_motion
        ),
        point_frame=message.point_frame_id,
        depth_missing=message.depth_missing,
        transform_missing=message.transform_missing,
        problem=message.problem,
        degraded_reason=message.degraded_reason,
        camera=Camera.from_info(message.camera_info) if message.has_camera_info else None,
        head_pose=pose and _numbers(read_pose(pose.pose).ravel()),
        head_pose_cov=pose and _numbers(pose.covariance),
        pose_source=message.pose_source,
        pose_age=seconds(message.pose_age),
    )


def read_pose(pose: Any) -> Array:
    """The (4, 4) matrix of a geometry_msgs/Pose."""
    return pose_matrix(_xyz(pose.position), (*_xyz(pose.orientation), pose.orientation.w))


def _hand(hand: Any) -> Hand | None:
    if not hand.valid:
        return None
    waypoints = tuple(
        Waypoint(
            dt=seconds(waypoint.time_from_start),
            xy=(waypoint.position.x, waypoint.position.y),
            cov=_numbers(waypoint.covariance),
            anchored=(waypoint.anchored.x, waypoint.anchored.y),
            anchored_cov=_numbers(waypoint.anchored_covariance),
            in_view=waypoint.in_view,
            ray=_xyz(waypoint.ray) if waypoint.has_ray else None,
            point=_point(waypoint),
        )
        for waypoint in hand.waypoints
    )
    return Hand(
        box=_box(hand.box) if hand.has_box else None,
        score=hand.confidence,
        xy=(hand.position.x, hand.position.y),
        unseen_for=seconds(hand.unseen_for),
        waypoints=waypoints,
        point=_point(hand),
        range_source=hand.range_source or None,
        radius=hand.radius or None,
        velocity=_xyz(hand.velocity) if hand.has_velocity else None,
    )


def _point(owner: Any) -> Point | None:
    return Point(_xyz(owner.point), _numbers(owner.point_covariance)) if owner.has_point else None


def _xyz(vector: Any) -> Numbers:
    return vector.x, vector.y, vector.z


def _numbers(values: Array) -> Numbers:
    return tuple(values.tolist())


def _box(box: Any) -> Numbers:
    return box.x1, box.y1, box.x2, box.y2


def _grid(image: Any, dtype: str, channels: int) -> Array:
    shape = (image.height, image.width, channels)
    if not 0 < len(image.data) == np.prod(shape) * np.dtype(dtype).itemsize:
        raise EmagError(
            f"data has {len(image.data)} bytes: not {image.width} x {image.height} {image.encoding}"
        )
    return np.frombuffer(image.data, dtype).reshape(shape)
