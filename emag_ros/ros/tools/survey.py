"""What `emag doctor` finds out about ROS and the cameras on it."""

import importlib.util
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from emag_ros.core.camera import Camera
from emag_ros.core.clock import nanoseconds
from emag_ros.core.errors import EmagError
from emag_ros.core.topics import info_topic_beside, is_rectified
from emag_ros.recordings.images import IMAGE_TYPES, ImageDecoder, is_depth, label_of
from emag_ros.ros.dds import lossy_advice
from emag_ros.ros.tools.probe import Probe
from emag_ros.ros.tools.session import command_node
from emag_ros.ros.wiring.messages import message_class
from emag_ros.ros.wiring.subscriptions import (
    image_topics,
    is_lossy,
    offer_on,
)

_OPTIONAL = {
    "emag_ros.msg": "no node can start: source your workspace, or pip install ./pip_ros",
    "launch_ros": "use emag run in place of ros2 launch",
}
_DISCOVERY_SECONDS = 3.5  # with a user's profile, Fast DDS may miss a peer for 3 s
_SLOWEST_USEFUL_RATE = 10.0


def describe_ros(environment: Mapping[str, str]) -> Iterator[str]:
    """Which ROS this is, and what it lacks."""
    yield (
        f"ROS: {environment.get('ROS_DISTRO', 'from PyPI')}, "
        f"{rclpy.get_rmw_implementation_identifier()}, domain {environment.get('ROS_DOMAIN_ID', 0)}"
    )
    for module, consequence in _OPTIONAL.items():
        if importlib.util.find_spec(module) is None:
            yield f"  {module} is missing, so {consequence}"


@dataclass
class _Heard:
    """Keeps only the last message, as images are large."""

    count: int = 0
    last: Any = None

    def take(self, message: Any) -> None:
        self.count, self.last = self.count + 1, message


def describe_cameras(seconds: float) -> Iterator[str]:
    """Each image topic's encoding, rate and QoS, and what to change about it."""
    with command_node("emag_doctor") as node:
        probe = Probe(node)
        probe.spin_for(_DISCOVERY_SECONDS)
        topics = image_topics(node)
        if not topics:
            yield "no image topics: start a camera, and check that it has this ROS_DOMAIN_ID"
        for topic in topics:  # one at a time, so that they don't slow each other
            if offer := offer_on(node, topic, IMAGE_TYPES):
                yield from _describe_camera(probe, topic, *offer, seconds)


def _describe_camera(
    probe: Probe, topic: str, type_name: str, reliability: Any, seconds: float
) -> Iterator[str]:
    heard, info = _Heard(), _Heard()
    try:
        kind = message_class(type_name)
    except ImportError:
        yield f"{topic}: install the package that has {type_name}"
        return
    listen, any_camera = probe.node.create_subscription, ReliabilityPolicy.BEST_EFFORT
    info_type, info_topic = message_class("sensor_msgs/CameraInfo"), info_topic_beside(topic)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    subscriptions = [
        listen(kind, topic, heard.take, QoSProfile(depth=10, reliability=reliability)),
        listen(info_type, info_topic, info.take, QoSProfile(depth=1, reliability=any_camera)),
    ]
    offers = probe.node.get_publishers_info_by_topic(info_topic)
    if any(each.qos_profile.durability == latched.durability for each in offers):
        subscriptions.append(listen(info_type, info_topic, info.take, latched))
    probe.spin_for(seconds)
    for subscription in subscriptions:
        probe.node.destroy_subscription(subscription)

    qos, message = reliability.name.lower().replace("_", " "), heard.last
    if message is None:
        yield f"{topic}: {type_name}, {qos}, nothing arrived in {seconds:g} s"
    else:
        yield f"{topic}: {label_of(message)}, {heard.count / seconds:.0f} Hz, {qos}"
        yield from (f"  {advice}" for advice in _advice(topic, message, info.last))
        if heard.count / seconds < _SLOWEST_USEFUL_RATE:
            yield f"  under {_SLOWEST_USEFUL_RATE:g} Hz, forecasts lose the hand's fresh velocity"
    if is_lossy(reliability, len(message.data) if message else sys.maxsize):
        yield f"  {lossy_advice(rclpy.get_rmw_implementation_identifier())}"


def _advice(topic: str, message: Any, info: Any) -> Iterator[str]:
    if is_depth(message):
        yield f"this is depth: if it is aligned with the colour, use depth_topic:={topic}"
        return
    try:
        image = ImageDecoder().decode(message)
        yield f"use image_topic:={topic}"
        if hasattr(message, "header") and nanoseconds(message.header.stamp) == 0:
            yield "its stamps are zero, so arrival times stand in, and depth and TF can't be paired"
        if info is None:
            yield f"nothing on {info_topic_beside(topic)}: for rays, set camera_info_topic"
        elif image is not None:
            Camera.from_info(info, (image.shape[1], image.shape[0]), rectified=is_rectified(topic))
    except EmagError as error:
        yield str(error)
