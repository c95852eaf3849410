"""Starts RViz in the frame that the forecasts are in, which only the camera's driver knows."""

import os
import shutil
from contextlib import suppress

from ament_index_python.packages import get_package_share_directory

from emag_ros.core.errors import EmagError
from emag_ros.msg import HandForecast
from emag_ros.ros.tools.probe import Probe
from emag_ros.ros.tools.session import command_node

_LONGEST_WAIT = 20.0  # seconds; after that, RViz opens in its configuration's frame


def become_rviz(namespace: str, *, use_sim_time: bool) -> None:
    """Replace this process with RViz, once a forecast has come."""
    program = shutil.which("rviz2")
    if program is None:
        raise EmagError("rviz2 is not installed, or its ROS is not sourced")
    arguments = ["-d", f"{get_package_share_directory('emag_ros')}/config/forecast.rviz"]
    with command_node("emag_rviz") as node, suppress(EmagError):
        probe = Probe(node)
        forecasts = probe.collect(HandForecast, f"{namespace.rstrip('/')}/hand_forecast")
        probe.wait_until(lambda: forecasts, "a forecast", _LONGEST_WAIT)
        arguments += ["-f", forecasts[-1].point_frame_id or forecasts[-1].header.frame_id]
    # The configuration's topics are relative.
    arguments += ["--ros-args", "-r", f"__ns:={namespace}"]
    arguments += ["-p", f"use_sim_time:={str(use_sim_time).lower()}"]
    os.execv(program, [program, *arguments])
