"""Messages as records. They are duck-typed, so rclpy's and rosbags' both work."""

from typing import Any

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.limits import check_size
from emag_ros.core.observation import Observation, ObservedHand
from emag_ros.core.view import View
from emag_ros.forecasting.forecast import Forecast, Hand, HeadMotion, Numbers, Point, Waypoint
from emag_ros.messages.writing import STATUS_CODES

_STATUSES = {code: status for status, code in STATUS_CODES.items()}


def nanoseconds(time: Any) -> int:
    """Of a Time or a Duration."""
    return int(time.sec) * 10**9 + int(time.nanosec)


def seconds(time: Any) -> float:
    """Of a Time or a Duration."""
    return nanoseconds(time) / 1e9


def read_observation(message: Any, picture: Any = None) -> Observation:
    """From an emag_ros/EgoObservation, and the picture that may have come with it."""
    boxes, ego_motion = message.boxes, message.ego_motion
    check_size(boxes.width, boxes.height)
    left, right = (
        ObservedHand(np.array(_box(hand.box)[:4]), hand.box.score, hand.unseen_for)
        if hand.valid
        else None
        for hand in (boxes.left, boxes.right)
    )
    return Observation(
        time=message.time,
        interval=ego_motion.interval,
        view=View(boxes.width, boxes.height, message.mounting),
        hands=(left, right),
        objects=np.array([_box(held) for held in boxes.objects]).reshape(-1, 5),
        homography=np.reshape(ego_motion.homography, (3, 3)) if ego_motion.valid else None,
        flow=_grid(message.flow, "float32", 2) if message.flow.width else None,
        thumbnail=_grid(message.thumbnail, "uint8", 3),
        repeated=message.repeated,
        picture=None if picture is None else _grid(picture, "uint8", 3),
    )


def read_forecast(message: Any) -> Forecast:
    """From an emag_ros/HandForecast, which has no frame number, boxes or measured homography."""
    if message.status not in _STATUSES:
        raise EmagError(f"status is {message.status}: not a status that this release knows")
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
    )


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
    xy = (hand.position.x, hand.position.y)
    return Hand(None, hand.confidence, xy, seconds(hand.unseen_for), waypoints, _point(hand))


def _point(owner: Any) -> Point | None:
    return Point(_xyz(owner.point), _numbers(owner.point_covariance)) if owner.has_point else None


def _xyz(vector: Any) -> Numbers:
    return vector.x, vector.y, vector.z


def _numbers(values: Array) -> Numbers:
    return tuple(values.tolist())


def _box(box: Any) -> list[float]:
    return [box.x1, box.y1, box.x2, box.y2, box.score]


def _grid(image: Any, dtype: str, channels: int) -> Array:
    shape = (image.height, image.width, channels)
    if not 0 < len(image.data) == np.prod(shape) * np.dtype(dtype).itemsize:
        raise EmagError(
            f"data has {len(image.data)} bytes: not {image.width} x {image.height} {image.encoding}"
        )
    return np.frombuffer(image.data, dtype).reshape(shape)
