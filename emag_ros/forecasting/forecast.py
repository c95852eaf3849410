"""The record that every frame yields. Pixels are the source image's, and are not clamped."""

import enum
from dataclasses import dataclass

Numbers = tuple[float, ...]

CHI_SQUARED_90 = 4.605  # a 90% ellipse reaches to this squared Mahalanobis distance


class Status(str, enum.Enum):
    """How far a forecast can be relied on. Where several apply, the last here is given."""

    OK = "ok"
    WARMING_UP = "warming_up"  # the history is still short, and the covariances wider for it
    NO_HANDS = "no_hands"
    DEGRADED = "degraded"  # the head's motion is unknown: a dark, blank or blurred frame


@dataclass(frozen=True)
class Point:
    """A position in space."""

    xyz: Numbers  # metres
    cov: Numbers  # 3 x 3, row-major; square metres


@dataclass(frozen=True)
class Waypoint:
    """Where the centre of a hand's box is expected at one later instant."""

    dt: float  # seconds after the frame
    xy: Numbers  # in the frame that will be taken then
    cov: Numbers  # xx, xy, yy
    anchored: Numbers  # carried back into this frame
    anchored_cov: Numbers
    in_view: float  # a probability
    ray: Numbers | None = None  # the unit vector through `anchored`, in the optical frame
    point: Point | None = None


@dataclass(frozen=True)
class Hand:
    """One of the wearer's hands."""

    box: Numbers | None  # x1, y1, x2, y2; None while the hand is bridged
    score: float  # when it was last seen
    xy: Numbers  # the box's centre
    unseen_for: float  # seconds
    waypoints: tuple[Waypoint, ...]
    point: Point | None = None

    @property
    def points(self) -> list[Point]:
        """Its path in space, from now on: those of its points that are known."""
        return [p for p in (self.point, *(waypoint.point for waypoint in self.waypoints)) if p]


@dataclass(frozen=True)
class HeldObject:
    """Something that a hand touches."""

    box: Numbers
    score: float


@dataclass(frozen=True)
class HeadMotion:
    """The head's expected motion up to one later instant."""

    dt: float
    homography: Numbers  # 3 x 3, row-major: this frame's pixels to that instant's


@dataclass(frozen=True)
class Forecast:
    """What was seen in one frame, and what is expected after it."""

    frame: int
    stamp: float  # seconds
    size: tuple[int, int]  # width, height
    status: Status
    homography: Numbers | None  # 3 x 3, row-major: the previous frame's pixels to this one's
    objects: tuple[HeldObject, ...]
    left: Hand | None
    right: Hand | None
    head_motion: tuple[HeadMotion, ...]
    point_frame: str = ""  # the frame of the points, where the forecast node made them
    depth_missing: bool = False
    transform_missing: bool = False

    @property
    def hands(self) -> dict[str, Hand]:
        """The hands that are there, by side."""
        return {side: hand for side, hand in (("left", self.left), ("right", self.right)) if hand}
