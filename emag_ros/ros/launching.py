"""Which processes to start, and with what. `ros2 launch` and `emag run` both ask here."""

import json
import os
import posixpath
import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emag_ros.core.errors import EmagError
from emag_ros.core.settings import read_yaml, refuse_unknown
from emag_ros.ros.wiring.parameters import (
    DEFAULT_IMAGE_TOPIC,
    NODES,
    own_values,
    read_parameter_file,
)

# Name -> description. Each is empty unless given, so that a parameter file's value can stand.
# Any other parameter of the nodes can be given by its name too.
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
    "tags": "A tags file, for the head's pose from printed tags.",
    "hand_size": "Metres: 0.73 of the length of the wearer's hand. An adult's by default.",
    "zone_min": "The lowest x,y,z of the robot's zone, in metres. Named zones go in params_file.",
    "zone_max": "Its highest x,y,z.",
    "wearers": "The namespaces, such as ann,bob, whose forecasts give one speed scale.",
    "adapters": "Any of ros2_control,ur,servo,nav2,moveit,tf,paths,detections.",
}
SWITCHES = {
    "use_sim_time": "Follow /clock. On by default with a bag.",
    "loop": "Replay the bag for ever.",
    "one_process": "Run both nodes in one process.",
    "rviz": "Also start RViz, in the frame of the forecasts.",
    "speed_scale": "Also start the speed_scale node, which needs a zone.",
}

# glibc otherwise maps and unmaps each large frame, which at 1080p costs a fifth of a core.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}


@dataclass(frozen=True)
class Plan:
    """The processes of one launch."""

    namespace: str
    executables: dict[str, list[str]]  # each with its arguments after --ros-args
    commands: dict[str, list[str]]  # subcommands of `emag`, each with its arguments
    environment: dict[str, str]  # to add


def plan(given: Mapping[str, Any], under: str = "/") -> Plan:
    """Check the arguments, which may be text as `ros2 launch` gives it, and plan the launch.

    A relative namespace is put `under` that one.
    """
    known = [name for kind in NODES.values() for name in kind.declarations(given)]
    refuse_unknown(given, [*ARGUMENTS, *SWITCHES, *known], "a launch argument")
    values = {name: value for name, value in given.items() if value not in ("", None)}
    switches = {name: _switch(name, values.pop(name)) for name in SWITCHES if name in values}
    namespace = full_namespace(str(values.pop("namespace", "emag")), under)
    bag, params_file = str(values.pop("bag", "")), str(values.pop("params_file", ""))
    if "use_sim_time" in switches:
        values["use_sim_time"] = switches["use_sim_time"]
    parameters = node_parameters(values, params_file, namespace, replaying=bool(bag))
    chosen = _chosen(parameters, switches)
    for name in values:
        if not any(name in own for own in chosen.values()):
            owner = next(node for node, own in parameters.items() if name in own)
            raise EmagError(f"{name} is for the {owner} node, which is off; set {owner} too")

    commands = {}
    if bag:
        topic = posixpath.join(namespace, parameters["preprocess"]["image_topic"])
        # The forecast node takes one of these, by its model.
        either = [
            posixpath.join(namespace, name) for name in ("observation", "pictured_observation")
        ]
        commands["play"] = [
            *(str(Path(bag).expanduser()), "--image-topic", topic),
            *("--wait-for", ",".join(either)),
            *["--loop"] * switches.get("loop", False),
        ]
    if switches.get("rviz"):
        follows_clock = parameters["forecast"]["use_sim_time"]
        commands["rviz"] = ["--namespace", namespace, *["--use-sim-time"] * follows_clock]
    environment = {name: value for name, value in _MALLOC.items() if name not in os.environ}
    environment["EMAG_LAUNCH_ID"] = uuid.uuid4().hex  # by which a respawned node finds its memory
    executables = {name: _ros_arguments(namespace, own) for name, own in chosen.items()}
    return Plan(namespace, executables, commands, environment)


def full_namespace(name: str, under: str = "/") -> str:
    """Checked, and with its leading slash."""
    namespace = "/" + posixpath.join(under, name).strip("/")
    if not re.fullmatch(r"/|(/[A-Za-z_]\w*)+", namespace, re.ASCII):
        raise EmagError(
            f"namespace is {namespace!r}: use letters, digits and _, with no digit first"
        )
    return namespace


def stay_on_this_machine() -> None:
    """Keep the DDS traffic of this process and its children off the network."""
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"


def node_parameters(
    arguments: dict[str, Any], params_file: str, namespace: str, *, replaying: bool
) -> dict[str, dict[str, Any]]:
    """Merge and check each node's values, as ROS's order of precedence varies by distribution."""
    from_file = (
        read_parameter_file(Path(params_file).expanduser(), namespace) if params_file else {}
    )
    merged = {
        node: {
            "use_sim_time": replaying,
            **from_file.get(node, {}),
            **own_values(node, _as_declared(node, arguments)),
        }
        for node in NODES
    }
    # CameraInfo is looked for beside the images, and the zone is in the frame of the points.
    image_topic = merged["preprocess"].setdefault("image_topic", DEFAULT_IMAGE_TOPIC)
    merged["forecast"]["image_topic"] = image_topic
    if tags := merged["forecast"].get("tags") or merged["preprocess"].get("tags"):
        merged["forecast"]["tags"] = merged["preprocess"]["tags"] = tags
    frame = merged["forecast"].get("target_frame")
    if tags and not frame and (path := Path(tags).expanduser()).is_file():
        frame = read_yaml(path).get("frame")
    if frame:
        merged["speed_scale"].setdefault("zone_frame", frame)
    return merged


def settings_of(node: str, parameters: Mapping[str, Any]) -> Any:
    """Make a node's settings from its parameters, which also hold ROS's own."""
    own = parameters.keys() & NODES[node].declarations(parameters)
    return NODES[node]().updated({name: parameters[name] for name in own})


def _as_declared(node: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Paths as text, and text such as a,b or [a, b] as a list where the node wants one."""
    declared, values = NODES[node].declarations(arguments), dict(arguments)
    for name in values.keys() & declared.keys():
        if isinstance(declared[name].default, str):
            values[name] = str(values[name])
        elif isinstance(declared[name].default, tuple) and isinstance(values[name], str):
            values[name] = re.findall(r"[^][(),'\"\s]+", values[name])
    return values


def _chosen(
    parameters: Mapping[str, dict[str, Any]], switches: Mapping[str, bool]
) -> dict[str, dict[str, Any]]:
    """The executables to start, with their parameters."""
    if switches.get("one_process"):
        chosen = {"both": parameters["forecast"] | parameters["preprocess"]}
    else:
        chosen = {node: parameters[node] for node in ("preprocess", "forecast")}
    governor = parameters["speed_scale"]
    if switches.get("speed_scale"):
        settings_of("speed_scale", governor).all_zones()
        chosen["speed_scale"] = governor
    if parameters.get("adapters", {}).get("adapters"):
        chosen["adapters"] = {"wearers": governor.get("wearers", ()), **parameters["adapters"]}
    return chosen


def _ros_arguments(namespace: str, parameters: Mapping[str, Any]) -> list[str]:
    arguments = ["-r", f"__ns:={namespace}"]
    for name, value in parameters.items():  # as JSON, or ROS would take the text 0 for a number
        if value != ():  # rcl can't tell an empty list's type
            arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return arguments


def _switch(name: str, value: object) -> bool:
    meanings = {"true": True, "1": True, "false": False, "0": False}
    if str(value).lower() not in meanings:
        raise EmagError(f"{name} is {value!r}: it must be true or false")
    return meanings[str(value).lower()]
