"""Rewrites a bag of an earlier release's messages as today's, so that it can be replayed."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final

from rosbags import rosbag2
from rosbags.convert.converter import migrate_message
from rosbags.interfaces import Connection, ConnectionExtRosbag2
from rosbags.serde import SerdeError
from rosbags.typesys import TypesysError

from emag_ros.core.errors import EmagError
from emag_ros.messages.definitions import first_typestore, typestore

_OURS = "emag_ros/msg/"
_BAG_VERSION: Final = 8  # the oldest that rosbags writes
# rosbags' generated code also asserts, and indexes past the end of a short message.
_MISFIT = (SerdeError, AssertionError, IndexError, ValueError)


def upgrade_bag(old: Path, new: Path) -> int:
    """Copy a ROS 2 bag, and return how many messages were converted. Added fields are empty.

    `new` is a bag's folder, or one file if it ends in .mcap or .db3. It appears only when whole.
    """
    if not old.exists():
        raise EmagError(f"{old}: no such file or folder")
    if new.exists():
        raise EmagError(f"{new}: already exists, and a bag is never overwritten")
    if not new.parent.is_dir() or new.resolve().is_relative_to(old.resolve()):
        raise EmagError(f"{new}: it must be in a folder that exists, outside {old}")
    suffix = new.suffix.lower()
    is_one_file = suffix in (".mcap", ".db3")
    is_sqlite = suffix == ".db3" if is_one_file else any(old.glob("*.db3*")) or old.suffix == ".db3"
    plugin = rosbag2.StoragePlugin.SQLITE3 if is_sqlite else rosbag2.StoragePlugin.MCAP
    with TemporaryDirectory(prefix=".emag-", dir=new.parent) as scratch:
        folder = Path(scratch, new.name)
        try:
            with (
                rosbag2.Reader(old) as reader,
                rosbag2.Writer(folder, version=_BAG_VERSION, storage_plugin=plugin) as writer,
            ):
                converted = _copy(reader, writer)
        except (rosbag2.ReaderError, FileNotFoundError, TypesysError, EmagError) as error:
            raise EmagError(f"{old}: can't be upgraded as a ROS 2 bag: {error}") from error
        (next(folder.glob(f"*{suffix}")) if is_one_file else folder).rename(new)
    return converted


def _copy(reader: rosbag2.Reader, writer: rosbag2.Writer) -> int:
    targets: dict[tuple[str, str], Connection] = {}
    for source in reader.connections:
        if (source.topic, source.msgtype) not in targets:
            targets[source.topic, source.msgtype] = _add_topic(writer, source)
    plans: dict[str, object] = {}
    converted = 0
    for source, log_time_ns, data in reader.messages():
        upgraded = _upgraded(data, source, plans) if _has_changed(source.msgtype) else None
        converted += upgraded is not None
        writer.write(targets[source.topic, source.msgtype], log_time_ns, upgraded or data)
    return converted


def _add_topic(writer: rosbag2.Writer, source: Connection) -> Connection:
    """Other packages' topics keep their own definitions, and every topic its QoS."""
    assert isinstance(source.ext, ConnectionExtRosbag2)
    add: Callable[..., Connection] = partial(
        writer.add_connection,
        source.topic,
        source.msgtype,
        serialization_format=source.ext.serialization_format,
        offered_qos_profiles=source.ext.offered_qos_profiles,
    )
    is_defined = source.msgdef.data and not source.msgtype.startswith(_OURS)
    if is_defined or source.msgtype not in typestore().fielddefs:
        return add(msgdef=source.msgdef.data or " ", rihs01=source.digest or " ")
    return add(typestore=typestore())


@cache
def _has_changed(type_name: str) -> bool:
    return (
        type_name.startswith(_OURS)
        and type_name in typestore().fielddefs
        and first_typestore().hash_rihs01(type_name) != typestore().hash_rihs01(type_name)
    )


def _upgraded(data: bytes, source: Connection, plans: dict[str, Any]) -> memoryview | None:
    """The message in today's layout, or None if it has that already."""
    name = source.msgtype
    try:
        message = first_typestore().deserialize_cdr(data, name)
    except _MISFIT:
        try:
            typestore().deserialize_cdr(data, name)
        except _MISFIT as error:
            raise EmagError(
                f"a message of {source.topic} is damaged, or a later release's"
            ) from error
        return None
    message = migrate_message(first_typestore(), typestore(), name, name, plans, message)
    return typestore().serialize_cdr(message, name)
