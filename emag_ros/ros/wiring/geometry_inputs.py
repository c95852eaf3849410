"""The forecast node's CameraInfo, depth and TF, and the rays and points that they give."""

import importlib
from dataclasses import replace
from typing import Any

import numpy as np

from emag_ros.core.camera import Camera, info_topic_beside, is_rectified
from emag_ros.core.errors import EmagError
from emag_ros.forecasting.forecast import Forecast
from emag_ros.forecasting.locator import Locator, without_points
from emag_ros.messages.reading import read_observation
from emag_ros.recordings.images import decode_depth
from emag_ros.ros.wiring.base import QUEUE_DEPTH, EmagNode
from emag_ros.ros.wiring.parameters import ForecastSettings
from emag_ros.ros.wiring.subscriptions import IMAGE_TYPES, MatchingSubscription, resolve

_WARNING_PERIOD = 10.0  # seconds
_ASPECT_TOLERANCE = 0.02


class GeometryInputs:
    """Each input is optional, and none can hold up a forecast."""

    def __init__(self, node: EmagNode[ForecastSettings]) -> None:
        self._node, settings = node, node.settings
        image_topic = resolve(node, settings.image_topic)
        self._rectified = is_rectified(image_topic)
        self._info: Any = None
        self._calibrated_for: tuple[int, int] | None = None
        self._locator: Locator | None = None
        self._complaint = ""
        self._last_stamp = float("-inf")
        info_topic = settings.camera_info_topic or info_topic_beside(image_topic)
        MatchingSubscription(node, [info_topic], ["sensor_msgs/msg/CameraInfo"], self._on_info)

        self._observations: Any = None
        if settings.depth_topic:
            self._pair_anew()
            MatchingSubscription(node, [settings.depth_topic], IMAGE_TYPES[:2], self._on_depth)
        self._head_pose: Any = None
        if settings.target_frame:
            self._listen_to_tf_anew()
            node.while_active.callback(lambda: self._head_pose.close())  # noqa: PLW0108

    def add_to(self, forecast: Forecast, observation: Any) -> Forecast:
        """The forecast with rays and points, or with flags. `observation` is its message."""
        settings, header = self._node.settings, observation.header
        self._calibrate(forecast.size)
        if observation.ego_motion.interval == 0 and self._locator:
            self._locator.reset()
        if forecast.stamp < self._last_stamp:  # both hold messages from what is now the future
            if self._observations:
                self._pair_anew()
            if self._head_pose:
                self._listen_to_tf_anew()
        self._last_stamp = forecast.stamp
        if self._observations:
            self._observations.signalMessage(observation)

        pose, trouble = None, ""
        if self._head_pose:
            try:
                pose = self._head_pose.at(header, settings.transform_wait)
            except EmagError as error:
                trouble = f"no transform to {settings.target_frame}: {error}"
                self._node.get_logger().warning(trouble, throttle_duration_sec=_WARNING_PERIOD)
        if self._locator:
            forecast = self._locator.locate(forecast, pose)
        depth_missing = bool(settings.depth_topic) and not all(
            hand.point for hand in forecast.hands.values()
        )
        if trouble and self._locator:
            forecast = without_points(forecast)
        self._node.diagnostics.warning = (
            trouble or self._complaint or ("a hand has no depth" if depth_missing else "")
        )
        return replace(
            forecast,
            point_frame=settings.target_frame or header.frame_id,
            depth_missing=depth_missing,
            transform_missing=bool(trouble),
        )

    def _on_info(self, info: Any) -> None:
        if self._info is None or not _same_calibration(info, self._info):
            self._info, self._calibrated_for = info, None

    def _calibrate(self, size: tuple[int, int]) -> None:
        if self._info is None or self._calibrated_for == size:
            return
        self._calibrated_for = size
        try:
            self._locator = Locator(Camera.from_info(self._info, size, rectified=self._rectified))
            self._complaint = ""
        except EmagError as error:
            self._locator = None
            if self._complaint != (complaint := f"no rays: {error}"):
                self._node.get_logger().warning(complaint)
            self._complaint = complaint

    def _pair_anew(self) -> None:
        filters = _needed("message_filters", "depth_topic")
        self._observations, self._depths = filters.SimpleFilter(), filters.SimpleFilter()
        slop = self._node.settings.depth_slop + 1e-6  # its test is "less than", even for 0
        self._pairs = filters.ApproximateTimeSynchronizer(
            [self._observations, self._depths], QUEUE_DEPTH, slop
        )
        self._pairs.registerCallback(self._on_pair)

    def _on_depth(self, depth: Any) -> None:
        if depth.header.stamp.sec >= 0:  # as for frames
            self._depths.signalMessage(depth)

    def _on_pair(self, message: Any, depth: Any) -> None:
        try:
            observation, metres = read_observation(message), decode_depth(depth)
            view, (height, width) = observation.view, metres.shape
            if abs(width * view.height / (height * view.width) - 1) > _ASPECT_TOLERANCE:
                raise EmagError(
                    f"it is {width} x {height}: not aligned with {view.width} x {view.height}"
                )
        except EmagError as error:
            self._node.diagnostics.refuse("a depth image", error)
            return
        if self._locator:
            self._locator.measure(observation, metres)

    def _listen_to_tf_anew(self) -> None:
        _needed("tf2_ros", "target_frame")
        from emag_ros.ros.wiring.head_pose import HeadPose

        if self._head_pose:
            self._head_pose.close()
        self._head_pose = HeadPose(self._node, self._node.settings.target_frame)


def _same_calibration(first: Any, second: Any) -> bool:
    fields = first.get_fields_and_field_types().keys() - {"header"}
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in fields)


def _needed(module: str, parameter: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise EmagError(
            f"{parameter} needs {module}, which a full ROS 2 has and the ROS from PyPI lacks"
        ) from error
