"""Where a hand's distance from the camera comes from."""

from dataclasses import dataclass
from typing import Protocol

from emag_ros.core.arrays import Array

REACH = (0.05, 1.2)  # metres; anything further from the head is not the wearer's hand


@dataclass(frozen=True)
class Sight:
    """One hand, as one frame shows it."""

    box: Array  # (4,) normalised by the image's width and height
    ray: Array  # (3,) through the box's centre, in the optical frame
    angles: tuple[float, float]  # the box's width and height, radians
    depth: Array | None  # as `Geometry.depth`


@dataclass(frozen=True)
class Range:
    """One reading of the distance to a hand's centre, along its ray."""

    distance: float  # metres
    deviation: float  # as a fraction of the distance
    doubtful: bool = False  # perhaps not the hand's own: its box is cut, or depth shows no hand


class RangeSource(Protocol):
    """One way to tell how far away a hand is."""

    name: str  # a hand's `range_source`

    def read(self, sight: Sight) -> Range | None:
        """The hand's range, or None if this source can't tell."""
