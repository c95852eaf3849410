"""The record that every frame yields. Pixels are the source image's, and are not clamped."""

import enum
from dataclasses import dataclass
from typing import TYPE_CHECKING

from emag_ros.core.task import SIDES

if TYPE_CHECKING:  # `ros2 launch` reads this file where OpenCV may be missing
    from emag_ros.core.camera import Camera

Numbers = tuple[float, ...]

CHI_SQUARED_90 = 4.605  # a 90% ellipse reaches to this squared Mahalanobis distance


class Status(str, enum.Enum):
    """How far a forecast can be relied on. Where several apply, the last here is given."""

    OK = "ok"
    WARMING_UP = "warming_up"  # the history is still short, and the covariances wider for it
    NO_HANDS = "no_hands"
    DEGRADED = "degraded"  # the camera can't be relied on, for a `Degradation`


class Degradation:
    """The values of `Forecast.degraded_reason`. Where several apply, the first here is given."""

    BLIND = "blind"  # the picture is black, blank or smeared
    FROZEN = "frozen"  # the same picture comes again and again
    MOTION_UNKNOWN = "motion_unknown"  # the head's motion could not be measured, as in a fast turn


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
    range_source: str | None = None  # what gave the point's distance: depth or hand_size
    radius: float | None = None  # metres, of a sphere round the point that holds the hand
    velocity: Numbers | None = None  # metres a second, in the points' frame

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
    point_frame: str = ""  # the frame of the points and of the head's pose
    depth_missing: bool = False  # depth was asked for, and a hand's range does not come from it
    transform_missing: bool = False  # the head's pose was asked for, and is unknown
    problem: str = ""  # why rays, depth or the pose are missing
    degraded_reason: str = ""  # a `Degradation`, exactly when the status is DEGRADED
    camera: "Camera | None" = None
    head_pose: Numbers | None = None  # 4 x 4, row-major: the optical frame in `point_frame`
    head_pose_cov: Numbers | None = None  # 6 x 6, row-major, as `HeadPose.covariance`
    pose_source: str = ""  # tf or tags
    pose_age: float = 0.0  # seconds; above 0 the pose is carried on from an earlier frame

    @property
    def hands(self) -> dict[str, Hand]:
        """The hands that are there, by side."""
        return {
            side: hand for side, hand in zip(SIDES, (self.left, self.right), strict=True) if hand
        }
