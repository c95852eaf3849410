"""One picture of a camera, as recordings give it and the pipeline takes it."""

from dataclasses import dataclass

from emag_ros.core.arrays import Array
from emag_ros.core.camera import Camera


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """What other sensors know about a picture. Each part is None when it is unknown."""

    camera: Camera | None = None
    depth: Array | None = None  # (h, w) metres along the optical axis, aligned; NaN in holes
    pose: Array | None = None  # (4, 4): from the optical frame into the target frame
    problem: str = ""  # why a part that was asked for is missing


@dataclass(frozen=True)
class Frame(Geometry):
    """One picture of a recording."""

    index: int  # its place in the recording; dropped frames leave gaps
    image: Array  # (H, W, 3) uint8 BGR, possibly read-only
    stamp_ns: int
    frame_id: str
    recording: str = ""  # its name, where several are read in turn

    @property
    def stamp(self) -> float:
        """The stamp in seconds."""
        return self.stamp_ns / 1e9
