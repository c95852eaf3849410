"""Plays a rendered cell's camera and its robot, with the nodes between them over DDS."""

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
from emag_ros.forecasting.forecast import Forecast
from emag_ros.messages.reading import nanoseconds, read_forecast
from emag_ros.messages.zones import read_zones
from emag_ros.msg import HandForecast, Zones
from emag_ros.planning.limit import Limit
from emag_ros.recordings.images import ImageDecoder
from emag_ros.ros.launching import Plan, plan, stay_on_this_machine
from emag_ros.ros.tools.probe import Probe
from emag_ros.ros.tools.session import command_node
from emag_ros.ros.tools.supervisor import Supervisor
from emag_ros.ros.wiring.messages import MESSAGES
from emag_ros.sample import Cell

_RATE = 30
_PRINT_EVERY = 6  # frames
_START_NS = 10**12  # far enough from the knocks' stamps to begin a new history


def run_demo(show: Callable[[Array, float], None], duration: float) -> int:
    """Give `show` each drawn frame and its seconds. Returns the number of forecasts received."""
    stay_on_this_machine()
    cell, frames = Cell(), max(round(duration * _RATE), 1)
    with tempfile.TemporaryDirectory() as folder:
        launch = _plan(cell, Path(folder))
        with Supervisor(launch) as nodes, command_node("emag_demo") as node:
            link = _Link(Probe(node, nodes.poll), launch.namespace)
            link.connect(cell)
            print(f"a rendered cell, seen by a plain camera; metres are in {cell.FRAME}")
            began, robot_seconds, stopped, was_inside = time.monotonic(), 0.0, 0.0, False
            for frame in range(frames):
                # Each frame waits for its answer, so a slow machine shows all of them, later.
                now, stamp_ns = frame / _RATE, _START_NS + frame * 10**9 // _RATE
                forecast, limit, drawn = link.ask(cell.render(now, robot_seconds).image, stamp_ns)
                show(drawn, now)
                robot_seconds += limit.scale / _RATE
                stopped = 0.0 if limit.scale else stopped + 1 / _RATE
                if frame % _PRINT_EVERY == 0:
                    print(_summary(now, forecast, limit), flush=True)
                point = cell.hand_points(now)[1]
                is_inside = np.array_equal(point, point.clip(*cell.ZONE))
                if is_inside and not was_inside:
                    print(f"the hand's centre enters the zone; the robot has stood {stopped:.2f} s")
                was_inside = is_inside
                link.probe.spin_for(began + (frame + 1) / _RATE - time.monotonic())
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
            "speed_scale": True,
            "zone_min": cell.ZONE[0],
            "zone_max": cell.ZONE[1],
            # The scene has a clock of its own, which waits for the renderer.
            "oldest_stamp": 0.0,
            "stale_after": 600.0,
        }
    )


class _Link:
    """The camera's publisher, and what comes back."""

    def __init__(self, probe: Probe, namespace: str) -> None:
        self.probe, self._decoder = probe, ImageDecoder()
        self._images = probe.node.create_publisher(Image, f"{namespace}/camera/image_raw", 10)
        self._forecasts = probe.collect(HandForecast, f"{namespace}/hand_forecast")
        self._drawings = probe.collect(Image, f"{namespace}/debug_image")
        self._zones = probe.collect(Zones, f"{namespace}/zones")

    def connect(self, cell: Cell) -> None:
        """Send frames until every node answers. No two are alike, as a frozen camera's are."""
        images = (cell.render(-knock / _RATE).image for knock in itertools.count(1))
        stamps = itertools.count(10**8, 10**8)
        self.probe.send_until(
            lambda: self._send(next(images), next(stamps)),
            lambda: self._forecasts and self._drawings and self._zones,
            "the nodes",
        )

    def ask(self, image: Array, stamp_ns: int) -> tuple[Forecast, Limit, Array]:
        """The image's forecast, the newest limit, and the overlay."""
        self._send(image, stamp_ns)
        forecast = read_forecast(self._answer(self._forecasts, stamp_ns))
        drawn = self._decoder.decode(self._answer(self._drawings, stamp_ns))
        assert drawn is not None
        del self._zones[:-1]
        return forecast, read_zones(self._zones[0]), drawn

    def _send(self, image: Array, stamp_ns: int) -> None:
        self._images.publish(MESSAGES.image(MESSAGES.header(stamp_ns, "camera"), image, "bgr8"))

    def _answer(self, messages: list[Any], stamp_ns: int) -> Any:
        self.probe.wait_until(
            lambda: messages and nanoseconds(messages[-1].header.stamp) == stamp_ns, "a forecast"
        )
        return messages.pop()


def _summary(now: float, forecast: Forecast, limit: Limit) -> str:
    line = f"{now:4.1f} s  {forecast.status.value:10}"
    if (hand := forecast.right) and hand.points:
        here, there = (" ".join(f"{v:5.2f}" for v in hand.points[i].xyz) for i in (0, -1))
        line += f"  right hand {here} -> {there} in {hand.waypoints[-1].dt:g} s"
    return f"{line}  speed {limit.scale:4.0%}: {limit.reason}"
