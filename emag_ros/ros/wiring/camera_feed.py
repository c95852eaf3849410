"""A camera topic as decoded frames: always the newest, however fast they come."""

import time
from collections.abc import Callable
from typing import Any

from std_msgs.msg import Header

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.recordings.images import ImageDecoder, video_codec
from emag_ros.ros.wiring.base import QUEUE_DEPTH, EmagNode
from emag_ros.ros.wiring.diagnostics import STALE_SECONDS
from emag_ros.ros.wiring.subscriptions import (
    IMAGE_TYPES,
    LOSSY_ADVICE,
    MatchingSubscription,
    image_topics,
    resolve,
)

_IDLE = 0.003  # seconds; a message that comes sooner after our work was waiting in the queue


class CameraFeed:
    """Calls `on_frame(header, bgr, began)` while the node is active.

    A queue one deep would also give the newest frame, but could not count the others, and would
    break a video stream. So the queue is emptied first whenever work has fallen behind.
    """

    def __init__(
        self, node: EmagNode[Any], topic: str, on_frame: Callable[[Any, Array, float], None]
    ) -> None:
        self._node, self._on_frame = node, on_frame
        self._topic = resolve(node, topic)
        self._decoder = ImageDecoder()
        self._waiting: list[Any] = []
        self._waiting_at_last_look = 0
        self._finished_at = 0.0
        self._topics_named = ""
        self._look_again = node.create_guard_condition(self._process_once_drained)
        node.while_active.callback(node.destroy_guard_condition, self._look_again)
        self._subscription = MatchingSubscription(
            node, [topic, f"{self._topic}/compressed"], IMAGE_TYPES, self._receive
        )
        node.every(0.5, self._warn_if_silent)

    def _receive(self, message: Any) -> None:
        if self._subscription.may_lose(message):
            self._node.get_logger().warning(LOSSY_ADVICE, once=True)
        self._waiting.append(message)
        if len(self._waiting) == 1 and time.monotonic() - self._finished_at > _IDLE:
            self._process()
        else:
            self._look_again.trigger()

    def _process_once_drained(self) -> None:
        """The executor takes one message a round, so a round without one means an empty queue."""
        if self._waiting_at_last_look < len(self._waiting) < QUEUE_DEPTH:
            self._waiting_at_last_look = len(self._waiting)
            self._look_again.trigger()
        elif self._waiting:
            self._process()

    def _process(self) -> None:
        began = time.monotonic()
        (*late, newest), self._waiting, self._waiting_at_last_look = self._waiting, [], 0
        self._node.diagnostics.count("dropped", len(late))
        try:
            for message in filter(video_codec, late):  # later frames are coded against these
                self._decoder.decode(message)
            if (image := self._decoder.decode(newest)) is not None:
                self._on_frame(_header(newest), image, began)
        except EmagError as error:
            self._node.diagnostics.refuse("a frame", error)
        self._finished_at = time.monotonic()

    def _warn_if_silent(self) -> None:
        """Once a silence, and again if the topics change: discovery can itself take seconds."""
        silent = self._node.diagnostics.silent_for > STALE_SECONDS
        existing = ", ".join(image_topics(self._node) or ["none"]) if silent else ""
        if existing and existing != self._topics_named:
            self._node.get_logger().warning(
                f"no image on {self._topic} for {self._node.diagnostics.silent_for:.0f} s; "
                f"image topics that exist: {existing}"
            )
        self._topics_named = existing


def _header(message: Any) -> Any:
    # Foxglove's video has a header's fields loose.
    header = getattr(message, "header", None) or Header(
        stamp=message.timestamp, frame_id=message.frame_id
    )
    if header.stamp.sec < 0:
        raise EmagError(f"stamp.sec is {header.stamp.sec}: rclpy's times can't be negative")
    return header
