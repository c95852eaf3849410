"""One picture of a camera, as recordings give it and the pipeline takes it."""

from dataclasses import dataclass

from emag_ros.core.arrays import Array


@dataclass(frozen=True)
class Frame:
    """One picture of a recording."""

    index: int  # its place in the recording; dropped frames leave gaps
    image: Array  # (H, W, 3) uint8 BGR, possibly read-only
    stamp_ns: int
    frame_id: str

    @property
    def stamp(self) -> float:
        """The stamp in seconds."""
        return self.stamp_ns / 1e9
