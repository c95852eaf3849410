"""One speed scale from every wearer's forecasts. In doubt, it slows or stops.

Not safety-rated.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from emag_ros.core.errors import EmagError
from emag_ros.forecasting.forecast import Forecast
from emag_ros.planning.evidence import read_evidence
from emag_ros.planning.limit import Limit, ZoneState, least
from emag_ros.planning.settings import GovernorSettings
from emag_ros.planning.wearer import Wearer
from emag_ros.planning.zones import Cell
from emag_ros.spatial.transforms import TransformTree

__all__ = ["Governor", "GovernorSettings", "Limit"]


class Governor:
    """Give it each forecast, and ask for the `limit` as often as the robot needs it.

    `now` is any steady clock's seconds. `transforms` places what is not in `zone_frame`.
    """

    def __init__(self, settings: GovernorSettings, transforms: TransformTree | None = None) -> None:
        self._transforms = transforms or TransformTree()
        self._wearers: dict[tuple[str, str], Wearer] = {}  # by name and camera
        self._given: tuple[float, float] | None = None  # when, and which scale
        self.settings = settings

    @property
    def settings(self) -> GovernorSettings:
        """They may be replaced at any time, and count from the next forecast."""
        return self._settings

    @settings.setter
    def settings(self, settings: GovernorSettings) -> None:
        self._cell, self._settings = Cell(settings, self._transforms), settings
        for wearer in self._wearers.values():
            wearer.settings = settings

    def update(
        self,
        forecast: Forecast,
        now: float,
        *,
        wearer: str = "",
        camera: str = "",
        clock: float | None = None,
    ) -> None:
        """Take a wearer's newest forecast.

        `camera` tells apart two that share a name, so that a live one can't hide a dead one.
        Given the `clock` that stamps should follow, one that doesn't raises EmagError and makes
        the wearer stale. A hand that it shows in a zone is remembered all the same.
        """
        if (wearer, camera) not in self._wearers:
            self._wearers[wearer, camera] = Wearer(self.settings)
        own = self._wearers[wearer, camera]
        oldest = self.settings.oldest_stamp
        own.refusal = "" if clock is None else own.stamps.fault(forecast.stamp, clock, oldest)
        zones = self._cell.zones(forecast.stamp if clock is None else clock)
        own.update(forecast, read_evidence(forecast, self._cell, now), zones, now)
        if own.refusal:
            raise EmagError(own.refusal)

    def limit(self, now: float) -> Limit:
        """The least of the wearers'. It falls at once, and rises no faster than `recovery`."""
        heard = {name for name, _ in self._wearers}
        expected = self.settings.wearers or ([] if heard else [""])
        limits = [self._stale(name) for name in expected if name not in heard]
        for (name, camera), wearer in self._wearers.items():
            label = name if len(heard) == len(self._wearers) else f"{name} {camera}".strip()
            if self._is_stale(wearer, now):
                limits.append(self._stale(label, wearer.refusal))
            else:
                limits.append(_of_wearer(label, wearer.limit(now)))
        then, last_scale = self._given or (now, 0.0)
        ceiling = last_scale + self.settings.recovery * max(now - then, 0.0)
        limit = least([*limits, Limit(ceiling, "recovering")])
        self._given = now, limit.scale
        return Limit(limit.scale, limit.reason, _merged(limits), self._cell.frame)

    def clear(self, now: float) -> None:
        """An operator says that no unseen hand is in a zone, and that silent cameras are gone.

        A wearer named in the settings must still be heard from.
        """
        self._wearers = {key: w for key, w in self._wearers.items() if not self._is_stale(w, now)}
        for wearer in self._wearers.values():
            wearer.clear()

    def snapshot(self) -> list[dict[str, Any]]:
        """What must outlive a restart, as JSON's types: the cameras, and the hands in zones."""
        return [
            {"wearer": name, "camera": camera, "hands": wearer.memory.snapshot()}
            for (name, camera), wearer in self._wearers.items()
        ]

    def restore(self, snapshot: list[dict[str, Any]]) -> None:
        """Go on from another governor's `snapshot`."""
        for saved in snapshot:
            wearer = Wearer(self.settings, returning=True)
            wearer.memory.restore(saved["hands"])
            self._wearers[saved["wearer"], saved["camera"]] = wearer

    def _is_stale(self, wearer: Wearer, now: float) -> bool:
        return bool(wearer.refusal) or now - wearer.updated > self.settings.stale_after

    def _stale(self, label: str, refusal: str = "") -> Limit:
        reason = f"forecasts are stale: {refusal}" if refusal else "forecasts are stale"
        zones = tuple(zone.state for zone in self._cell.zones(None))
        return _of_wearer(label, Limit(0.0, reason, zones))


def _of_wearer(label: str, limit: Limit) -> Limit:
    return replace(limit, reason=f"{limit.reason} ({label})") if label else limit


def _merged(limits: Sequence[Limit]) -> tuple[ZoneState, ...]:
    """Each zone by the wearer who is likeliest to enter it, or of whom nothing is known."""
    if len(limits) == 1:
        return limits[0].zones
    by_name: dict[str, list[ZoneState]] = {}
    for limit in limits:
        for state in limit.zones:
            by_name.setdefault(state.name, []).append(state)
    return tuple(
        replace(
            max(states, key=lambda state: 2.0 if state.chance is None else state.chance),
            occupied=any(state.occupied for state in states),
            in_view=any(state.in_view for state in states),
            within_reach=any(state.within_reach for state in states),
        )
        for states in by_name.values()
    )
