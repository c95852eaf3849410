"""A short-lived node for a command, which leaves Ctrl-C to Python."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor

from emag_ros.ros.dds import CAMERA_ROOM, own_profile


@contextmanager
def command_node(name: str) -> Iterator[Any]:
    """Make a node in a context of its own. Spin it with `node.executor.spin_once`."""
    context = rclpy.Context()
    with own_profile(CAMERA_ROOM):
        context.init(args=[])
        node = rclpy.create_node(f"{name}_{os.getpid()}", context=context)
    executor = SingleThreadedExecutor(context=context)  # the node holds it only weakly
    executor.add_node(node)
    try:
        yield node
    finally:
        executor.shutdown()
        node.destroy_node()
        context.try_shutdown()
