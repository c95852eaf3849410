"""From an image published to its forecast received, with camera and nodes on two cores."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from tqdm import tqdm

from emag_ros.bench.footage import RATE, SIZES, Frames, at_size, back_and_forth
from emag_ros.bench.machine import isolate_dds, megabytes, pinned
from emag_ros.core.clock import nanoseconds
from emag_ros.core.tables import Figure, Table
from emag_ros.ros.launching import plan
from emag_ros.ros.tools.probe import Probe
from emag_ros.ros.tools.session import command_node
from emag_ros.ros.tools.supervisor import Supervisor
from emag_ros.ros.wiring.messages import MESSAGES, message_class
from emag_ros.ros.wiring.parameters import DEFAULT_IMAGE_TOPIC

# Size, whether as JPEG, and the launch arguments.
_CASES: dict[str, tuple[str, bool, dict[str, Any]]] = {
    "VGA": ("VGA", False, {}),
    "VGA, one process": ("VGA", False, {"one_process": True}),
    "1080p": ("1080p", False, {}),
    "1080p JPEG": ("1080p", True, {}),
    "VGA, accurate": ("VGA", False, {"detector_model": "accurate"}),
}
_DISTINCT_FRAMES = 40  # at 1080p, each takes 6 MB


def time_topics(clip: Frames, seconds: float) -> Table:
    """Each case runs that long at 30 Hz, and then a bare relay of the same images does."""
    isolate_dds()
    table = Table(f"Topics at {RATE} Hz, two cores: image published to forecast received")
    with pinned(2):
        for name, (size, as_jpeg, arguments) in tqdm(_CASES.items(), "on topics", disable=None):
            header = MESSAGES.header(0, "camera")
            pictures = (at_size(image, SIZES[size]) for image in clip[:_DISTINCT_FRAMES])
            images = [
                MESSAGES.jpeg(header, picture)
                if as_jpeg
                else MESSAGES.image(header, picture, "bgr8")
                for picture in pictures
            ]
            table.rows[name] = _time_case(images, round(seconds * RATE), arguments)
    return table


def _time_case(
    images: list[Any], count: int, arguments: dict[str, Any]
) -> dict[str, Figure | float]:
    launch = plan(arguments)
    with command_node("emag_bench") as node:
        camera = _Camera(Probe(node), back_and_forth(images), type(images[0]))
        began = time.monotonic()
        with Supervisor(launch) as nodes:
            first, latencies = camera.run("emag_ros/HandForecast", "/emag/hand_forecast", count)
            memory = max(megabytes(process.pid) for process in nodes.processes.values())

        kind = f"sensor_msgs/{type(images[0]).__name__}"
        command = [
            sys.executable,
            "-m",
            "emag_ros.ros.tools.relay",
            kind,
            DEFAULT_IMAGE_TOPIC,
            "/relayed",
        ]
        with subprocess.Popen(command, env=os.environ | launch.environment) as relay:
            try:
                _, relayed = camera.run("geometry_msgs/PointStamped", "/relayed", count // 2)
            finally:
                relay.terminate()
    return {
        "mean, ms": float(np.mean(latencies)),
        "p99, ms": float(np.percentile(latencies, 99)),
        "bare relay, ms": float(np.mean(relayed)),
        "frames answered": len(latencies) / count,
        "largest node, MB": memory,
        "start to first forecast, s": first - began,
    }


class _Camera:
    """Stamps each image with the monotonic clock, so that an answer's age is its latency."""

    def __init__(self, probe: Probe, images: Iterator[Any], kind: Any) -> None:
        self._probe, self._images = probe, images
        self._publisher = probe.node.create_publisher(kind, DEFAULT_IMAGE_TOPIC, 10)

    def run(self, answer_type: str, topic: str, count: int) -> tuple[float, list[float]]:
        """When the first answer came, and the milliseconds for each of `count` later images."""
        answers: list[tuple[int, int]] = []
        subscription = self._probe.node.create_subscription(
            message_class(answer_type),
            topic,
            lambda answer: answers.append((nanoseconds(answer.header.stamp), time.monotonic_ns())),
            10,
        )
        self._probe.send_until(self._send, lambda: answers, topic)
        self._probe.spin_for(0.5)
        start = time.monotonic()
        for index in range(1, count + 1):
            self._send()
            self._probe.spin_for(start + index / RATE - time.monotonic())
        self._probe.spin_for(0.5)
        self._probe.node.destroy_subscription(subscription)
        latencies = [(got - sent) / 1e6 for sent, got in answers if sent >= start * 1e9]
        return answers[0][1] / 1e9, latencies

    def _send(self) -> None:
        image = next(self._images)
        image.header.stamp = MESSAGES.time(time.monotonic_ns())
        self._publisher.publish(image)
