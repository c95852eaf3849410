"""Fills a `TransformTree` from TF's topics."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile

from emag_ros.ros.wiring.base import EmagNode
from emag_ros.ros.wiring.messages import message_class
from emag_ros.spatial.transforms import TransformTree

_QUEUE_DEPTH = 100  # as tf2_ros has it


def listen_to_tf(
    node: EmagNode[Any],
    tree: TransformTree,
    then: Callable[[], None] = lambda: None,
    *,
    static_only: bool = False,
) -> None:
    """While the node is active, add each message to `tree`, and then call back."""

    def receive(message: Any, static: bool) -> None:
        tree.add_message(message, static)
        then()

    topics = (
        ("/tf", DurabilityPolicy.VOLATILE),
        ("/tf_static", DurabilityPolicy.TRANSIENT_LOCAL),
    )
    for topic, durability in topics[static_only:]:
        subscription = node.create_subscription(
            message_class("tf2_msgs/TFMessage"),
            topic,
            partial(receive, static=topic == "/tf_static"),
            QoSProfile(depth=_QUEUE_DEPTH, durability=durability),
        )
        node.while_active.callback(node.destroy_subscription, subscription)
