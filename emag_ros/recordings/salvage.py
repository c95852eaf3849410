"""Bag files with no index, as after a power loss. They are read from front to back."""

import io
import sqlite3
import struct
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import lz4.frame  # type: ignore[import-untyped]
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Footer, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader

from emag_ros.core.limits import MAX_RECORD_BYTES
from emag_ros.recordings.storage import StoredMessage, StoredTopic, mcap_topic

_END_OF_DATA = (EndOfFile, EOFError, struct.error)
# Streams, so that the first part of a chunk can be read without the rest.
_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    "": lambda stream: stream,
    "lz4": lz4.frame.open,
    "zstd": lambda stream: zstandard.ZstdDecompressor().stream_reader(stream),
}


class ScannedMcap:
    """An MCAP file with no index, up to its last whole message."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.is_whole = False
        self._channels: dict[int, Channel] = {}
        schemas: dict[int, Schema] = {}
        counts: Counter[int] = Counter()
        try:
            for record in self._records():
                if isinstance(record, Schema):
                    schemas[record.id] = record
                elif isinstance(record, Channel):
                    self._channels[record.id] = record
                elif isinstance(record, Message):
                    counts[record.channel_id] += 1
                self.is_whole = isinstance(record, Footer)
        except Exception:  # damage, which `messages` meets again and the bag then reports
            if not counts:
                raise
        self.topics = [
            mcap_topic(channel, schemas.get(channel.schema_id), counts[key])
            for key, channel in self._channels.items()
        ]

    def messages(self, topics: Collection[str]) -> Iterator[StoredMessage]:
        """The messages of `topics`, in the order written."""
        names = {key: each.topic for key, each in self._channels.items() if each.topic in topics}
        for record in self._records():
            if isinstance(record, Message) and record.channel_id in names:
                yield StoredMessage(names[record.channel_id], record.log_time, record.data)

    def close(self) -> None:
        """Do nothing, as the file is open only while it is read."""

    def _records(self) -> Iterator[McapRecord]:
        with self._path.open("rb") as file:
            whole_until = 0
            with suppress(*_END_OF_DATA):
                reader = StreamReader(file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES)
                for record in reader.records:
                    whole_until = file.tell()
                    yield from _unpack(record) if isinstance(record, Chunk) else [record]
            # The cut is most likely inside a chunk, which may hold many seconds of a small video.
            file.seek(whole_until)
            stream = ReadDataStream(file)
            with suppress(*_END_OF_DATA):
                if stream.read1() == Opcode.CHUNK and stream.read8():
                    yield from _unpack(Chunk.read(stream))


def _unpack(chunk: Chunk) -> Iterator[McapRecord]:
    stream = _DECOMPRESSORS[chunk.compression](io.BytesIO(chunk.data))
    with suppress(*_END_OF_DATA):
        yield from StreamReader(stream, skip_magic=True, record_size_limit=MAX_RECORD_BYTES).records


class CutSqlite:
    """A SQLite file that is cut short, or whose last messages are still in its write-ahead log."""

    def __init__(self, path: Path) -> None:
        mode = "mode=ro" if has_pending_log(path) else "immutable=1"
        self._database = sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)
        try:
            # Without this, SQLite refuses a file that is shorter than its header says.
            self._database.execute("PRAGMA writable_schema = ON")
            topics = self._database.execute("SELECT id, name, type FROM topics").fetchall()
        except sqlite3.Error:
            self.close()
            raise
        self._names = {key: name for key, name, _ in topics}
        counts: Counter[int] = Counter()
        with suppress(sqlite3.DatabaseError):
            for (key,) in self._database.execute("SELECT topic_id FROM messages ORDER BY id"):
                counts[key] += 1
        self.topics = [StoredTopic(name, kind, "", counts[key]) for key, name, kind in topics]

    def messages(self, topics: Collection[str]) -> Iterator[StoredMessage]:
        """The messages of `topics`, in the order written."""
        query = "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
        with suppress(sqlite3.DatabaseError):  # the cut
            for key, log_time_ns, data in self._database.execute(query):
                if self._names.get(key) in topics:
                    yield StoredMessage(self._names[key], log_time_ns, data)

    def close(self) -> None:
        """Close the file."""
        self._database.close()


def has_pending_log(path: Path) -> bool:
    """Whether a SQLite file has a write-ahead log, which rosbags would pass over in silence."""
    log = Path(f"{path}-wal")
    return log.exists() and log.stat().st_size > 0
