"""Draws a forecast over its frame, for someone who has never seen one."""

import math
from collections.abc import Mapping

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.observation import Observation
from emag_ros.core.task import SIDES
from emag_ros.forecasting.forecast import Forecast, Hand
from emag_ros.outputs.banner import draw_banner
from emag_ros.outputs.colours import COLOURS, WHITE, Colour
from emag_ros.outputs.drawing import Canvas, ellipse, rectangle
from emag_ros.outputs.plan_view import PlanView
from emag_ros.outputs.zone_drawing import draw_zones
from emag_ros.planning.limit import Limit

_REGION_SECONDS = 0.5  # a later region would cover much of the picture


class Overlay:
    """Keeps the view from above steady, so use one for each camera."""

    def __init__(self) -> None:
        self._plan = PlanView()

    def draw(
        self,
        image: Array,
        observation: Observation,
        forecast: Forecast,
        limit: Limit | None = None,
        *,
        outcomes: Mapping[str, Array] | None = None,
    ) -> Array:
        """A copy of the frame with the drawing on it.

        `outcomes` are where each hand really went: (N, 2) pixels of this frame, by side.
        """
        canvas = Canvas(image.copy())
        zones = limit.zones if limit and limit.frame == forecast.point_frame else ()
        draw_zones(canvas, zones, forecast)
        for side, observed in zip(SIDES, observation.hands, strict=True):
            if observed and (hand := forecast.hands.get(side)):
                _box(canvas, side, observed.box, hand.unseen_for)
                _region(canvas, hand, COLOURS[side])
        for points in (outcomes or {}).values():
            if len(points) > 1:
                canvas.line(points, WHITE)
                canvas.cross(points[-1], WHITE)
        for side, hand in forecast.hands.items():
            _path(canvas, hand, COLOURS[side])
        top = draw_banner(canvas, forecast, limit, _REGION_SECONDS, outcomes is not None)
        self._plan.draw(canvas, top, forecast, zones)
        return canvas.image


def _box(canvas: Canvas, side: str, box: Array, unseen_for: float) -> None:
    """A bridged hand's box is a guess, so it is dashed."""
    if unseen_for > 0:
        canvas.dashed(rectangle(box), COLOURS[side])
    else:
        canvas.line(rectangle(box), COLOURS[side])
    label = f"{side}, unseen" if unseen_for > 0 else side
    canvas.text(label, (box[0] + 1, box[3] + 10 * canvas.unit), COLOURS[side])


def _region(canvas: Canvas, hand: Hand, colour: Colour) -> None:
    waypoint = min(hand.waypoints, key=lambda w: abs(w.dt - _REGION_SECONDS))
    xx, xy, yy = waypoint.anchored_cov
    canvas.region(ellipse(waypoint.anchored, np.array([(xx, xy), (xy, yy)])), colour)


def _path(canvas: Canvas, hand: Hand, colour: Colour) -> None:
    canvas.line([hand.xy, *(w.anchored for w in hand.waypoints)], colour, 2, edged=True)
    for waypoint in hand.waypoints:
        canvas.dot(waypoint.anchored, colour)
    # The times go beside a steep path and above a level one, the latest first, where they fit.
    across, down = np.abs(np.subtract(hand.waypoints[-1].anchored, hand.xy))
    room = canvas.text_width("0.75 s ") if across > down else canvas.line_height
    shift = (-room / 3, -7 * canvas.unit) if across > down else (6 * canvas.unit, 4 * canvas.unit)
    labelled = [np.add(hand.xy, shift)]  # a hand that stays put needs no times
    for waypoint in reversed(hand.waypoints):
        at = np.add(waypoint.anchored, shift)
        gap = 1.2 * room if len(labelled) > 1 else 8 * canvas.unit
        if all(math.dist(at, other) >= gap for other in labelled):
            canvas.text(f"{waypoint.dt:g} s", at, colour)
            labelled.append(at)
