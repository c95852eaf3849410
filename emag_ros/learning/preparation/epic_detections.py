"""The hand and object detections that EPIC-KITCHENS publishes, in place of our detector's."""

import pickle
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

from emag_ros.core.errors import EmagError
from emag_ros.perception.detections import MAX_OBJECTS, Detections, HandDetection

_THRESHOLD = 0.5  # the paper's, and what the publishers advise
_SLACK = 1.0  # seconds by which a video may outlast its detections

_Field = descriptor_pb2.FieldDescriptorProto
# The fields that we read, by number. A name in place of a type is a message's.
_SCHEMA: dict[str, dict[int, tuple[str, Any]]] = {
    "Box": {n: (name, _Field.TYPE_FLOAT) for n, name in enumerate(("x1", "y1", "x2", "y2"), 1)},
    "Found": {1: ("box", "Box"), 2: ("score", _Field.TYPE_FLOAT), 5: ("right", _Field.TYPE_BOOL)},
    "Frame": {3: ("hands", "Found"), 4: ("objects", "Found")},
}


class PublishedDetections:
    """One video's `.pkl` file: a pickled list with a protobuf message for each frame."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rate = 50 if len(path.stem.rpartition("_")[2]) == 3 else 60  # P01_101, or P01_01
        self._frame_message = _frame_message()
        try:
            with path.open("rb") as file:
                self._frames = _PlainUnpickler(file).load()
        except (pickle.UnpicklingError, EOFError, ValueError) as error:
            raise EmagError(f"{path}: not a file of published detections: {error}") from error
        if not isinstance(self._frames, list) or not self._frames:
            raise EmagError(f"{path}: not a file of published detections: it lists no frames")

    def at(self, seconds: float) -> Detections:
        """Return the detections of the frame nearest this time in the video."""
        index, count = round(seconds * self._rate), len(self._frames)
        if index > count + _SLACK * self._rate:
            raise EmagError(
                f"{self._path}: it ends at {count / self._rate:.1f} s, before the video"
            )
        try:
            frame = self._frame_message.FromString(self._frames[min(index, count - 1)])
        except (message.DecodeError, TypeError) as error:
            raise EmagError(f"{self._path}: frame {index + 1} is damaged: {error}") from error
        return Detections(_detections(frame.hands), _detections(frame.objects)[:MAX_OBJECTS])


class _PlainUnpickler(pickle.Unpickler):
    """Allows no class or function, so a file can't run anything."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")


def _detections(found: Any) -> tuple[HandDetection, ...]:
    """Return the sure ones, best first. An object's side means nothing."""
    return tuple(
        HandDetection(
            np.array([one.box.x1, one.box.y1, one.box.x2, one.box.y2], np.float32),
            one.score,
            float(one.right),
        )
        for one in sorted(found, key=lambda one: -one.score)
        if one.score > _THRESHOLD
    )


def _frame_message() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="detections.proto", syntax="proto3")
    for message_name, fields in _SCHEMA.items():
        described = file.message_type.add(name=message_name)
        label = _Field.LABEL_REPEATED if message_name == "Frame" else _Field.LABEL_OPTIONAL
        for number, (name, kind) in fields.items():
            typed = {"type_name": kind} if kind in _SCHEMA else {"type": kind}
            described.field.add(name=name, number=number, label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Frame"))
