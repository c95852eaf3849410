"""`python -m emag_ros.bench.soak MINUTES`: the nodes under abuse, for a long time, on loopback.

A 30 Hz bag of a rendered cell loops, with corrupt frames, changes of size and pauses, while tags
give the head's pose and the governor runs. Each node is killed once near the start and once near
the end. The exit status is 1 if a check fails.
"""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from emag_ros.bench.footage import RATE
from emag_ros.bench.machine import isolate_dds, megabytes
from emag_ros.core.camera import Camera
from emag_ros.core.clock import nanoseconds
from emag_ros.core.tables import Table
from emag_ros.core.topics import info_topic_beside
from emag_ros.messages.reading import read_forecast
from emag_ros.messages.writing import MessageWriter
from emag_ros.outputs.mcap_writer import bag_types, mcap_writer
from emag_ros.ros.launching import plan
from emag_ros.ros.tools.probe import Probe
from emag_ros.ros.tools.session import command_node
from emag_ros.ros.tools.supervisor import Supervisor
from emag_ros.ros.wiring.messages import message_class
from emag_ros.ros.wiring.parameters import DEFAULT_IMAGE_TOPIC
from emag_ros.sample import Cell

_NODES = ("preprocess", "forecast", "speed_scale")
_INFO_TOPIC = info_topic_beside(DEFAULT_IMAGE_TOPIC)
_SCENES = ((640, 480), (848, 480), (480, 640))  # ten seconds of each, and then a pause
_PAUSE = 3.5  # seconds
_CORRUPT_EVERY = 97  # frames
_SETTLING = 60.0  # seconds before memory counts
_MOST_GROWTH = 10.0  # megabytes
_MOST_SLOWING = 1.25
_FEWEST_POSES = 0.9  # of the forecasts


def write_inputs(folder: Path) -> dict[str, Any]:
    """Write a bag of JPEG frames and its tags file, and return the launch's arguments."""
    messages, bag, tags = MessageWriter(bag_types), folder / "soak.mcap", folder / "tags.yaml"
    with mcap_writer(bag, {}) as add:
        for number, size in enumerate(_SCENES):
            cell = Cell(0, size)
            camera = Camera(cell.camera_matrix, size=size)
            for index in range(10 * RATE):
                stamp_ns = round((1 + number * (10 + _PAUSE) + index / RATE) * 1e9)
                header = messages.header(stamp_ns, "camera")
                image = messages.jpeg(header, cell.render(index / RATE).image)
                if index % _CORRUPT_EVERY == _CORRUPT_EVERY - 1:
                    image.data = image.data[: len(image.data) // 2]
                add(_INFO_TOPIC, messages.camera_info(header, camera), stamp_ns)
                add(DEFAULT_IMAGE_TOPIC, image, stamp_ns)
    tags.write_text(cell.tags.to_yaml())
    zone = {"zone_min": Cell.ZONE[0], "zone_max": Cell.ZONE[1]}
    return {"bag": bag, "loop": True, "tags": tags, "speed_scale": True, **zone}


class _Listener:
    """Hears the images too, to time each forecast from its own."""

    def __init__(self, node: Any) -> None:
        self.images = self.not_finite = 0
        self.have_poses: list[bool] = []
        self.scales: list[tuple[float, float]] = []  # when each came, and its value
        self.latencies: list[float] = []
        self._heard: dict[int, float] = {}
        image_type = message_class("sensor_msgs/CompressedImage")
        node.create_subscription(image_type, DEFAULT_IMAGE_TOPIC, self._on_image, 10)
        forecast_type = message_class("emag_ros/HandForecast")
        node.create_subscription(forecast_type, "/emag/hand_forecast", self._on_forecast, 10)
        scale_type = message_class("std_msgs/Float64")
        node.create_subscription(scale_type, "/emag/speed_scale", self._on_scale, 10)

    def _on_scale(self, message: Any) -> None:
        self.scales.append((time.monotonic(), message.data))

    def _on_image(self, image: Any) -> None:
        self.images += 1
        self._heard[nanoseconds(image.header.stamp)] = time.monotonic()

    def _on_forecast(self, message: Any) -> None:
        if heard := self._heard.pop(nanoseconds(message.header.stamp), None):
            self.latencies.append(1e3 * (time.monotonic() - heard))
        forecast = read_forecast(message)
        self.have_poses.append(forecast.head_pose is not None)
        text = json.dumps(asdict(replace(forecast, camera=None)))
        self.not_finite += "NaN" in text or "Infinity" in text


def soak(arguments: dict[str, Any], minutes: float) -> tuple[Table, bool]:
    """Return the figures, and whether all is well."""
    with Supervisor(plan(arguments)) as nodes, command_node("emag_soak") as node:
        listener, probe = _Listener(node), Probe(node, nodes.poll)

        def run_for(seconds: float) -> None:
            deadline = time.monotonic() + seconds
            probe.wait_until(lambda: time.monotonic() > deadline, "the end", seconds + 1)

        def seconds_to_recover(name: str) -> float:
            began, victim = time.monotonic(), nodes.processes[name]
            victim.kill()
            probe.wait_until(lambda: nodes.processes[name] is not victim, "the respawn")
            outputs = listener.scales if name == "speed_scale" else listener.latencies
            before = len(outputs)
            probe.wait_until(lambda: len(outputs) > before + 3, f"{name} to work again")
            return time.monotonic() - began

        probe.wait_until(lambda: listener.latencies, "forecasts")
        recoveries = [seconds_to_recover(name) for name in _NODES]
        survivors = {name: nodes.processes[name] for name in _NODES}
        run_for(min(_SETTLING, 30 * minutes))
        memory = [megabytes(process.pid) for process in survivors.values()]
        first, images = len(listener.latencies), listener.images
        listener.scales.clear()
        run_for(max(60 * minutes - _SETTLING, 30 * minutes))
        steady, images = listener.latencies[first:], listener.images - images
        times, scales = np.transpose(listener.scales)
        crashes = sum(nodes.processes[name] is not process for name, process in survivors.items())
        growth = max(
            megabytes(nodes.processes[n].pid) - mb for n, mb in zip(_NODES, memory, strict=True)
        )
        recoveries += [seconds_to_recover(name) for name in _NODES]

    early, *_, late = (float(np.median(fifth)) for fifth in np.array_split(steady, 5))
    poses = float(np.mean(listener.have_poses))
    figures = {
        "frames, after settling": images,
        "answered, of which 1% were corrupt": len(steady) / images,
        "crashes": crashes,
        "forecasts with the head's pose": poses,
        "lowest speed scale": scales.min(),
        "highest speed scale": scales.max(),
        "longest between two scales, s": np.diff(times).max(),
        "forecasts with a NaN": listener.not_finite,
        "median latency in the first fifth, ms": early,
        "and in the last fifth": late,
        "largest growth of a node, MB": growth,
        "longest from a kill to the node's output, s": max(recoveries),
    }
    well = (
        not (crashes or listener.not_finite)
        and poses > _FEWEST_POSES
        and 0 == scales.min() < scales.max() <= 1
        and growth < _MOST_GROWTH
        and late < _MOST_SLOWING * early
    )
    return Table(
        f"Soak of {minutes:g} minutes", {k: {"value": v} for k, v in figures.items()}
    ), well


def main() -> int:
    """Run it, and print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float)
    minutes = parser.parse_args().minutes
    isolate_dds()
    with tempfile.TemporaryDirectory() as folder:
        table, well = soak(write_inputs(Path(folder)), minutes)
    print(table.markdown())
    return 0 if well else 1


if __name__ == "__main__":
    sys.exit(main())
