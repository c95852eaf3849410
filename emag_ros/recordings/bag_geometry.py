"""A bag's images, each once its CameraInfo, depth and TF have been read."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from emag_ros.core.errors import EmagError
from emag_ros.core.topics import info_topic_beside
from emag_ros.recordings.bag import Bag, BagMessage
from emag_ros.recordings.geometry import GeometryBuffer
from emag_ros.recordings.recording import Picture
from emag_ros.spatial.settings import SpatialSettings

_INFO_TYPE, _TF_TYPE = "sensor_msgs/msg/CameraInfo", "tf2_msgs/msg/TFMessage"
_LONGEST_WAIT_NS = 5 * 10**8  # of the bag's own time; the most that the forecast node can be set to

_log = logging.getLogger(__name__)


class BagGeometry:
    """Does for a bag what the forecast node's subscriptions do for topics."""

    def __init__(self, bag: Bag, image_topic: str, settings: SpatialSettings) -> None:
        self._bag, self._image_topic = bag, image_topic
        self.buffer = GeometryBuffer(
            settings, image_topic, lambda: filter(bag.holds_depth, bag.topics)
        )
        self._takers: dict[str, Callable[[Any], None]] = {}  # by topic

        beside = info_topic_beside(image_topic)
        of_realsense_viewer = beside.replace("camera_info", "info/camera_info")
        infos = [t for t in (beside, of_realsense_viewer) if bag.topics.get(t) == _INFO_TYPE]
        if settings.camera_info_topic:
            infos = [self._named(settings.camera_info_topic, lambda t: bag.topics[t] == _INFO_TYPE)]
        self._has_info_topic = bool(infos)
        if infos:
            self._takers[infos[0]] = self.buffer.add_info
        if settings.depth_topic:
            self._takers[self._named(settings.depth_topic, bag.holds_depth)] = self.buffer.add_depth
        if settings.target_frame or settings.tags:  # with tags, zones may still need TF
            add = self.buffer.transforms.add_message
            trees = [topic for topic, kind in bag.topics.items() if kind == _TF_TYPE]
            for topic in [t for t in trees if t.lstrip("/") in ("tf", "tf_static")] or trees:
                self._takers[topic] = partial(add, static=topic.endswith("tf_static"))

    def pictures(
        self, decode: Callable[[BagMessage], Iterator[Picture | EmagError]]
    ) -> Iterator[Picture | EmagError]:
        """What `decode` makes of each image message, in order and with its geometry."""
        waiting: deque[tuple[int, Picture | EmagError]] = deque()  # by log time
        for message in self._bag.messages([self._image_topic, *self._takers]):
            if message.topic == self._image_topic:
                waiting.extend((message.log_time_ns, item) for item in decode(message))
            else:
                self._take(message)
            while waiting and (
                message.log_time_ns - waiting[0][0] > _LONGEST_WAIT_NS
                or self._is_complete(waiting[0][1])
            ):
                yield self.paired(waiting.popleft()[1])
        yield from (self.paired(item) for _, item in waiting)

    def paired(self, item: Picture | EmagError) -> Picture | EmagError:
        """A picture with what has been read about it so far."""
        if isinstance(item, EmagError):
            return item
        return item._replace(geometry=self.buffer.at(item.stamp_ns, item.frame_id))

    def _take(self, message: BagMessage) -> None:
        try:
            self._takers[message.topic](self._bag.deserialize(message))
        except EmagError as error:
            _log.warning("%s: dropped a message of %s: %s", self._bag.path, message.topic, error)

    def _is_complete(self, item: Picture | EmagError) -> bool:
        return isinstance(item, EmagError) or (
            self.buffer.has_info == self._has_info_topic
            and self.buffer.depth_lag(item.stamp_ns) == 0
            and self.buffer.pose_lag(item.stamp_ns, item.frame_id) == 0
        )

    def _named(self, wanted: str, fits: Callable[[str], bool]) -> str:
        """The bag's name for a topic that was asked for, which must be of the right kind."""
        topics = sorted(filter(fits, self._bag.topics))
        for topic in topics:
            if topic.lstrip("/") == wanted.lstrip("/"):
                return topic
        raise EmagError(
            f"{self._bag.path}: no {wanted}; topics of that kind: {', '.join(topics) or 'none'}"
        )
