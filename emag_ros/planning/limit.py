"""What the governor says: a speed scale, its reason, and the state of each zone."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from emag_ros.forecasting.forecast import Numbers


@dataclass(frozen=True)
class ZoneState:
    """Where a zone is, and how likely a hand is to enter it."""

    name: str
    mode: str  # stop, slow or watch
    pose: Numbers | None  # 4 x 4, row-major: of the box's centre; None if TF doesn't say
    size: Numbers  # metres, without `hand_radius`
    chance: float | None = None  # that a hand is in it or enters it; None if nothing is known
    seconds: float | None = None  # expected until then, if one does
    occupied: bool = False  # a hand touches it, or did when it was last seen
    in_view: bool = False
    within_reach: bool = True


@dataclass(frozen=True, order=True)
class Limit:
    """A speed scale, from 0 (stop) to 1 (full speed), and why."""

    scale: float
    reason: str  # what follows a colon is detail
    zones: tuple[ZoneState, ...] = field(default=(), compare=False)
    frame: str = field(default="", compare=False)  # of the zones' poses


CLEAR = Limit(1.0, "clear")


def least(limits: Iterable[Limit]) -> Limit:
    """The lowest limit, and of equal ones the first."""
    return min((CLEAR, *limits), key=lambda limit: limit.scale)
