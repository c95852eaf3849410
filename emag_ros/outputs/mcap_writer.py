"""Writes ROS 2 messages to an MCAP file with their schemas, without ROS."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from mcap.writer import Writer
from rosbags.interfaces import Nodetype

from emag_ros.messages.definitions import typestore


def bag_types(type_name: str) -> Callable[..., Any]:
    """Constructors of rosbags messages that, like rclpy's, give defaults to missing fields."""
    return partial(_construct, type_name.replace("/", "/msg/"))


def _construct(type_name: str, **given: Any) -> Any:
    fields = {
        name: _field(kind, given.get(name)) for name, kind in typestore().fielddefs[type_name][1]
    }
    return typestore().types[type_name](**fields)


def _field(kind: Any, value: Any) -> Any:
    node, detail = kind
    if node == Nodetype.NAME:
        return _construct(detail) if value is None else value
    if node == Nodetype.BASE:
        return ("" if detail[0] == "string" else 0) if value is None else value
    (item_node, item), length = detail
    if item_node == Nodetype.NAME:
        return value or []
    return np.zeros(length, item[0]) if value is None else np.asarray(value, item[0])


@contextmanager
def mcap_writer(
    path: Path, metadata: Mapping[str, str]
) -> Iterator[Callable[[str, Any, int], None]]:
    """Yield a function that writes a topic's message, made of `bag_types`, at a time in ns."""
    store = typestore()
    with path.open("wb") as file:
        mcap = Writer(file)
        mcap.start(profile="ros2", library="emag_ros")
        mcap.add_metadata("emag_ros", dict(metadata))

        @cache
        def channel(topic: str, type_name: str) -> int:
            definition, _ = store.generate_msgdef(type_name, ros_version=2)
            schema = mcap.register_schema(type_name, "ros2msg", definition.encode())
            return mcap.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})

        def add(topic: str, message: Any, time_ns: int) -> None:
            data = bytes(store.serialize_cdr(message, message.__msgtype__))
            mcap.add_message(channel(topic, message.__msgtype__), time_ns, data, time_ns)

        try:
            yield add
        finally:
            mcap.finish()
