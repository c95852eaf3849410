"""Runs the governor over recordings by their stamps, and sums up what it did."""

import math
from collections import defaultdict

from emag_ros.forecasting.forecast import Forecast
from emag_ros.planning.governor import Governor
from emag_ros.planning.limit import Limit
from emag_ros.planning.settings import GovernorSettings
from emag_ros.spatial.transforms import TransformTree

_SAME_VISIT = 0.5  # seconds outside a zone, within which coming back is no new entry
_LONGEST_SILENCE = 600.0  # seconds; a longer step between stamps is a clock that was set


class Replay:
    """A live governor's limits, as if each forecast had come at its stamp."""

    def __init__(self, settings: GovernorSettings, transforms: TransformTree | None = None) -> None:
        self._settings = settings.updated({"wearers": ()})  # a recording is of one camera
        self._entries = dict.fromkeys(settings.all_zones(), 0)
        self._stopped: dict[str, float] = defaultdict(float)  # seconds, by reason
        self._slowed: dict[str, float] = defaultdict(float)
        self._now = self._scaled = 0.0  # seconds replayed, and those times their scale
        self.next_recording(transforms)

    def next_recording(self, transforms: TransformTree | None = None) -> None:
        """Begin again with a governor that knows nothing. The summary goes on."""
        self._governor = Governor(self._settings, transforms)
        self._last: tuple[float, Limit] | None = None
        self._occupied: dict[str, float] = {}  # when each zone last was

    def update(self, forecast: Forecast) -> Limit:
        """The limit just after one more forecast."""
        if self._last:
            stamp, limit = self._last
            step, patience = forecast.stamp - stamp, self._settings.stale_after
            if not 0 <= step <= _LONGEST_SILENCE:
                step = 2 * patience
            self._pass(min(step, patience), limit)
            if step > patience:
                self._pass(step - patience, self._governor.limit(self._now + step - patience))
        self._governor.update(forecast, self._now)
        limit = self._governor.limit(self._now)
        for zone in limit.zones:
            if zone.occupied:
                away = self._now - self._occupied.get(zone.name, -math.inf)
                self._entries[zone.name] += away > _SAME_VISIT
                self._occupied[zone.name] = self._now
        self._last = forecast.stamp, limit
        return limit

    def summary(self) -> str:
        """Time stopped and slowed by reason, and entries by zone."""
        total = self._now or 1.0

        def row(name: str, seconds: float) -> str:
            return f"{seconds:9.1f} s {seconds / total:7.1%}  {name}"

        lines = [f"{self._now:.1f} s replayed, at a mean speed scale of {self._scaled / total:.2f}"]
        full_speed = self._now - sum(self._stopped.values()) - sum(self._slowed.values())
        lines.append(row("full speed", max(full_speed, 0.0)))
        for name, reasons in ("stopped", self._stopped), ("slowed", self._slowed):
            lines.append(row(name, sum(reasons.values())))
            longest_first = sorted(reasons, key=reasons.__getitem__, reverse=True)
            lines += [row(f"  {reason}", reasons[reason]) for reason in longest_first]
        lines.append("entries")
        lines += [f"{count:9}  {name}" for name, count in self._entries.items()]
        return "\n".join(lines)

    def _pass(self, seconds: float, limit: Limit) -> None:
        self._now += seconds
        self._scaled += seconds * limit.scale
        if limit.scale < 1:
            reasons = self._slowed if limit.scale else self._stopped
            reasons[limit.reason.partition(":")[0]] += seconds
