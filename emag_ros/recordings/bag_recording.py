"""One camera of a bag, as frames."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from emag_ros.core.errors import EmagError
from emag_ros.recordings.bag import Bag, BagMessage
from emag_ros.recordings.bag_geometry import BagGeometry
from emag_ros.recordings.images import ImageDecoder, header_of
from emag_ros.recordings.recording import Picture, Recording, warn_once
from emag_ros.recordings.stamps import STUCK_AFTER, BagStamps
from emag_ros.spatial.settings import SpatialSettings


class BagRecording(Recording):
    """The images of one topic, with their own stamps, or the log time where those are no use."""

    def __init__(
        self, path: Path, topic: str | None, fps: float, geometry: SpatialSettings | None = None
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
        self._stamps = BagStamps(list(self._first_stamps()), fps)
        if self._geometry:
            self.transforms = self._geometry.buffer.transforms

    def close(self) -> None:
        """Close the bag."""
        self._bag.close()

    def _first_stamps(self) -> Iterator[int]:
        for message in islice(self._bag.messages([self.topic]), STUCK_AFTER):
            with suppress(EmagError):
                yield header_of(self._bag.deserialize(message))[0]

    def _read(self) -> Iterator[Picture | EmagError]:
        if self._geometry:
            yield from self._geometry.pictures(self._decode)
            yield from map(self._geometry.paired, self._decoder.flush())
            return
        for message in self._bag.messages([self.topic]):
            yield from self._decode(message)
        yield from self._decoder.flush()

    def _decode(self, recorded: BagMessage) -> Iterator[Picture | EmagError]:
        try:
            message = self._bag.deserialize(recorded)
            stamp_ns, frame_id = header_of(message)
            time_ns = self._stamps.time_of(stamp_ns, recorded.log_time_ns)
            if self._stamps.get_stuck:
                warn_once(f"{self.path}: the stamps are zero or stuck, so the bag's times are used")
            yield from self._decoder.pictures(message, time_ns, frame_id)
        except EmagError as error:
            yield error
