"""The least that any rclpy node costs: it takes an image, and answers with its header."""

import sys
from contextlib import suppress

import rclpy

from emag_ros.ros.dds import NODE_ROOM, own_profile
from emag_ros.ros.wiring.messages import message_class


def relay(type_name: str, topic: str, answers: str) -> None:
    """Answer each image until SIGTERM."""
    with own_profile(NODE_ROOM):
        rclpy.init(args=[])
        node = rclpy.create_node("relay")
    answer = message_class("geometry_msgs/PointStamped")
    publisher = node.create_publisher(answer, answers, 10)
    node.create_subscription(
        message_class(type_name),
        topic,
        lambda image: publisher.publish(answer(header=image.header)),
        10,
    )
    with suppress(Exception, KeyboardInterrupt):  # which one a signal raises varies by distribution
        rclpy.spin(node)
    node.destroy_node()


if __name__ == "__main__":
    relay(*sys.argv[1:])
