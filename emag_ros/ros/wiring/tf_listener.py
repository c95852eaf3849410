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
) -> Callable[[], None]:
    """While the node is active, add each message to `tree`, and then call back.

    An executor takes one message of each topic a round, so a robot's fast TF would fall behind a
    busy node's frames. The queue is therefore emptied at once, as the returned function does too.
    """
    kind = message_class("tf2_msgs/TFMessage")

    def catch_up() -> None:
        for _ in range(_QUEUE_DEPTH if moving else 0):
            with moving.handle:
                taken = moving.handle.take_message(kind, False)
            if taken is None:
                return
            tree.add_message(taken[0])

    def receive(message: Any, static: bool) -> None:
        tree.add_message(message, static)
        catch_up()
        then()

    def subscribe(topic: str, durability: Any) -> Any:
        qos = QoSProfile(depth=_QUEUE_DEPTH, durability=durability)
        callback = partial(receive, static=topic == "/tf_static")
        subscription = node.create_subscription(kind, topic, callback, qos)
        node.while_active.callback(node.destroy_subscription, subscription)
        return subscription

    subscribe("/tf_static", DurabilityPolicy.TRANSIENT_LOCAL)
    moving: Any = None if static_only else subscribe("/tf", DurabilityPolicy.VOLATILE)
    return catch_up
