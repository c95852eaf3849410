"""Records as messages, made of whichever classes `types` gives: rclpy's or rosbags'."""

import array
from collections.abc import Callable, Mapping
from typing import Any

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.camera import Camera
from emag_ros.core.observation import Observation, ObservedHand
from emag_ros.core.pose import quaternion_of
from emag_ros.forecasting.forecast import Forecast, Hand, Numbers, Point, Status, Waypoint

Types = Callable[[str], Callable[..., Any]]  # "std_msgs/Header" -> its constructor

STATUS_CODES = {Status.OK: 0, Status.WARMING_UP: 1, Status.NO_HANDS: 2, Status.DEGRADED: 3}


class MessageWriter:
    """Each method makes one message. Fields that it leaves out keep their defaults."""

    def __init__(self, types: Types) -> None:
        self._types = types

    def make(self, type_name: str, **fields: Any) -> Any:
        """Make a message of any type."""
        return self._types(type_name)(**fields)

    def header(self, stamp_ns: int, frame_id: str) -> Any:
        """Make a std_msgs/Header."""
        return self.make("std_msgs/Header", stamp=self.time(stamp_ns), frame_id=frame_id)

    def time(self, nanoseconds: int, type_name: str = "builtin_interfaces/Time") -> Any:
        """Make a Time, or another type with its fields."""
        sec, nanosec = divmod(nanoseconds, 10**9)
        return self.make(type_name, sec=sec, nanosec=nanosec)

    def duration(self, seconds: float) -> Any:
        """Make a builtin_interfaces/Duration."""
        return self.time(round(seconds * 1e9), "builtin_interfaces/Duration")

    def xyz(self, values: Numbers, type_name: str = "geometry_msgs/Point") -> Any:
        """Make a Point or a Vector3."""
        return self.make(type_name, x=values[0], y=values[1], z=values[2])

    def quaternion(self, pose: Array) -> Any:
        """Make the geometry_msgs/Quaternion of a pose or a rotation matrix."""
        x, y, z, w = quaternion_of(pose).tolist()
        return self.make("geometry_msgs/Quaternion", x=x, y=y, z=z, w=w)

    def pose(self, pose: Array) -> Any:
        """Make the geometry_msgs/Pose of a (4, 4) matrix."""
        position, orientation = self.xyz(pose[:3, 3].tolist()), self.quaternion(pose)
        return self.make("geometry_msgs/Pose", position=position, orientation=orientation)

    def transforms(self, header: Any, poses: Mapping[str, Array]) -> Any:
        """Make a tf2_msgs/TFMessage of child frames' poses (4, 4) in the header's frame."""
        transforms = [
            self.make(
                "geometry_msgs/TransformStamped",
                header=header,
                child_frame_id=child,
                transform=self.make(
                    "geometry_msgs/Transform",
                    translation=self.xyz(pose[:3, 3].tolist(), "geometry_msgs/Vector3"),
                    rotation=self.quaternion(pose),
                ),
            )
            for child, pose in poses.items()
        ]
        return self.make("tf2_msgs/TFMessage", transforms=transforms)

    def camera_info(self, header: Any, camera: Camera) -> Any:
        """Make the sensor_msgs/CameraInfo of a camera."""
        width, height = camera.size or (0, 0)
        model = "plumb_bob" if len(camera.distortion) == 5 else "rational_polynomial"
        return self.make(
            "sensor_msgs/CameraInfo",
            header=header,
            width=width,
            height=height,
            distortion_model="equidistant" if camera.fisheye else model,
            d=array.array("d", camera.distortion),
            k=camera.matrix.flatten(),
            r=np.eye(3).ravel(),
            p=(camera.matrix @ np.eye(3, 4)).ravel(),
        )

    def image(self, header: Any, pixels: Array | None, encoding: str) -> Any:
        """Make a sensor_msgs/Image, which is empty for None."""
        if pixels is None:
            return self.make("sensor_msgs/Image", header=header, encoding=encoding)
        data = _data(pixels)
        height, width = pixels.shape[:2]
        return self.make(
            "sensor_msgs/Image",
            header=header,
            height=height,
            width=width,
            encoding=encoding,
            step=len(data) // height,
            data=data,
        )

    def jpeg(self, header: Any, bgr: Array) -> Any:
        """Make a sensor_msgs/CompressedImage."""
        data = _data(cv2.imencode(".jpg", bgr)[1])
        return self.make("sensor_msgs/CompressedImage", header=header, format="jpeg", data=data)

    def observation(self, header: Any, observation: Observation) -> Any:
        """Make an emag_ros/EgoObservation."""
        left, right = map(self._tracked_hand, observation.hands)
        boxes = self.make(
            "emag_ros/Boxes",
            header=header,
            width=observation.view.width,
            height=observation.view.height,
            left=left,
            right=right,
            objects=[self._box(held.box, held.score) for held in observation.objects],
        )
        homography = observation.homography
        ego_motion = self.make(
            "emag_ros/EgoMotion",
            header=header,
            interval=float(observation.interval),
            valid=homography is not None,
            homography=np.zeros(9) if homography is None else homography.ravel(),
        )
        return self.make(
            "emag_ros/EgoObservation",
            header=header,
            time=float(observation.time),
            mounting=observation.view.mounting,
            repeated=observation.repeated,
            boxes=boxes,
            ego_motion=ego_motion,
            flow=self.image(header, observation.flow, "32FC2"),
            thumbnail=self.image(header, observation.thumbnail, "bgr8"),
            frozen=observation.frozen,
            blind=observation.blind,
            searched_for_tags=observation.tags is not None,
            tags=[
                self.make("emag_ros/Tag", id=int(tag.id), corners=tag.corners.astype(float).ravel())
                for tag in observation.tags or ()
            ],
        )

    def pictured_observation(self, observation: Any, picture: Array | None) -> Any:
        """Make an emag_ros/PicturedObservation round an observation's message."""
        image = self.image(observation.header, picture, "bgr8")
        return self.make("emag_ros/PicturedObservation", observation=observation, picture=image)

    def forecast(self, header: Any, forecast: Forecast) -> Any:
        """Make an emag_ros/HandForecast."""
        head_motion = [
            self.make(
                "emag_ros/HeadMotion",
                time_from_start=self.duration(motion.dt),
                homography=np.array(motion.homography),
            )
            for motion in forecast.head_motion
        ]
        return self.make(
            "emag_ros/HandForecast",
            header=header,
            width=forecast.size[0],
            height=forecast.size[1],
            status=STATUS_CODES[forecast.status],
            head_motion=head_motion,
            point_frame_id=forecast.point_frame or header.frame_id,
            depth_missing=forecast.depth_missing,
            transform_missing=forecast.transform_missing,
            problem=forecast.problem,
            degraded_reason=forecast.degraded_reason,
            **self._camera_fields(header, forecast),
            **{side: self._hand(hand) for side, hand in forecast.hands.items()},
        )

    def _camera_fields(self, header: Any, forecast: Forecast) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        if forecast.camera:
            info = self.camera_info(header, forecast.camera)
            fields |= {"has_camera_info": True, "camera_info": info}
        if forecast.head_pose:
            pose = self.make(
                "geometry_msgs/PoseWithCovariance",
                pose=self.pose(np.reshape(forecast.head_pose, (4, 4))),
                covariance=np.array(forecast.head_pose_cov or np.zeros(36)),
            )
            fields |= {
                "has_head_pose": True,
                "head_pose": pose,
                "pose_source": forecast.pose_source,
                "pose_age": self.duration(forecast.pose_age),
            }
        return fields

    def _box(self, box: Array, score: float) -> Any:
        x1, y1, x2, y2 = box.tolist()
        return self.make("emag_ros/Box", x1=x1, y1=y1, x2=x2, y2=y2, score=float(score))

    def _tracked_hand(self, hand: ObservedHand | None) -> Any:
        if hand is None:
            return self.make("emag_ros/TrackedHand")
        box, unseen_for = self._box(hand.box, hand.score), float(hand.unseen_for)
        return self.make("emag_ros/TrackedHand", valid=True, box=box, unseen_for=unseen_for)

    def _hand(self, hand: Hand) -> Any:
        fields = self._point_fields(hand.point)
        if hand.box:
            fields |= {"has_box": True, "box": self._box(np.array(hand.box), hand.score)}
        if hand.velocity:
            velocity = self.xyz(hand.velocity, "geometry_msgs/Vector3")
            fields |= {"has_velocity": True, "velocity": velocity}
        return self.make(
            "emag_ros/Hand",
            valid=True,
            confidence=hand.score,
            unseen_for=self.duration(hand.unseen_for),
            position=self._pixel(hand.xy),
            waypoints=list(map(self._waypoint, hand.waypoints)),
            range_source=hand.range_source or "",
            radius=float(hand.radius or 0),
            **fields,
        )

    def _waypoint(self, waypoint: Waypoint) -> Any:
        fields = self._point_fields(waypoint.point)
        if waypoint.ray:
            fields |= {"has_ray": True, "ray": self.xyz(waypoint.ray, "geometry_msgs/Vector3")}
        return self.make(
            "emag_ros/Waypoint",
            time_from_start=self.duration(waypoint.dt),
            position=self._pixel(waypoint.xy),
            covariance=np.array(waypoint.cov),
            anchored=self._pixel(waypoint.anchored),
            anchored_covariance=np.array(waypoint.anchored_cov),
            in_view=waypoint.in_view,
            **fields,
        )

    def _point_fields(self, point: Point | None) -> dict[str, Any]:
        if point is None:
            return {}
        return {
            "has_point": True,
            "point": self.xyz(point.xyz),
            "point_covariance": np.array(point.cov),
        }

    def _pixel(self, xy: Numbers) -> Any:
        return self.make("emag_ros/Pixel", x=xy[0], y=xy[1])


def _data(values: Array) -> "array.array[int]":
    """Pack values as an array.array, which rclpy takes as it is. It copies any other slowly."""
    data = array.array("B")
    data.frombytes(np.ascontiguousarray(values).data.cast("B"))
    return data
