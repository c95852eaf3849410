"""The zones, and the rule by which they slow the robot."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from emag_ros.core.errors import EmagError
from emag_ros.core.settings import Self, Setting, Settings, refuse_unknown, setting

UNNAMED = "zone"  # the name of the zone that `zone_min` and `zone_max` give

_METRES, _SECONDS, _FRACTION = (-1000.0, 1000.0), (0.01, 600.0), (0.0, 1.0)
_UNSET = (0.0, 0.0, 0.0)
_LONGEST_SIDE = 20.0  # metres; a longer one was typed in millimetres or centimetres
_ZONE_SETTING = re.compile(r"zones\.([^.]+)\.[^.]+")


@dataclass(frozen=True)
class ZoneSettings(Settings):
    """One named zone: a box whose sides lie along its frame's axes."""

    frame: str = setting("", "Any TF frame, such as the tool's. Empty for `zone_frame`.", live=True)
    min: tuple[float, ...] = setting(
        _UNSET, "The lowest x, y and z, in metres.", _METRES, live=True
    )
    max: tuple[float, ...] = setting(_UNSET, "The highest x, y and z.", _METRES, live=True)
    mode: str = setting(
        "stop", "What a hand in it does to the robot.", choices=("stop", "slow", "watch"), live=True
    )
    scale: float = setting(0.25, "The scale with a hand in a `slow` zone.", _FRACTION, live=True)

    @property
    def least_scale(self) -> float:
        """The scale with a hand in the zone."""
        return {"stop": 0.0, "slow": self.scale, "watch": 1.0}[self.mode]


@dataclass(frozen=True)
class GovernorSettings(Settings):
    """As parameters, a named zone's settings are `zones.NAME.min` and so on."""

    zone_frame: str = setting(
        "base_link", "The cell's fixed frame, and that of a zone that names no other."
    )
    zone_min: tuple[float, ...] = setting(
        _UNSET, "The lowest x, y and z of a stop zone, in metres.", _METRES, live=True
    )
    zone_max: tuple[float, ...] = setting(
        _UNSET, "Its highest x, y and z. With both at zero there is none.", _METRES, live=True
    )
    wearers: tuple[str, ...] = setting(
        (), "The namespaces whose forecasts give the scale. Empty for the node's own."
    )
    hand_radius: float = setting(
        0.1, "Metres added round each zone, as a point is a hand's centre.", (0.0, 2.0), live=True
    )
    reach: float = setting(
        1.2, "Metres from the camera that a hand can get to.", (0.3, 100.0), live=True
    )
    slow_at: float = setting(
        0.05, "The chance of entry at which slowing begins.", _FRACTION, live=True
    )
    stop_at: float = setting(0.5, "The chance at which the scale is 0.", _FRACTION, live=True)
    cautious_scale: float = setting(
        0.25, "The most while a hand may be in a zone unseen.", _FRACTION, live=True
    )
    stale_after: float = setting(
        0.3, "Seconds without a forecast, a pose or a range that stop it.", _SECONDS, live=True
    )
    blind_after: float = setting(
        0.5, "Seconds of degraded forecasts that stop it.", _SECONDS, live=True
    )
    lost_near: float = setting(
        0.3, "A hand lost within these metres of a zone may be in it.", (0.0, 10.0), live=True
    )
    lost_for: float = setting(
        3.0, "Seconds with the zone in view after which such a hand is not.", _SECONDS, live=True
    )
    least_in_view: float = setting(
        0.9, "A zone is in view when this fraction of its reachable part is.", (0.1, 1.0), live=True
    )
    recovery: float = setting(
        1.0, "The fastest rise of the scale, a second.", (0.01, 1e3), live=True
    )
    oldest_stamp: float = setting(
        0.5,
        "Forecasts stamped further than these seconds from the node's clock are ignored. 0 for a "
        "camera on another clock.",
        (0.0, 600.0),
        live=True,
    )
    zones: Mapping[str, ZoneSettings] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.zone_min, self.zone_max) != (_UNSET, _UNSET):
            _check_box("zone_", self.zone_min, self.zone_max)
            if UNNAMED in self.zones:
                raise EmagError(f"zones.{UNNAMED} is the name of zone_min's box: choose another")
        for name, zone in self.zones.items():
            if not (name.isidentifier() and name.isascii()):  # as ROS's names are
                raise EmagError(
                    f"a zone is named {name!r}: use letters, digits and _, no digit first"
                )
            _check_box(f"zones.{name}.", zone.min, zone.max)
        if self.slow_at >= self.stop_at:
            raise EmagError(f"slow_at is {self.slow_at}: it must be below stop_at")

    def all_zones(self) -> dict[str, ZoneSettings]:
        """Every zone by name, with its frame filled in. Having none is refused."""
        zones = dict(self.zones)
        if self.zone_min != self.zone_max:
            zones[UNNAMED] = ZoneSettings(min=self.zone_min, max=self.zone_max)
        if not zones:
            raise EmagError(
                "the speed scale has no zone: give zone_min and zone_max, or named zones under "
                "/**/speed_scale in the parameter file"
            )
        return {
            name: dataclasses.replace(zone, frame=zone.frame or self.zone_frame)
            for name, zone in sorted(zones.items())
        }

    @classmethod
    def declarations(cls, names: Iterable[str] = ()) -> dict[str, Setting]:
        """Every setting by name, with those of each zone that `names` mention."""
        zones = [found[1] for name in names if (found := _ZONE_SETTING.fullmatch(name))]
        return super().declarations() | {
            f"zones.{zone}.{name}": declaration
            for zone in zones
            for name, declaration in ZoneSettings.declarations().items()
        }

    def values(self) -> dict[str, Any]:
        """Every value, by its parameter's name."""
        return super().values() | {
            f"zones.{zone}.{name}": value
            for zone, settings in self.zones.items()
            for name, value in settings.values().items()
        }

    def updated(self: Self, values: Mapping[str, Any]) -> Self:
        """A copy with some values changed. A zone's name that is new adds the zone."""
        assert isinstance(self, GovernorSettings)
        declared, zones, plain = self.declarations(values), dict(self.zones), {}
        refuse_unknown(values, declared)
        for name, value in values.items():
            if found := _ZONE_SETTING.fullmatch(name):
                change = {name.rpartition(".")[2]: declared[name].checked(name, value)}
                zones[found[1]] = zones.get(found[1], ZoneSettings()).updated(change)
            else:
                plain[name] = value
        return dataclasses.replace(self, **plain, zones=zones)


def _check_box(prefix: str, low: tuple[float, ...], high: tuple[float, ...]) -> None:
    names = f"{prefix}min and {prefix}max"
    if len(low) != 3 or len(high) != 3:
        raise EmagError(f"{names} must each be x, y, z")
    sides = np.subtract(high, low)
    if sides.min() <= 0:
        raise EmagError(f"{prefix}min is {low}: it must be below {prefix}max, {high}, on each axis")
    if sides.max() > _LONGEST_SIDE:
        raise EmagError(
            f"{names} give a side of {sides.max():g} m, and the limit is {_LONGEST_SIDE:g} m: "
            "are they in millimetres?"
        )
