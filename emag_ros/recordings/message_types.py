"""The message types of a bag: the standard ones, and those that the bag defines."""

import struct
from collections.abc import Iterable
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

from emag_ros.core.errors import EmagError
from emag_ros.recordings.images import PACKET_TYPE, VIDEO_TYPE
from emag_ros.recordings.storage import StoredTopic

# For bags that hold no definitions.
_DEFINITIONS = {
    VIDEO_TYPE: "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format",
    PACKET_TYPE: "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\n"
    "uint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data",
}
RENAMED_IN_ROS2 = {"tf/msg/tfMessage": "tf2_msgs/msg/TFMessage"}

# rosbags' generated code also asserts, and indexes past the end of a short message.
_BAD_MESSAGE = (SerdeError, TypesysError, AssertionError, LookupError, ValueError, struct.error)


class MessageTypes:
    """Deserializes a bag's messages.

    Standard types always take their ROS 2 definition. That is what reads a bag with no definitions,
    and what turns a ROS 1 header and CameraInfo's `D`, `K`, `R` and `P` into ROS 2's.
    """

    def __init__(self, topics: Iterable[StoredTopic]) -> None:
        self._store = get_typestore(Stores.ROS2_JAZZY)
        self._definitions = dict(_DEFINITIONS)
        self._definitions |= {topic.type: topic.definition for topic in topics if topic.definition}

    def deserialize(self, cdr: bytes, type_name: str) -> Any:
        """Return the message as an object with ROS 2's field names."""
        try:
            self._register(type_name)
            return self._store.deserialize_cdr(cdr, type_name)
        except _BAD_MESSAGE as error:
            raise EmagError(f"{len(cdr)} bytes are no valid {type_name}") from error

    def ros1_to_cdr(self, data: bytes, type_name: str) -> bytes:
        """Serialize a ROS 1 message as ROS 2 does."""
        try:
            self._register(type_name)
            # ROS 1 passes over bytes after the last field, and librealsense puts some there.
            measure = self._store.get_msgdef(type_name).getsize_ros1_to_cdr
            length, _ = measure(data, 0, None, 0, self._store)
            return bytes(self._store.ros1_to_cdr(memoryview(data)[:length], type_name))
        except _BAD_MESSAGE as error:
            raise EmagError(f"{len(data)} bytes are no valid {type_name}") from error

    def _register(self, type_name: str) -> None:
        # On first use, so that an odd definition on another topic does no harm.
        known = self._store.fielddefs
        if type_name in known:
            return
        if type_name not in self._definitions:
            raise EmagError(f"type is {type_name}: the bag doesn't define it")
        types = get_types_from_msg(self._definitions[type_name], type_name)
        self._store.register({name: fields for name, fields in types.items() if name not in known})
