"""Plays a rendered cell's camera and its robot, with both camera nodes between them over DDS."""

import itertools
import math
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import Image

from emag_ros.core.arrays import Array
from emag_ros.core.clock import nanoseconds
from emag_ros.core.observation import Observation
from emag_ros.forecasting.forecast import Forecast
from emag_ros.messages.reading import read_forecast, read_observation
from emag_ros.msg import EgoObservation, HandForecast
from emag_ros.outputs.overlay import Overlay
from emag_ros.planning.limit import Limit
from emag_ros.planning.replay import Replay
from emag_ros.planning.settings import GovernorSettings
from emag_ros.ros.launching import Plan, plan, stay_on_this_machine
from emag_ros.ros.tools.probe import Probe
from emag_ros.ros.tools.session import command_node
from emag_ros.ros.tools.supervisor import Supervisor
from emag_ros.ros.wiring.messages import MESSAGES
from emag_ros.sample import Cell

_RATE = 30
_PRINT_EVERY = 6  # frames
_START_NS = 10**12  # far enough from the knocks' stamps to begin a new history

Show = Callable[[Array, float], None]  # takes each drawn frame, and its seconds


def run_demo(show: Show, duration: float) -> int:
    """Start the nodes and play the scene. Returns the number of forecasts received."""
    stay_on_this_machine()
    cell, frames = Cell(), max(round(duration * _RATE), 1)
    with tempfile.TemporaryDirectory() as folder:
        launch = _plan(cell, Path(folder))
        with Supervisor(launch) as nodes, command_node("emag_demo") as node:
            link = _Link(Probe(node, nodes.poll), launch.namespace)
            link.connect(cell)
            _play(cell, link, frames, show)
    return frames


def _plan(cell: Cell, folder: Path) -> Plan:
    """The launch that a user would make for this cell."""
    namespace = f"/emag_demo_{os.getpid()}"  # apart from any real system on this machine
    (folder / "tags.yaml").write_text(cell.tags.to_yaml())
    return plan(
        {
            "namespace": namespace,
            "image_topic": f"{namespace}/camera/image_raw",
            "fov": math.degrees(2 * math.atan(cell.size[0] / 2 / cell.camera_matrix[0, 0])),
            "tags": folder / "tags.yaml",
        }
    )


class _Link:
    """The camera's publisher, and what comes back."""

    def __init__(self, probe: Probe, namespace: str) -> None:
        self.probe = probe
        self._images = probe.node.create_publisher(Image, f"{namespace}/camera/image_raw", 10)
        self._observations = probe.collect(EgoObservation, f"{namespace}/observation")
        self._forecasts = probe.collect(HandForecast, f"{namespace}/hand_forecast")

    def connect(self, cell: Cell) -> None:
        """Send frames until both nodes answer. No two are alike, as a frozen camera's are."""
        images = (cell.render(-knock / _RATE).image for knock in itertools.count(1))
        stamps = itertools.count(10**8, 10**8)
        self.probe.send_until(
            lambda: self._send(next(images), next(stamps)),
            lambda: self._observations and self._forecasts,
            "the nodes",
        )

    def ask(self, image: Array, stamp_ns: int) -> tuple[Observation, Forecast]:
        """Send an image, and wait for what each node makes of it."""
        self._send(image, stamp_ns)
        forecast = read_forecast(self._answer(self._forecasts, stamp_ns))
        return read_observation(self._answer(self._observations, stamp_ns)), forecast

    def _send(self, image: Array, stamp_ns: int) -> None:
        self._images.publish(MESSAGES.image(MESSAGES.header(stamp_ns, "camera"), image, "bgr8"))

    def _answer(self, messages: list[Any], stamp_ns: int) -> Any:
        self.probe.wait_until(
            lambda: messages and nanoseconds(messages[-1].header.stamp) == stamp_ns, "a forecast"
        )
        return messages.pop()


def _play(cell: Cell, link: _Link, frames: int, show: Show) -> None:
    """Each frame waits for its answer, so a slow machine makes the same video, later.

    The speed_scale node would rightly stop for such a camera. So its governor runs here, on the
    scene's clock.
    """
    low, high = cell.ZONE
    governor = Replay(GovernorSettings(zone_frame=cell.FRAME, zone_min=low, zone_max=high))
    overlay, began = Overlay(), time.monotonic()
    robot_seconds, stood, was_inside = 0.0, 0.0, False
    print(f"a rendered cell, seen by a plain camera; metres are in {cell.FRAME}")
    for index in range(frames):
        now = index / _RATE
        frame = cell.render(now, robot_seconds)
        observation, forecast = link.ask(frame.image, _START_NS + index * 10**9 // _RATE)
        limit = governor.update(forecast)
        show(overlay.draw(frame.image, observation, forecast, limit), now)
        if index % _PRINT_EVERY == 0:
            print(_summary(now, forecast, limit), flush=True)
        is_inside = np.array_equal(frame.hand_points[1], frame.hand_points[1].clip(low, high))
        if is_inside and not was_inside:
            print(f"the hand's centre enters the zone; the robot has stood still for {stood:.2f} s")
        was_inside = is_inside
        robot_seconds += limit.scale / _RATE
        stood = 0.0 if limit.scale else stood + 1 / _RATE
        link.probe.spin_for(began + (index + 1) / _RATE - time.monotonic())


def _summary(now: float, forecast: Forecast, limit: Limit) -> str:
    line = f"{now:4.1f} s  {forecast.status.value:10}"
    if (hand := forecast.right) and hand.points:
        here, there = (" ".join(f"{v:5.2f}" for v in hand.points[i].xyz) for i in (0, -1))
        line += f"  right hand {here} -> {there} in {hand.waypoints[-1].dt:g} s"
    return f"{line}  speed {limit.scale:4.0%}: {limit.reason}"
