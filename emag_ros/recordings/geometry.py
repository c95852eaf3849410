"""Pairs a camera's frames with its CameraInfo, depth and TF, on topics and in bags alike."""

import math
import re
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from emag_ros.core.arrays import Array
from emag_ros.core.camera import Camera
from emag_ros.core.clock import nanoseconds
from emag_ros.core.errors import EmagError
from emag_ros.core.frame import Geometry
from emag_ros.core.topics import is_rectified
from emag_ros.recordings.images import decode_depth
from emag_ros.spatial.settings import SpatialSettings
from emag_ros.spatial.transforms import TransformTree

_KEPT_DEPTH_IMAGES = 64
_LONGEST_UNPAIRED_NS = 2 * 10**8  # a slower depth camera, or a lost image, is no problem
_ALIGNED = re.compile("aligned|registered|depth_to_")  # in the names that drivers use
_OF_REALSENSE_VIEWER = re.compile(r"device_\d+/sensor_\d+/Depth")  # its streams share one frame_id


class GeometryBuffer:
    """Takes messages as they come, and answers for a frame. They may be rclpy's or rosbags'.

    `topics` gives the image topics that exist, for the advice in an error.
    """

    def __init__(
        self,
        settings: SpatialSettings,
        image_topic: str,
        topics: Callable[[], Iterable[str]] = tuple,
    ) -> None:
        self.transforms = TransformTree()
        self.has_info = False
        self._settings, self._topics = settings, topics
        self._rectified = is_rectified(image_topic)
        self._camera: Camera | None = None
        self._info_problem = ""
        self._depths: deque[tuple[int, Any]] = deque(maxlen=_KEPT_DEPTH_IMAGES)  # by stamp
        self._depth_period_ns = 0  # the shortest so far
        self._paired_ns = -math.inf  # the stamp of the last frame that got depth
        self._slop_ns = round(settings.depth_slop * 1e9)

    def add_info(self, info: Any) -> None:
        """Take a `sensor_msgs/CameraInfo`."""
        self.has_info = True
        try:
            camera = Camera.from_info(info, rectified=self._rectified)
        except EmagError as error:
            self._camera, self._info_problem = None, f"no rays: {error}"
        else:
            self._camera, self._info_problem = camera, ""

    def add_depth(self, message: Any) -> None:
        """Take a depth image, raw or compressed. It is decoded only if a frame needs it."""
        stamp_ns = nanoseconds(message.header.stamp)
        if self._depths and (interval := stamp_ns - self._depths[-1][0]) > 0:
            self._depth_period_ns = min(self._depth_period_ns or interval, interval)
        else:
            self._depths.clear()  # time has jumped back
        self._depths.append((stamp_ns, message))

    def depth_lag(self, stamp_ns: int) -> float:
        """The seconds by which depth is behind a frame; 0 if no better image for it is to come."""
        if not self._settings.depth_topic:
            return 0.0
        if not self._depths:
            return float("inf")
        behind = stamp_ns - self._depths[-1][0]
        next_misses_by = self._depth_period_ns - behind
        return 0.0 if behind <= 0 or next_misses_by > min(behind, self._slop_ns) else behind / 1e9

    def pose_lag(self, stamp_ns: int, frame_id: str) -> float:
        """The seconds by which TF is behind a frame; 0 if it has reached the frame."""
        if not self._settings.tf_frame:
            return 0.0
        try:
            newest = self.transforms.newest(self._settings.tf_frame, frame_id)
        except EmagError:
            return float("inf")
        return 0.0 if newest is None else max(stamp_ns - newest, 0) / 1e9

    def at(self, stamp_ns: int | None, frame_id: str) -> Geometry:
        """What is known of a frame. Its stamp is None if the camera's stamps are zero or stuck."""
        problems, depth, pose = [], None, None
        if frame := self._settings.tf_frame:
            try:
                pose = self._pose(stamp_ns, frame_id)
            except EmagError as error:
                problems.append(f"no transform to {frame}: {error}")
        if not (self._settings.calibration or self._settings.fov):
            problems.append(self._info_problem)
        if self._settings.depth_topic:
            try:
                depth = self._depth(stamp_ns, frame_id)
            except EmagError as error:
                problems.append(f"no depth from {self._settings.depth_topic}: {error}")
        problem = "; ".join(filter(None, problems))
        return Geometry(camera=self._camera, depth=depth, pose=pose, problem=problem)

    def _pose(self, stamp_ns: int | None, frame_id: str) -> Array:
        target = self._settings.tf_frame
        if stamp_ns is None and self.transforms.newest(target, frame_id) is not None:
            raise EmagError("the images' stamps are zero or stuck, so no transform matches them")
        return self.transforms.lookup(target, frame_id, stamp_ns)

    def _depth(self, stamp_ns: int | None, frame_id: str) -> Array | None:
        """Decode the frame's depth image. A frame that merely falls between two has none."""
        if stamp_ns is None:
            raise EmagError("the images' stamps are zero or stuck, so no depth matches them")
        if not self._depths:
            raise EmagError("nothing has come on it")
        while len(self._depths) > 1 and self._depths[0][0] < stamp_ns - self._slop_ns:
            self._depths.popleft()
        nearest_ns, message = min(self._depths, key=lambda kept: abs(kept[0] - stamp_ns))
        self._check_aligned(message.header.frame_id.lstrip("/"), frame_id.lstrip("/"))
        gap_ns = abs(nearest_ns - stamp_ns)
        if gap_ns <= self._slop_ns:
            self._paired_ns = stamp_ns
            return decode_depth(message)
        if abs(stamp_ns - self._paired_ns) > _LONGEST_UNPAIRED_NS:
            raise EmagError(
                f"its nearest image is {gap_ns / 1e9:.3f} s from the frame, beyond depth_slop"
            )
        return None

    def _check_aligned(self, depth_frame: str, image_frame: str) -> None:
        """Depth from another lens may have the same shape, and would show the bench for a hand."""
        if _OF_REALSENSE_VIEWER.search(self._settings.depth_topic):
            raise EmagError(
                "the RealSense Viewer records depth that is not aligned with the colour"
            )
        if depth_frame in (image_frame, "") or not image_frame or _ALIGNED.search(depth_frame):
            return
        topics = [
            t for t in self._topics() if _ALIGNED.search(t) and t != self._settings.depth_topic
        ]
        remedy = " or ".join(topics) or (
            "a topic that is, such as a RealSense's aligned_depth_to_color/image_raw, which "
            "needs align_depth.enable"
        )
        raise EmagError(
            f"it is in the frame {depth_frame}, so it is not aligned with the images in "
            f"{image_frame}; use {remedy}"
        )
