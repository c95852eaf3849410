"""Every node's parameters. This file imports no rclpy, so launch files can check them early."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emag_ros.core.devices import DEVICES
from emag_ros.core.errors import EmagError
from emag_ros.core.settings import Setting, Settings, read_yaml, refuse_unknown, setting
from emag_ros.core.view import MOUNTINGS
from emag_ros.perception.tracker import BRIDGE_SECONDS
from emag_ros.planning.robots import RobotSettings
from emag_ros.planning.settings import GovernorSettings
from emag_ros.spatial.settings import SpatialSettings

DEFAULT_IMAGE_TOPIC = "/camera/image_raw"

_SLIP = 0.86  # difflib's likeness of a name to one of ours that is a letter or two off
_ROS_OWN = ("use_sim_time", "qos_overrides", "start_type_description_service")
_ROS_SETTINGS = {
    "use_sim_time": Setting(False, ""),
    "depth": Setting(10, "", (1, 10**6)),
    "history": Setting("", "", choices=("keep_last", "keep_all", "system_default")),
    "reliability": Setting("", "", choices=("reliable", "best_effort", "system_default")),
}


@dataclass(frozen=True)
class NodeSettings(Settings):
    """What all our nodes have."""

    autostart: bool = setting(True, "Configure and activate at start. Off for a lifecycle manager.")


@dataclass(frozen=True)
class _CameraNodeSettings(NodeSettings):
    image_topic: str = setting(
        DEFAULT_IMAGE_TOPIC,
        "Raw or compressed images. With no publisher, its `/compressed` is used.",
    )
    device: str = setting("auto", "What runs the network.", choices=DEVICES)


@dataclass(frozen=True)
class PreprocessSettings(_CameraNodeSettings):
    """The preprocess node's parameters."""

    detector_model: str = setting(
        "",
        "`fast`, `accurate` or an ONNX file. Empty for `fast` on a CPU and `accurate` on a GPU.",
        live=True,
    )
    mounting: str = setting(
        "upright", "How the camera's picture lies.", choices=tuple(MOUNTINGS), live=True
    )
    bridge_seconds: float = setting(
        BRIDGE_SECONDS, "How long an unseen hand stays valid.", (0.0, 2.0), live=True
    )
    tags: str = setting("", "The forecast node's tags file, whose tags this node finds.")


@dataclass(frozen=True)
class ForecastSettings(SpatialSettings, _CameraNodeSettings):
    """The forecast node's parameters."""

    forecast_model: str = setting(
        "default", "`default`, an ONNX file, or `hold`, `mean`, `cvm` or `kf`.", live=True
    )
    depth_wait: float = setting(
        0.1, "Seconds to wait for a depth image that is about to arrive.", (0.0, 0.5), live=True
    )
    transform_wait: float = setting(
        0.02, "Seconds to wait for a transform that is about to arrive.", (0.0, 0.5), live=True
    )


@dataclass(frozen=True)
class SpeedScaleSettings(GovernorSettings, NodeSettings):
    """The speed_scale node's parameters."""


@dataclass(frozen=True)
class AdapterSettings(RobotSettings, NodeSettings):
    """The adapters node's parameters."""


NODES: dict[str, type[NodeSettings]] = {
    "preprocess": PreprocessSettings,
    "forecast": ForecastSettings,
    "speed_scale": SpeedScaleSettings,
    "adapters": AdapterSettings,
}


def own_values(node: str, given: dict[str, Any], *, shared: bool = True) -> dict[str, Any]:
    """The node's and ROS's own among the values, checked.

    If they are `shared` with other nodes, a name is refused only if it is a slip for one of ours.
    """
    own = NODES[node].declarations(given)
    for_ros = {name: value for name, value in given.items() if name.split(".")[0] in _ROS_OWN}
    names = [name for name in given if name not in for_ros]
    if shared:
        known = _all_names(given)
        refuse_unknown([name for name in names if _resembles(name, known)], known)
    else:
        refuse_unknown(names, own)
    for name, value in for_ros.items():  # rclpy would crash on these, and be respawned
        if declaration := _ROS_SETTINGS.get(name.rpartition(".")[2]):
            for_ros[name] = declaration.checked(name, value)
    return for_ros | {name: own[name].checked(name, given[name]) for name in given if name in own}


def read_parameter_file(path: Path, namespace: str) -> dict[str, dict[str, Any]]:
    """Each node's values in a ROS parameter file.

    rcl is not used, as `emag forecast` has no ROS, and rcl refuses [0.2, 0, 0] and passes over a
    misspelt section, which leaves the defaults in force unnoticed. Other nodes' values are left.
    """
    if not path.is_file():
        raise EmagError(f"{path}: no such parameter file")
    values: dict[str, dict[str, Any]] = {node: {} for node in NODES}
    elsewhere = []  # sections for nodes like ours in another namespace
    for name, given in _sections(read_yaml(path), "", path):
        scope, _, last = name.lower().rpartition("/")
        in_scope = name == "/**" or scope in ("/**", "/*", namespace.lower().rstrip("/"))
        nodes = [node for node in NODES if in_scope and last in (node, "*", "**")]
        looks_ours = not given.keys().isdisjoint(_all_names(given))
        try:
            if not nodes and looks_ours and (in_scope or not scope):
                if difflib.get_close_matches(last, NODES, cutoff=0.75):
                    refuse_unknown([last], NODES, "a node")
                if last in NODES:
                    raise EmagError(
                        f"no node is named, as ours are in a namespace; write /**/{last}"
                    )
            for node in nodes:
                values[node] |= own_values(node, given, shared=len(nodes) > 1)
        except EmagError as error:
            raise EmagError(f"{path}: under {name}, {error}") from error
        if looks_ours and not in_scope and last in (*NODES, "*", "**"):
            elsewhere.append(name)
    if elsewhere and not any(own.keys() - _ROS_OWN for own in values.values()):
        raise EmagError(
            f"{path}: none of its sections ({', '.join(elsewhere)}) names a node in the namespace "
            f"{namespace}; write them as /**/preprocess and /**/forecast"
        )
    return values


def _all_names(given: Iterable[str]) -> list[str]:
    return [name for kind in NODES.values() for name in kind.declarations(given)]


def _resembles(name: str, known: list[str]) -> bool:
    return bool(difflib.get_close_matches(name, known, cutoff=_SLIP))


def _sections(mapping: Any, name: str, path: Path) -> list[tuple[str, dict[str, Any]]]:
    if not isinstance(mapping, dict):
        raise EmagError(f"{path}: {name.rpartition('/')[2]} is not under `ros__parameters:`")
    sections = []
    for key, value in mapping.items():
        if str(key).lower() == "ros__parameters" and isinstance(value, dict | None):
            sections.append((name, _flattened(value or {})))
        else:
            sections += _sections(value, f"{name}/{str(key).strip('/')}", path)
    return sections


def _flattened(mapping: dict[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Nested names are joined by dots. Our own are read in any letter case."""
    flat: dict[str, Any] = {}
    for key, value in mapping.items():
        name = f"{prefix}{key}" if prefix or "." in str(key) else str(key).lower()
        flat |= _flattened(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat
