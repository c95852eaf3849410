"""The lines at the top of the overlay: the legend, a status that matters, and the robot's speed."""

from collections.abc import Callable

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.forecasting.forecast import Degradation, Forecast, Status
from emag_ros.outputs.colours import COLOURS, GREY, WHITE, alarm_colour
from emag_ros.outputs.drawing import Canvas, ellipse, rectangle
from emag_ros.planning.limit import Limit

_STATUSES = {Status.WARMING_UP: "warming up", Status.NO_HANDS: "no hands in view"}
_DEGRADATIONS = {
    Degradation.BLIND: "the camera is blind",
    Degradation.FROZEN: "the camera is frozen",
}
_SAMPLE, _GAUGE, _GAP = 16, 36, 4  # widths in units


def draw_banner(
    canvas: Canvas, forecast: Forecast, limit: Limit | None, region_seconds: float, hindsight: bool
) -> int:
    """Gives the row at which it ends."""
    lines = 2 if limit else 1
    bottom = round(lines * canvas.line_height + 3 * canvas.unit)
    canvas.darken(0, 0, canvas.width, bottom)
    if limit:
        _speed(canvas, limit, canvas.line_height - canvas.unit)
    _legend(canvas, lines * canvas.line_height - canvas.unit, region_seconds, hindsight)
    if forecast.status is not Status.OK:
        degraded = _DEGRADATIONS.get(forecast.degraded_reason, "the head's motion is unknown")
        words = _STATUSES.get(forecast.status, degraded)
        colour = alarm_colour(0.5) if forecast.status is Status.DEGRADED else WHITE
        canvas.text(words, (canvas.width, bottom + canvas.line_height), colour)
    return bottom


def _speed(canvas: Canvas, limit: Limit, baseline: float) -> None:
    unit, colour = canvas.unit, alarm_colour(1 - limit.scale)
    canvas.text(f"robot speed {limit.scale:.0%}", (_GAP * unit, baseline), colour, on_ground=False)
    left = canvas.text_width("robot speed 100%") + 2 * _GAP * unit
    top, right = baseline - 8 * unit, left + _GAUGE * unit
    canvas.tint(rectangle((left, top, left + limit.scale * _GAUGE * unit, baseline)), colour, 1.0)
    canvas.line(rectangle((left, top, right, baseline)), GREY)
    words = limit.reason.partition(":")[0]
    while words and canvas.text_width(words) > canvas.width - right - _GAP * unit:
        words = words.rpartition(" ")[0]
    canvas.text(words, (right + _GAP * unit, baseline), WHITE, on_ground=False)


def _legend(canvas: Canvas, baseline: float, region_seconds: float, hindsight: bool) -> None:
    unit, colour = canvas.unit, COLOURS["right"]

    def path(ends: Array) -> None:
        canvas.line(ends, colour, 2)
        canvas.dot(ends[1], colour)

    def region(ends: Array) -> None:
        canvas.region(ellipse(ends.mean(axis=0), np.diag([12, 5]) * unit**2), colour, 0.3)

    def outcome(ends: Array) -> None:
        canvas.line(ends, WHITE)
        canvas.cross(ends[1], WHITE)

    entries: list[tuple[Callable[[Array], None], str]] = [
        (path, "forecast"),
        (region, f"90% in {region_seconds:g} s"),
        *[(outcome, "real, to 1 s")] * hindsight,
    ]
    x = _GAP * unit
    for sample, words in entries:
        words_at = x + (_SAMPLE + _GAP) * unit
        if words_at + canvas.text_width(words) > canvas.width:
            return
        sample(
            np.array([(x, baseline - 4 * unit), (x + (_SAMPLE - 2) * unit, baseline - 4 * unit)])
        )
        x = canvas.text(words, (words_at, baseline), WHITE, on_ground=False) + 2 * _GAP * unit
