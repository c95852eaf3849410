"""The nodes' topics as an MCAP file with its schemas, written without ROS."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mcap.writer import Writer
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from emag_ros.drawing.overlay import Overlay
from emag_ros.forecasting.forecast import Forecast
from emag_ros.messages.markers import marker_array
from emag_ros.messages.writing import MessageWriter
from emag_ros.observation import Observation
from emag_ros.recordings.recording import Frame

_DEFINITIONS = Path(__file__).parents[1] / "definitions"


@cache
def typestore() -> Typestore:
    """The standard message types, and ours."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in _DEFINITIONS.glob("*.msg"):
        store.register(get_types_from_msg(path.read_text("utf-8"), f"emag_ros/msg/{path.stem}"))
    return store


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
def mcap_results(
    path: Path, format_version: int
) -> Iterator[Callable[[Frame, Observation, Forecast], None]]:
    """Writes each frame's messages. The flow and the observation are bulky, and are left out."""
    store, messages, overlay = typestore(), MessageWriter(bag_types), Overlay()
    with path.open("wb") as file:
        mcap = Writer(file)
        mcap.start(profile="ros2", library="emag_ros")
        mcap.add_metadata("emag_ros", {"format_version": str(format_version)})

        @cache
        def channel(topic: str, type_name: str) -> int:
            definition, _ = store.generate_msgdef(type_name, ros_version=2)
            schema = mcap.register_schema(type_name, "ros2msg", definition.encode())
            return mcap.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})

        def write(frame: Frame, observation: Observation, forecast: Forecast) -> None:
            header = messages.header(frame.stamp_ns, frame.frame_id)
            observed = messages.observation(header, observation)
            _, jpeg = cv2.imencode(".jpg", overlay.draw(frame.image, observation, forecast))
            topics = {
                "boxes": observed.boxes,
                "ego_motion": observed.ego_motion,
                "hand_forecast": messages.forecast(header, forecast),
                "markers": marker_array(messages, header, forecast),
                "debug_image/compressed": messages.make(
                    "sensor_msgs/CompressedImage", header=header, format="jpeg", data=jpeg.ravel()
                ),
            }
            for topic, message in topics.items():
                data = bytes(store.serialize_cdr(message, message.__msgtype__))
                number = channel(f"/emag/{topic}", message.__msgtype__)
                mcap.add_message(number, frame.stamp_ns, data, frame.stamp_ns, frame.index)

        try:
            yield write
        finally:
            mcap.finish()
