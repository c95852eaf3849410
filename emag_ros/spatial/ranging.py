"""Where a hand's distance from the camera comes from."""

from dataclasses import dataclass
from typing import Protocol

from emag_ros.core.arrays import Array
from emag_ros.core.camera import Camera
from emag_ros.core.observation import Observation, ObservedHand
from emag_ros.core.pose import HeadPose


@dataclass(frozen=True)
class Sight:
    """All that is known of one frame."""

    observation: Observation
    camera: Camera
    depth: Array | None  # as `Geometry.depth`
    pose: HeadPose | None


@dataclass(frozen=True)
class Range:
    """One reading of the distance to a hand's centre, along its ray."""

    distance: float  # metres
    deviation: float
    source: str


class RangeSource(Protocol):
    """One way to tell how far away a hand is."""

    def read(self, hand: ObservedHand, sight: Sight) -> Range | None:
        """The range of a hand that was seen in this frame, or None if this source can't tell."""
