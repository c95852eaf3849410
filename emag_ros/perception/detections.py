"""What a detector finds in one picture, with boxes normalised by its width and height."""

from dataclasses import dataclass

from emag_ros.core.observation import Detection

MAX_OBJECTS = 2


@dataclass(frozen=True)
class HandDetection(Detection):
    """A candidate for one of the wearer's hands. The tracker chooses among them."""

    rightness: float  # the probability that it is a right hand


@dataclass(frozen=True)
class Detections:
    """The candidate hands and the held objects, each best first."""

    hands: tuple[HandDetection, ...] = ()
    objects: tuple[Detection, ...] = ()  # at most MAX_OBJECTS
