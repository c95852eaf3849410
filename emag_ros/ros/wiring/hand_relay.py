"""Passes one wearer's hands on, in other packages' types."""

import posixpath
from collections.abc import Callable
from functools import partial
from typing import Any

from emag_ros.core.task import SIDES
from emag_ros.forecasting.forecast import Forecast
from emag_ros.outputs.obstacles import Obstacles
from emag_ros.outputs.standard_messages import hand_detections, hand_frames, hand_path
from emag_ros.planning.robots import RobotSettings
from emag_ros.ros.wiring.base import QUEUE_DEPTH, EmagNode
from emag_ros.ros.wiring.messages import MESSAGES, message_class
from emag_ros.ros.wiring.subscriptions import resolve
from emag_ros.ros.wiring.wearers import topic_of


class HandRelay:
    """The adapters `tf`, `paths`, `detections` and `moveit`, as far as the settings choose them."""

    def __init__(self, node: EmagNode[Any], settings: RobotSettings, wearer: str) -> None:
        def advertise(type_name: str, topic: str) -> Any:
            return node.create_publisher(
                message_class(type_name), resolve(node, topic), QUEUE_DEPTH
            )

        prefix = posixpath.join(wearer or node.get_namespace(), "").lstrip("/")
        chosen = settings.adapters
        self._outlets: list[tuple[Any, Callable[..., Any]]] = []
        if "tf" in chosen:
            frames = partial(hand_frames, prefix=prefix)
            self._outlets.append((advertise("tf2_msgs/TFMessage", "/tf"), frames))
        for side in SIDES if "paths" in chosen else ():
            publisher = advertise("nav_msgs/Path", topic_of(wearer, f"{side}_path"))
            self._outlets.append((publisher, partial(hand_path, side=side)))
        if "detections" in chosen:
            publisher = advertise("vision_msgs/Detection2DArray", topic_of(wearer, "detections"))
            self._outlets.append((publisher, hand_detections))
        self._obstacles = Obstacles(MESSAGES, prefix, settings.hand_radius)
        self._scene = None
        if "moveit" in chosen:
            self._scene = advertise("moveit_msgs/CollisionObject", settings.moveit_topic)

    def update(self, header: Any, forecast: Forecast, now: float) -> None:
        """Publish what someone subscribes to."""
        for publisher, make in self._outlets:
            if publisher.get_subscription_count() and (message := make(MESSAGES, header, forecast)):
                publisher.publish(message)
        if self._scene and self._scene.get_subscription_count():
            for message in self._obstacles.update(header, forecast, now):
                self._scene.publish(message)

    def expire(self, before: float) -> None:
        """Once MoveIt listens, remove the objects that have had no forecast since then."""
        if self._scene and self._scene.get_subscription_count():
            for message in self._obstacles.expire(before):
                self._scene.publish(message)
