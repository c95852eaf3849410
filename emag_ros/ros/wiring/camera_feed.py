"""A camera topic as decoded frames: always the newest, however fast they come."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import rclpy
from rclpy.qos import ReliabilityPolicy

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.recordings.images import (
    IMAGE_TYPES,
    ImageDecoder,
    header_of,
    is_unreadable_image_type,
    video_codec,
)
from emag_ros.recordings.recording import Picture
from emag_ros.ros.dds import lossy_advice
from emag_ros.ros.wiring.base import QUEUE_DEPTH, EmagNode
from emag_ros.ros.wiring.diagnostics import STALE_SECONDS
from emag_ros.ros.wiring.messages import MESSAGES
from emag_ros.ros.wiring.subscriptions import MatchingSubscription, image_topics, offer_on, resolve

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
        self._candidates = [self._topic, f"{self._topic}/compressed"]
        self._advice = lossy_advice(rclpy.get_rmw_implementation_identifier())
        self._decoder = ImageDecoder()
        self._waiting: list[Any] = []
        self._waiting_at_last_look = 0
        self._finished_at = 0.0
        self._cause_named = ""
        self._look_again = node.create_guard_condition(self._process_once_drained)
        node.while_active.callback(node.destroy_guard_condition, self._look_again)
        self._subscription = MatchingSubscription(
            node, [topic, self._candidates[1]], IMAGE_TYPES, self._receive
        )
        node.every(0.5, self._warn_if_silent)

    def _receive(self, message: Any) -> None:
        if self._subscription.may_lose(message):
            self._node.get_logger().warning(self._advice, once=True)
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
        for message in filter(video_codec, late):  # later frames are coded against these
            with suppress(EmagError):
                self._decoder.pictures(message, *header_of(message))
        try:
            if picture := self._newest_picture(newest):
                self._on_frame(
                    MESSAGES.header(picture.stamp_ns, picture.frame_id), picture.image, began
                )
        except EmagError as error:
            self._node.diagnostics.refuse("a frame", error)
        self._finished_at = time.monotonic()

    def _newest_picture(self, message: Any) -> Picture | None:
        """None while a video stream holds its pictures back."""
        stamp_ns, frame_id = header_of(message)
        if stamp_ns < 0:
            raise EmagError(f"stamp.sec is {stamp_ns // 10**9}: rclpy's times can't be negative")
        results = self._decoder.pictures(message, stamp_ns, frame_id)
        self._node.diagnostics.count("skipped", len(results[:-1]))
        last = results[-1] if results else None
        if isinstance(last, EmagError):
            raise last
        return last

    def _warn_if_silent(self) -> None:
        """Warn once a silence, and again if its cause changes: discovery can take seconds."""
        silent_for = self._node.diagnostics.silent_for
        cause = self._cause_of_silence() if silent_for > STALE_SECONDS else ""
        if cause and cause != self._cause_named:
            self._node.get_logger().warning(
                f"no image on {self._topic} for {silent_for:.0f} s; {cause}"
            )
        self._cause_named = cause

    def _cause_of_silence(self) -> str:
        offers = filter(
            None, (offer_on(self._node, each, IMAGE_TYPES) for each in self._candidates)
        )
        if offer := next(offers, None):
            is_lossy = offer[1] == ReliabilityPolicy.BEST_EFFORT
            return f"it has a publisher, but nothing arrives{f'; {self._advice}' * is_lossy}"
        unreadable = [
            f"; {topic} is {kind}, which can't be read"
            for topic, kinds in self._node.get_topic_names_and_types()
            for kind in kinds
            if kind not in IMAGE_TYPES and (topic == self._topic or is_unreadable_image_type(kind))
        ]
        existing = ", ".join(image_topics(self._node) or ["none"])
        return f"image topics that exist: {existing}{''.join(unreadable)}"
