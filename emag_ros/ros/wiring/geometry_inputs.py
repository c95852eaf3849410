"""Subscribes to CameraInfo, depth and TF, and holds each observation until they have caught up."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.clock import Clock, ClockType

from emag_ros.core.clock import nanoseconds, seconds
from emag_ros.core.frame import Geometry
from emag_ros.core.observation import Observation
from emag_ros.core.topics import info_topic_beside
from emag_ros.recordings.geometry import GeometryBuffer
from emag_ros.ros.wiring.base import EmagNode
from emag_ros.ros.wiring.parameters import ForecastSettings
from emag_ros.ros.wiring.subscriptions import (
    MatchingSubscription,
    image_topics,
    resolve,
)
from emag_ros.ros.wiring.tf_listener import listen_to_tf

_DEPTH_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_LONGEST_LAG = 0.3  # seconds; an input that is further behind the frame isn't about to catch up
_LOOK_PERIOD = 0.005  # seconds


class _Waiting(NamedTuple):
    header: Any
    stamp_ns: int | None  # None where the camera's stamps are zero or stuck
    observation: Observation
    arrived: float


class GeometryInputs:
    """Calls `on_ready(header, observation, geometry)` for each observation, in order."""

    def __init__(
        self,
        node: EmagNode[ForecastSettings],
        on_ready: Callable[[Any, Observation, Geometry], None],
    ) -> None:
        self._node, self._on_ready, settings = node, on_ready, node.settings
        image_topic = resolve(node, settings.image_topic)
        self._buffer = GeometryBuffer(settings, image_topic, lambda: image_topics(node))
        self.transforms = self._buffer.transforms
        self._waiting: deque[_Waiting] = deque()
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(_LOOK_PERIOD, self._release, clock=steady)
        node.while_active.callback(node.destroy_timer, self._timer)

        info_topic = settings.camera_info_topic or info_topic_beside(image_topic)
        MatchingSubscription(
            node, [info_topic], ["sensor_msgs/msg/CameraInfo"], self._buffer.add_info, latched=True
        )
        if settings.depth_topic:
            MatchingSubscription(node, [settings.depth_topic], _DEPTH_TYPES, self._on_depth)
        self._catch_up_on_tf: Callable[[], None] = lambda: None
        if settings.target_frame or settings.tags:
            self._catch_up_on_tf = listen_to_tf(
                node, self.transforms, self._release, static_only=bool(settings.tags)
            )

    def add(self, header: Any, observation: Observation) -> None:
        """Take the next observation."""
        stamp_ns = nanoseconds(header.stamp)
        is_stamped = stamp_ns and abs(observation.time - seconds(header.stamp)) < 1e-6
        waiting = _Waiting(header, stamp_ns if is_stamped else None, observation, time.monotonic())
        self._waiting.append(waiting)
        self._release()

    def _on_depth(self, message: Any) -> None:
        self._buffer.add_depth(message)
        self._release()

    def _release(self) -> None:
        if self._waiting:
            self._catch_up_on_tf()
        while self._waiting and not self._is_worth_waiting(self._waiting[0]):
            header, stamp_ns, observation, _ = self._waiting.popleft()
            self._on_ready(header, observation, self._buffer.at(stamp_ns, header.frame_id))
        if not self._waiting:
            self._timer.cancel()
        elif self._timer.is_canceled():
            self._timer.reset()

    def _is_worth_waiting(self, waiting: _Waiting) -> bool:
        if waiting.stamp_ns is None:
            return False
        settings, waited = self._node.settings, time.monotonic() - waiting.arrived
        depth_lag = self._buffer.depth_lag(waiting.stamp_ns)
        pose_lag = self._buffer.pose_lag(waiting.stamp_ns, waiting.header.frame_id)
        return (0 < depth_lag < _LONGEST_LAG and waited < settings.depth_wait) or (
            0 < pose_lag < _LONGEST_LAG and waited < settings.transform_wait
        )
