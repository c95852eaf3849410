"""One file of a bag, read through its index."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from mcap.reader import SeekingReader
from mcap.records import Channel, Schema
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import MessageDefinitionFormat
from rosbags.rosbag2.storage_mcap import McapReader

from emag_ros.core.errors import EmagError
from emag_ros.core.limits import MAX_RECORD_BYTES
from emag_ros.recordings.paths import has_suffix


class StoredTopic(NamedTuple):
    """A topic as one file declares it."""

    name: str
    type: str  # with its encoding in brackets, if that is none of ROS's
    definition: str  # in .msg syntax; empty where the file has none
    message_count: int
    is_ros1: bool = False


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
        is_ros1 = has_suffix(path, (".bag",))
        self._reader = (rosbag1.Reader if is_ros1 else rosbag2.Reader)(path)
        self._reader.open()
        self.topics = [
            StoredTopic(
                each.topic,
                _labelled(each.msgtype, getattr(each.ext, "serialization_format", "ros1")),
                each.msgdef.data if each.msgdef.format == MessageDefinitionFormat.MSG else "",
                each.msgcount,
                is_ros1,
            )
            for each in self._reader.connections
        ]
        storage = getattr(self._reader, "storage", None)
        if isinstance(storage, McapReader):
            _check_chunks([chunk.uncompressed_size for chunk in storage.chunks], self)

    def messages(self, topics: Collection[str]) -> Iterator[StoredMessage]:
        """The messages of `topics`, by log time."""
        connections = [each for each in self._reader.connections if each.topic in topics]
        if connections:  # to rosbags, none means all
            for connection, log_time_ns, data in self._reader.messages(connections):
                yield StoredMessage(connection.topic, log_time_ns, data)

    def close(self) -> None:
        """Close the file."""
        self._reader.close()


class IndexedMcap:
    """An MCAP file that rosbags refuses for its profile, or for a channel that isn't ROS 2's."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            summary = SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).get_summary()
        if not (summary and summary.chunk_indexes and summary.channels and summary.statistics):
            raise ValueError("it has no index")
        counts = summary.statistics.channel_message_counts
        if not counts or any(
            each.schema_id not in (0, *summary.schemas) for each in summary.channels.values()
        ):
            raise ValueError("its index is incomplete")
        _check_chunks([chunk.uncompressed_size for chunk in summary.chunk_indexes], self)
        self.topics = [
            mcap_topic(channel, summary.schemas.get(channel.schema_id), counts.get(key, 0))
            for key, channel in summary.channels.items()
        ]

    def messages(self, topics: Collection[str]) -> Iterator[StoredMessage]:
        """The messages of `topics`, by log time."""
        with self._path.open("rb") as file:
            reader = SeekingReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES)
            for _, channel, message in reader.iter_messages(list(topics)):
                yield StoredMessage(channel.topic, message.log_time, message.data)

    def close(self) -> None:
        """Do nothing, as the file is open only while it is read."""


def mcap_topic(channel: Channel, schema: Schema | None, message_count: int) -> StoredTopic:
    """An MCAP channel, which may be in any encoding whatever the file's profile."""
    encoding = channel.message_encoding
    if schema is None:
        return StoredTopic(channel.topic, f"no schema ({encoding})", "", message_count)
    definition = schema.data.decode(errors="replace") if schema.encoding.endswith("msg") else ""
    kind = _labelled(re.sub(r"^(\w+)/(\w+)$", r"\1/msg/\2", schema.name), encoding)
    return StoredTopic(channel.topic, kind, definition, message_count, encoding == "ros1")


def _labelled(type_name: str, encoding: str) -> str:
    return type_name if encoding in ("cdr", "ros1", "") else f"{type_name} ({encoding})"


def _check_chunks(sizes: list[int], storage: Storage) -> None:
    """The libraries would allocate whatever a chunk declares."""
    if max(sizes, default=0) > MAX_RECORD_BYTES:
        storage.close()
        raise EmagError(f"a chunk declares {max(sizes)} bytes: the limit is {MAX_RECORD_BYTES}")
