"""One camera of a bag, as frames."""

from collections.abc import Iterator
from pathlib import Path

from emag_ros.core.errors import EmagError
from emag_ros.recordings.bag import Bag, BagMessage
from emag_ros.recordings.bag_geometry import BagGeometry
from emag_ros.recordings.images import ImageDecoder
from emag_ros.recordings.message_types import VIDEO_TYPE
from emag_ros.recordings.recording import Picture, Recording
from emag_ros.spatial.settings import SpatialSettings


class BagRecording(Recording):
    """The images of one topic, with their own stamps, or the log time where those are zero."""

    def __init__(
        self, path: Path, topic: str | None, geometry: SpatialSettings | None = None
    ) -> None:
        self._bag = Bag(path)
        try:
            self.topic = self._bag.image_topic(topic)
            self._geometry = geometry and BagGeometry(self._bag, self.topic, geometry)
        except EmagError:
            self.close()
            raise
        super().__init__(path, self._bag.message_counts[self.topic])
        self._decoder = ImageDecoder()
        if self._geometry:
            self.transforms = self._geometry.buffer.transforms

    def close(self) -> None:
        """Close the bag."""
        self._bag.close()

    def _read(self) -> Iterator[Picture | EmagError]:
        if self._geometry:
            yield from self._geometry.pictures(self._decode)
            return
        for message in self._bag.messages([self.topic]):
            yield from self._decode(message)

    def _decode(self, message: BagMessage) -> Iterator[Picture | EmagError]:
        try:
            yield self._picture(message)
        except EmagError as error:
            yield error

    def _picture(self, recorded: BagMessage) -> Picture:
        message = self._bag.deserialize(recorded)
        image = self._decoder.decode(message)
        if image is None:
            raise EmagError("it comes before the video's first key frame")
        if recorded.type == VIDEO_TYPE:
            stamp, frame_id = message.timestamp, message.frame_id
        else:
            stamp, frame_id = message.header.stamp, message.header.frame_id
        return Picture(image, stamp.sec * 10**9 + stamp.nanosec or recorded.log_time_ns, frame_id)
