"""One file of a bag, read through its index by rosbags."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import MessageDefinitionFormat
from rosbags.rosbag2.storage_mcap import McapReader

from emag_ros.core.errors import EmagError
from emag_ros.core.limits import MAX_RECORD_BYTES
from emag_ros.recordings.paths import has_suffix


class StoredTopic(NamedTuple):
    """A topic as one file declares it."""

    name: str
    type: str
    definition: str  # in .msg syntax; empty where the file has none
    message_count: int


class StoredMessage(NamedTuple):
    """A message as it is on disk."""

    topic: str
    log_time_ns: int
    data: bytes


class Storage(Protocol):
    """An open file of a bag."""

    topics: list[StoredTopic]

    def messages(self, topics: Collection[str]) -> Iterator[StoredMessage]:
        """The messages of `topics`. Raises where the file is damaged."""

    def close(self) -> None:
        """Close the file."""


class IndexedStorage:
    """A ROS 1 bag, or an MCAP or SQLite file that was closed properly."""

    def __init__(self, path: Path) -> None:
        self._reader = (rosbag1.Reader if has_suffix(path, (".bag",)) else rosbag2.Reader)(path)
        self._reader.open()
        self.topics = [
            StoredTopic(
                each.topic,
                each.msgtype,
                each.msgdef.data if each.msgdef.format == MessageDefinitionFormat.MSG else "",
                each.msgcount,
            )
            for each in self._reader.connections
        ]
        # rosbags would allocate whatever a chunk declares.
        storage = getattr(self._reader, "storage", None)
        if isinstance(storage, McapReader):
            largest = max((chunk.uncompressed_size for chunk in storage.chunks), default=0)
            if largest > MAX_RECORD_BYTES:
                self.close()
                raise EmagError(
                    f"a chunk declares {largest} bytes: the limit is {MAX_RECORD_BYTES}"
                )

    def messages(self, topics: Collection[str]) -> Iterator[StoredMessage]:
        """The messages of `topics`, by log time."""
        connections = [each for each in self._reader.connections if each.topic in topics]
        if connections:  # to rosbags, none means all
            for connection, log_time_ns, data in self._reader.messages(connections):
                yield StoredMessage(connection.topic, log_time_ns, data)

    def close(self) -> None:
        """Close the file."""
        self._reader.close()
