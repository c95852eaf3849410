"""Sends the rendered sample through both nodes over DDS, and shows what a subscriber gets."""

import itertools
import os
import time
from pathlib import Path
from typing import Any

from sensor_msgs.msg import Image

from emag_ros.messages.reading import nanoseconds, read_forecast, seconds
from emag_ros.msg import HandForecast
from emag_ros.outputs.video_writer import VideoWriter
from emag_ros.recordings.images import ImageDecoder
from emag_ros.ros.launching import plan, stay_on_this_machine
from emag_ros.ros.tools.probe import Probe
from emag_ros.ros.tools.session import command_node
from emag_ros.ros.tools.supervisor import Supervisor
from emag_ros.ros.wiring.messages import MESSAGES
from emag_ros.sample import Scene

_RATE = 30
_SIZE = (640, 480)
_PRINT_EVERY = 8  # frames
_START_NS = 10**12  # far enough from the knocks' stamps to begin a new history


def run_demo(video_path: Path, duration: float) -> int:
    """Returns the number of forecasts received."""
    stay_on_this_machine()
    namespace = f"/emag_demo_{os.getpid()}"  # apart from any real system on this machine
    scene, decoder = Scene(0, _SIZE), ImageDecoder()
    launch = plan({"namespace": namespace, "image_topic": f"{namespace}/camera/image_raw"})
    with (
        Supervisor(launch) as nodes,
        command_node("emag_demo") as node,
        VideoWriter(video_path) as video,
    ):
        probe = Probe(node, nodes.poll)
        images = node.create_publisher(Image, f"{namespace}/camera/image_raw", 10)
        forecasts = probe.collect(HandForecast, f"{namespace}/hand_forecast")
        drawings = probe.collect(Image, f"{namespace}/debug_image")

        def send(moment: float, stamp_ns: int) -> None:
            header = MESSAGES.header(stamp_ns, "camera")
            images.publish(MESSAGES.image(header, scene.render(moment).image, "bgr8"))

        def answer(messages: list[Any], stamp_ns: int) -> Any:
            probe.wait_until(
                lambda: messages and nanoseconds(messages[-1].header.stamp) == stamp_ns,
                "a forecast",
            )
            return messages.pop()

        knocks = itertools.count(1)
        probe.send_until(
            lambda: send(0, next(knocks) * 10**8), lambda: forecasts and drawings, "the nodes"
        )
        began, frames = time.monotonic(), max(round(duration * _RATE), 1)
        for frame in range(frames):
            # Each frame waits for its answer, so a slow machine makes the same video, later.
            stamp_ns = _START_NS + frame * 10**9 // _RATE
            send(frame / _RATE, stamp_ns)
            forecast, drawing = (
                answer(forecasts, stamp_ns),
                decoder.decode(answer(drawings, stamp_ns)),
            )
            if frame % _PRINT_EVERY == 0:
                print(_summary(forecast), flush=True)
            assert drawing is not None
            video.write(drawing, frame / _RATE)
            probe.spin_for(began + (frame + 1) / _RATE - time.monotonic())
    return frames


def _summary(message: Any) -> str:
    forecast = read_forecast(message)
    line = f"{seconds(message.header.stamp) - _START_NS / 1e9:5.2f} s  {forecast.status.value:10}"
    for side, hand in forecast.hands.items():
        last = hand.waypoints[-1]
        now, later = (f"({x:4.0f}, {y:4.0f})" for x, y in (hand.xy, last.anchored))
        line += f"  {side} {now} -> {later} in {last.dt:g} s"
    return line
