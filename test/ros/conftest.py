import importlib.util

import pytest

# These import rclpy and our compiled messages.
_NEED_ROS = [
    "test_nodes.py",
    "test_process.py",
    "test_geometry.py",
    "test_tags.py",
    "test_speed_scale.py",
    "test_adapters.py",
    "test_replay.py",
]
collect_ignore = [] if importlib.util.find_spec("rclpy") else _NEED_ROS


@pytest.fixture(scope="session")
def images(sample):
    return [frame.image for frame in sample]
