"""Replays a recording onto topics at its own pace, with `/clock`."""

import array
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from tqdm import tqdm

from emag_ros.core.errors import EmagError
from emag_ros.core.topics import info_topic_beside
from emag_ros.recordings.bag import Bag
from emag_ros.recordings.images import header_of, label_of
from emag_ros.recordings.reader import is_bag, open_recording
from emag_ros.ros.wiring.messages import MESSAGES, message_class
from emag_ros.ros.wiring.parameters import DEFAULT_IMAGE_TOPIC
from emag_ros.ros.wiring.subscriptions import resolve

_COMPANIONS = ("sensor_msgs/msg/CameraInfo", "tf2_msgs/msg/TFMessage")
_SETTLING = 0.5  # seconds for subscribers to the other topics to connect, and to finish at the end
_LONGEST_CATCH_UP = 0.1  # seconds; after a longer stall, a burst would only be dropped

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Item:
    topic: str
    time_ns: int
    message: Any  # or its CDR bytes


class Player:
    """Publishes the camera that `camera` chooses, as for `open_recording`, on `image_topic`.

    By default that is a bag's own `image_topic`, or else its one camera.
    """

    def __init__(
        self,
        node: Any,
        path: Path,
        image_topic: str | None,
        fps: float = 30.0,
        camera: str | None = None,
    ) -> None:
        self._node, self._path, self._fps, self._camera = node, path, fps, camera
        self._rewrapped = ""  # a bag's topic whose type is not installed
        self._routes: list[tuple[str, str]] = []  # a bag's topic, and the one that it goes out on
        image_topic = image_topic and resolve(node, image_topic)
        if is_bag(path):
            types = self._route_bag(image_topic)
        else:
            self.image_topic = image_topic or DEFAULT_IMAGE_TOPIC
            types = {self.image_topic: "sensor_msgs/msg/Image"}
            with open_recording(path, camera, fps) as recording:
                self._frame_count = recording.frame_count
        self._publishers = {
            topic: node.create_publisher(message_class(kind), topic, _qos(topic))
            for topic, kind in types.items()
        }
        self._clock = node.create_publisher(Clock, "/clock", 10)

    def wait_for_subscribers(self, others: Sequence[Sequence[str]] = ()) -> None:
        """Wait until the images have a subscriber, and so has a topic in each of `others`."""
        _log.info("waiting for a subscriber to %s", self.image_topic)
        images = self._publishers[self.image_topic]
        while not (
            images.get_subscription_count()
            and all(any(map(self._node.count_subscribers, topics)) for topics in others)
        ):
            time.sleep(0.02)
        time.sleep(_SETTLING)

    def play(self, rate: float = 1.0) -> None:
        """Play it once, at `rate` times its speed."""
        start = None  # the wall's time for the recording's 0
        with tqdm(desc="playing", total=self._frame_count, unit="frame", disable=None) as progress:
            for item in self._items():
                due, now = item.time_ns / 1e9 / rate, time.monotonic()
                if start is None or now > start + due + _LONGEST_CATCH_UP:
                    start = now - due
                time.sleep(max(start + due - now, 0))
                if item.topic == self.image_topic:
                    self._clock.publish(Clock(clock=MESSAGES.time(item.time_ns)))
                    progress.update()
                self._publishers[item.topic].publish(item.message)

    def finish(self) -> None:
        """Let the last messages arrive and be worked on."""
        self._publishers[self.image_topic].wait_for_all_acked(Duration(seconds=2))
        time.sleep(_SETTLING)

    def _route_bag(self, image_topic: str | None) -> dict[str, str]:
        """Choose what goes out where, and return those topics' types."""
        with Bag(self._path) as bag:
            named = [t for t in (image_topic, f"{image_topic}/compressed") if t in bag.topics]
            source = bag.image_topic(self._camera or (named[0] if named else None))
            self.image_topic = source if source in named or not image_topic else image_topic
            self._frame_count = bag.message_counts[source]
            types = dict(bag.topics)
            if not _is_installed(types[source]):
                self._rewrapped, types[source] = source, "sensor_msgs/msg/CompressedImage"
            renamed = {
                source: self.image_topic,
                info_topic_beside(source): info_topic_beside(self.image_topic),
            }
            for topic, kind in types.items():
                if topic == source or kind in _COMPANIONS or bag.holds_depth(topic):
                    if _is_installed(kind):
                        self._routes.append((topic, renamed.get(topic, topic)))
                    else:
                        _log.warning("left out %s, as %s is not installed", topic, kind)
            return {goal: types[topic] for topic, goal in self._routes}

    def _items(self) -> Iterator[_Item]:
        if self._routes:
            goals = dict(self._routes)
            with Bag(self._path) as bag:
                for message in bag.messages(goals):
                    with suppress(EmagError):  # a damaged one, which the nodes would drop too
                        is_foreign = message.topic == self._rewrapped
                        sent = _compressed(bag.deserialize(message)) if is_foreign else message.cdr
                        yield _Item(goals[message.topic], message.log_time_ns, sent)
            return
        with open_recording(self._path, self._camera, self._fps) as recording:
            for frame in recording:
                header = MESSAGES.header(frame.stamp_ns, frame.frame_id)
                image = MESSAGES.image(header, frame.image, "bgr8")
                yield _Item(self.image_topic, frame.stamp_ns, image)


def _compressed(video: Any) -> Any:
    """Another package's video packet, as a `CompressedImage`."""
    header, data = MESSAGES.header(*header_of(video)), array.array("B", bytes(video.data))
    return message_class("sensor_msgs/CompressedImage")(
        header=header, format=label_of(video), data=data
    )


def _qos(topic: str) -> Any:
    if topic.endswith("tf_static"):
        return QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return QoSProfile(depth=100 if topic.endswith("/tf") else 10)


def _is_installed(type_name: str) -> bool:
    try:
        message_class(type_name)
    except ImportError:
        return False
    return True
