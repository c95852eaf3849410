"""A forecast's hands in the types that other packages read: TF, paths and detections."""

from typing import Any

from emag_ros.core.clock import nanoseconds
from emag_ros.core.pose import pose_matrix
from emag_ros.forecasting.forecast import Forecast, Numbers
from emag_ros.messages.writing import MessageWriter

_UNTURNED = (0, 0, 0, 1)  # a hand's orientation is not measured


def hand_frames(writer: MessageWriter, header: Any, forecast: Forecast, prefix: str) -> Any:
    """A tf2_msgs/TFMessage with `prefix`left_hand and the right's; None if neither has a point."""
    poses = {
        f"{prefix}{side}_hand": pose_matrix(hand.point.xyz, _UNTURNED)
        for side, hand in forecast.hands.items()
        if hand.point
    }
    frame = writer.header(nanoseconds(header.stamp), forecast.point_frame)
    return writer.transforms(frame, poses) if poses else None


def hand_path(writer: MessageWriter, header: Any, forecast: Forecast, side: str) -> Any:
    """A nav_msgs/Path from now on, each pose stamped with its instant; empty without points."""
    hand, now_ns = forecast.hands.get(side), nanoseconds(header.stamp)
    points = [(0.0, hand.point), *((w.dt, w.point) for w in hand.waypoints)] if hand else []
    poses = [
        writer.make(
            "geometry_msgs/PoseStamped",
            header=writer.header(now_ns + round(dt * 1e9), forecast.point_frame),
            pose=position(writer, point.xyz),
        )
        for dt, point in points
        if point
    ]
    return writer.make(
        "nav_msgs/Path", header=writer.header(now_ns, forecast.point_frame), poses=poses
    )


def hand_detections(writer: MessageWriter, header: Any, forecast: Forecast) -> Any:
    """A vision_msgs/Detection2DArray of the hands in sight, as `left_hand` and `right_hand`."""
    make, detections = writer.make, []
    for side, hand in forecast.hands.items():
        if hand.box:
            x1, y1, x2, y2 = hand.box
            middle = make("vision_msgs/Point2D", x=(x1 + x2) / 2, y=(y1 + y2) / 2)
            centre = make("vision_msgs/Pose2D", position=middle)
            box = make("vision_msgs/BoundingBox2D", center=centre, size_x=x2 - x1, size_y=y2 - y1)
            name = f"{side}_hand"
            hypothesis = make("vision_msgs/ObjectHypothesis", class_id=name, score=hand.score)
            results = [make("vision_msgs/ObjectHypothesisWithPose", hypothesis=hypothesis)]
            detections.append(
                make("vision_msgs/Detection2D", header=header, results=results, bbox=box, id=name)
            )
    return make("vision_msgs/Detection2DArray", header=header, detections=detections)


def position(writer: MessageWriter, xyz: Numbers) -> Any:
    """A geometry_msgs/Pose that doesn't turn."""
    return writer.pose(pose_matrix(xyz, _UNTURNED))
