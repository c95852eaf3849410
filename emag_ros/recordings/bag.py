"""ROS 1 and ROS 2 bags, whole or cut off, as ROS 2 messages."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import zstandard

from emag_ros.core.errors import EmagError
from emag_ros.core.limits import MAX_RECORD_BYTES
from emag_ros.recordings.images import IMAGE_TYPES, is_depth, is_unreadable_image_type
from emag_ros.recordings.message_types import RENAMED_IN_ROS2, MessageTypes
from emag_ros.recordings.paths import (
    ROS2_SUFFIXES,
    files_with_suffix,
    has_suffix,
    split_name,
    visible_entries,
)
from emag_ros.recordings.salvage import CutSqlite, ScannedMcap, has_pending_log
from emag_ros.recordings.storage import IndexedMcap, IndexedStorage, Storage

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BagMessage:
    """One recorded message. A damaged one keeps its place, and `Bag.deserialize` refuses it."""

    topic: str
    type: str  # as ROS 2 names it, such as sensor_msgs/msg/Image
    log_time_ns: int
    cdr: bytes  # ready for rclpy's `publish`


class Bag:
    """An open bag: a ROS 2 folder, one of its files, or a ROS 1 `.bag`.

    `metadata.yaml` is never read. It is written last, so a power loss leaves none, and the files
    say all that it does.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._resources = ExitStack()
        try:
            self._storages = self._open_files()
        except BaseException:
            self.close()
            raise
        stored = [topic for storage in self._storages for topic in storage.topics]
        self._types = MessageTypes(stored)
        self._ros1_topics = {topic.name for topic in stored if topic.is_ros1}
        self.topics = {topic.name: RENAMED_IN_ROS2.get(topic.type, topic.type) for topic in stored}
        self.message_counts: Counter[str] = Counter()
        for topic in stored:
            self.message_counts[topic.name] += topic.message_count

    def __enter__(self) -> Bag:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the files, and remove any that were unpacked."""
        self._resources.close()

    def image_topic(self, wanted: str | None = None) -> str:
        """The bag's name for the image topic `wanted`, or else its only camera that isn't depth."""
        images = sorted(
            name
            for name, kind in self.topics.items()
            if kind in IMAGE_TYPES and self.message_counts[name]
        )
        if wanted is None:
            matches = [name for name in images if not self.holds_depth(name)]
        else:
            matches = [name for name in images if name.lstrip("/") == wanted.lstrip("/")]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise EmagError(f"{self.path}: several image topics; choose one: {', '.join(matches)}")
        missing = "no colour or grey images" if wanted is None else f"no images on {wanted}"
        readable = f"image topics: {', '.join(images) or 'none'}"
        raise EmagError(f"{self.path}: {missing}; {readable}{self._unreadable_topics()}")

    def _unreadable_topics(self) -> str:
        """For an error: images of other types or, failing those, all that isn't ROS's."""
        kinds = set(filter(is_unreadable_image_type, self.topics.values()))
        kinds = kinds or {kind for kind in self.topics.values() if kind.endswith(")")}
        named = [f"{topic} is {kind}" for topic, kind in self.topics.items() if kind in kinds]
        return f"; of types that can't be read: {', '.join(named)}" if named else ""

    def messages(self, topics: Iterable[str]) -> Iterator[BagMessage]:
        """The messages of `topics`, in the order they were recorded."""
        wanted = set(topics)
        for storage in self._storages:
            try:
                for topic, log_time_ns, data in storage.messages(wanted):
                    kind = self.topics[topic]
                    yield BagMessage(topic, kind, log_time_ns, self._to_cdr(data, topic))
            except Exception as error:  # noqa: BLE001 - damage raises all sorts in the libraries
                logger.warning("%s: skipped the rest of a damaged file: %s", self.path, _why(error))

    def deserialize(self, message: BagMessage) -> Any:
        """Return the message as an object with the fields of its ROS 2 type."""
        return self._types.deserialize(message.cdr, message.type)

    def _to_cdr(self, data: bytes, topic: str) -> bytes:
        with suppress(EmagError, zstandard.ZstdError):
            if topic in self._ros1_topics:
                return self._types.ros1_to_cdr(data, self.topics[topic])
            compressed = data.startswith(zstandard.FRAME_HEADER)  # CDR starts with a zero
            if compressed and zstandard.frame_content_size(data) <= MAX_RECORD_BYTES:
                return zstandard.decompress(data, MAX_RECORD_BYTES)
        return data

    def holds_depth(self, topic: str) -> bool:
        """Whether a topic is of images, and its first one is depth."""
        if self.topics[topic] not in IMAGE_TYPES:
            return False
        for message in islice(self.messages([topic]), 1):
            with suppress(EmagError):
                image = self.deserialize(message)
                is_mono16 = getattr(image, "encoding", "") == "mono16"
                return is_depth(image) or (is_mono16 and "depth" in topic.lower())
        return False

    def _open_files(self) -> list[Storage]:
        storages, errors = [], []
        for file in _storage_files(self.path):
            try:
                storage = _open_storage(self._unpacked(file), shown_as=file)
            except Exception as error:  # noqa: BLE001 - as in `messages`
                errors.append(f"{file}: can't be read as a bag: {_why(error)}")
            else:
                self._resources.callback(storage.close)
                storages.append(storage)
        if not storages:
            raise EmagError(errors[0])
        for problem in errors:  # a power loss just after a split leaves an empty last file
            logger.warning("%s; skipped", problem)
        if self.path.is_dir() and not (self.path / "metadata.yaml").exists():
            logger.warning("%s: no metadata.yaml, so the recording was cut off", self.path)
        return storages

    def _unpacked(self, file: Path) -> Path:
        """`file`, or a temporary copy if it is compressed as a whole: its readers must seek."""
        if not has_suffix(file, (".zstd",)):
            return file
        copy = Path(self._resources.enter_context(TemporaryDirectory(prefix="emag-")), file.stem)
        with file.open("rb") as source, copy.open("wb") as target:
            zstandard.ZstdDecompressor().copy_stream(source, target)
        return copy


def _storage_files(path: Path) -> list[Path]:
    if not path.exists():
        raise EmagError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path]
    files = files_with_suffix(visible_entries(path), ROS2_SUFFIXES)
    names = sorted({split_name(file) for file in files})
    if not names:
        raise EmagError(f"{path}: the folder holds no .mcap or .db3 file")
    if len(names) > 1:
        raise EmagError(f"{path}: the folder holds several bags; choose one: {', '.join(names)}")
    # `ros2 bag play` leaves its unpacked copy beside a compressed file.
    return [file for file in files if file.suffix != ".zstd" or not file.with_suffix("").exists()]


def _open_storage(file: Path, shown_as: Path) -> Storage:
    is_mcap = has_suffix(file, (".mcap",))
    readers: list[Callable[[Path], Storage]] = [IndexedStorage, *[IndexedMcap] * is_mcap]
    cause = "its write-ahead log is unmerged" if has_pending_log(file) else ""
    for reader in [] if cause else readers:
        try:
            return reader(file)
        except Exception as error:
            if isinstance(error, EmagError) or not has_suffix(file, ROS2_SUFFIXES):
                raise
            cause = "it has no end" if is_mcap else _why(error)
    storage = ScannedMcap(file) if is_mcap else CutSqlite(file)
    if isinstance(storage, ScannedMcap) and storage.is_whole:
        return storage
    if not storage.topics:
        storage.close()
        raise EmagError(cause)
    logger.warning("%s: cut off or damaged (%s); reading what is there", shown_as, cause)
    return storage


def _why(error: Exception) -> str:
    """A library's error as part of one line."""
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__
