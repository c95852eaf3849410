"""Which processes to start, and with what. `ros2 launch` and `emag run` both ask here."""

import json
import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emag_ros.core.errors import EmagError
from emag_ros.ros.wiring.parameters import (
    DEFAULT_IMAGE_TOPIC,
    NODES,
    own_values,
    read_parameter_file,
)

# Name -> description. Each is empty unless given, so that a parameter file's value can stand.
ARGUMENTS = {
    "image_topic": f"The camera's images, raw or compressed; {DEFAULT_IMAGE_TOPIC} by default.",
    "bag": "A bag, video or frame folder to replay. Everything stops at its end.",
    "namespace": "Of the nodes and their topics; emag by default. One for each wearer.",
    "params_file": "A ROS parameter file, like config/forecast.yaml. Arguments override it.",
    "device": "auto, cpu, cuda or tensorrt.",
    "detector_model": "fast (a CPU's default), accurate (a GPU's) or an ONNX file.",
    "forecast_model": "An ONNX file, or hold, mean, cvm or kf.",
    "mounting": "How the camera's picture lies, such as upside_down.",
    "camera_info_topic": "For rays; the camera_info beside image_topic by default.",
    "calibration": "A ROS camera YAML file, for a camera that sends no CameraInfo.",
    "fov": "Degrees across the image, for a camera that has no calibration.",
    "depth_topic": "Depth aligned with the images, for 3D points.",
    "target_frame": "The TF frame of the 3D points.",
}
SWITCHES = {
    "use_sim_time": "Follow /clock. On by default with a bag.",
    "loop": "Replay the bag for ever.",
    "one_process": "Run both nodes in one process.",
    "speed_scale": "Also start the speed_scale node, with its zone in target_frame.",
}

# glibc otherwise maps and unmaps each large frame, which at 1080p costs a fifth of a core.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}


@dataclass(frozen=True)
class Plan:
    """The processes of one launch."""

    namespace: str
    executables: dict[str, list[str]]  # each with its arguments after --ros-args
    play_arguments: list[str]  # for `emag`; empty without a bag
    environment: dict[str, str]  # to add


def plan(given: Mapping[str, Any]) -> Plan:
    """Check the arguments, which may be text as `ros2 launch` gives it, and plan the launch."""
    values: dict[str, Any] = {name: str(given[name]) for name in ARGUMENTS if given.get(name)}
    switches = {
        name: _switch(name, given[name]) for name in SWITCHES if given.get(name) not in ("", None)
    }
    namespace = "/" + values.pop("namespace", "emag").strip("/")
    if not re.fullmatch(r"/|(/[A-Za-z_]\w*)+", namespace, re.ASCII):
        raise EmagError(
            f"namespace is {namespace!r}: use letters, digits and _, with no digit first"
        )
    bag, params_file = values.pop("bag", ""), values.pop("params_file", "")
    if "use_sim_time" in switches:
        values["use_sim_time"] = switches["use_sim_time"]
    parameters = _parameters(values, params_file, namespace, replaying=bool(bag))

    if switches.get("one_process"):
        chosen = {"both": parameters["forecast"] | parameters["preprocess"]}
    else:
        chosen = {node: parameters[node] for node in ("preprocess", "forecast")}
    if switches.get("speed_scale"):
        chosen["speed_scale"] = parameters["speed_scale"]
    executables = {name: _ros_arguments(namespace, own) for name, own in chosen.items()}

    play_arguments = []
    if bag:
        topic = posixpath.join(namespace, parameters["preprocess"]["image_topic"])
        # The forecast node takes one of these, by its model.
        either = [
            posixpath.join(namespace, name) for name in ("observation", "pictured_observation")
        ]
        play_arguments = [
            *("play", str(Path(bag).expanduser()), "--image-topic", topic),
            *("--wait-for", ",".join(either)),
            *["--loop"] * switches.get("loop", False),
        ]
    environment = {name: value for name, value in _MALLOC.items() if name not in os.environ}
    return Plan(namespace, executables, play_arguments, environment)


def stay_on_this_machine() -> None:
    """Keep the DDS traffic of this process and its children off the network."""
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"


def _parameters(
    arguments: dict[str, Any], params_file: str, namespace: str, *, replaying: bool
) -> dict[str, dict[str, Any]]:
    """Each node's, checked. Merged here, as ROS's order of precedence varies by distribution."""
    from_file = (
        read_parameter_file(Path(params_file).expanduser(), namespace) if params_file else {}
    )
    merged = {
        node: {"use_sim_time": replaying, **from_file.get(node, {}), **own_values(node, arguments)}
        for node in NODES
    }
    # CameraInfo is looked for beside the images, and the zone is in the frame of the points.
    image_topic = merged["preprocess"].setdefault("image_topic", DEFAULT_IMAGE_TOPIC)
    merged["forecast"]["image_topic"] = image_topic
    if frame := merged["forecast"].get("target_frame"):
        merged["speed_scale"].setdefault("zone_frame", frame)
    return merged


def _ros_arguments(namespace: str, parameters: Mapping[str, Any]) -> list[str]:
    arguments = ["-r", f"__ns:={namespace}"]
    for name, value in parameters.items():  # as JSON, or ROS would take the text 0 for a number
        arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return arguments


def _switch(name: str, value: object) -> bool:
    meanings = {"true": True, "1": True, "false": False, "0": False}
    if str(value).lower() not in meanings:
        raise EmagError(f"{name} is {value!r}: it must be true or false")
    return meanings[str(value).lower()]
