"""What perception hands to forecasting: all that is known of one frame."""

from dataclasses import dataclass

from emag_ros.core.arrays import Array
from emag_ros.core.view import View


@dataclass(frozen=True)
class Detection:
    """Something that the detector found."""

    box: Array  # (4,) x1, y1, x2, y2
    score: float


@dataclass(frozen=True)
class ObservedHand:
    """One of the wearer's hands."""

    box: Array  # (4,) source pixels
    score: float  # when it was last seen
    unseen_for: float  # seconds; above 0 the hand is bridged, and its box is a guess


@dataclass(frozen=True)
class TagSighting:
    """A printed tag in the picture."""

    id: int
    corners: Array  # (4, 2) source pixels, clockwise from the tag's own top left


@dataclass(frozen=True)
class Observation:
    """What one frame shows. Pixels are the source image's, and the grids lie as it does."""

    time: float  # seconds
    interval: float  # since the last frame that was no repeat; 0 when this one begins a history
    view: View
    hands: tuple[ObservedHand | None, ObservedHand | None]  # left, right
    objects: tuple[Detection, ...]  # those that a hand holds, best first
    homography: Array | None  # (3, 3) from the previous frame to this; None when unknown
    flow: Array | None  # (h, w, 2) float32 pixels a second, on this frame's grid
    thumbnail: Array  # (h, w, 3) BGR
    repeated: bool = False  # the previous picture again
    picture: Array | None = None  # BGR, twice the thumbnail's size
    frozen: bool = False  # the camera has been sending one picture again and again
    blind: bool = False  # the picture shows nothing: it is black, blank or smeared
    tags: tuple[TagSighting, ...] | None = None  # None when this frame was not searched
