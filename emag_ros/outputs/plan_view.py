"""A small view from above: the head, the hands' paths and the zones, in metres."""

from collections.abc import Sequence

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.forecasting.forecast import Forecast
from emag_ros.outputs.colours import COLOURS, GREY, WHITE, zone_colour
from emag_ros.outputs.drawing import Canvas
from emag_ros.outputs.zone_drawing import corners_of
from emag_ros.planning.limit import ZoneState

_SIDE = 0.36  # of the picture's shorter side
_SMALLEST = 80  # pixels, below which it can't be read
_WORKSPACE = 0.8  # metres ahead of the head that are shown, at least
_MARGIN = 0.15  # metres
_SCALE_BAR = 0.25  # metres
_OPTICAL_AXES = np.array([(1.0, 0, 0), (0, 0, -1)])


class PlanView:
    """The cell's z is taken to be up. Without a pose, the view is from above the camera."""

    def __init__(self) -> None:
        self._frame: str | None = None
        self._framed: set[str] = set()  # the zones that it was fitted to
        self._axes = _OPTICAL_AXES  # (2, 3): the directions that point right and down the view
        self._corner, self._span = np.zeros(2), 1.0  # metres

    def draw(
        self, canvas: Canvas, top: int, forecast: Forecast, zones: Sequence[ZoneState]
    ) -> None:
        """At the left, from row `top` down. Nothing is drawn without metres."""
        side = round(_SIDE * min(canvas.width, canvas.height))
        paths = {
            s: np.array([p.xyz for p in h.points]) for s, h in forecast.hands.items() if h.points
        }
        if side < _SMALLEST or not (paths or forecast.head_pose):
            return
        head = np.reshape(forecast.head_pose, (4, 4)) if forecast.head_pose else np.eye(4)
        zones = [zone for zone in zones if zone.pose]
        shown = np.array([head[:3, 3], *(path[0] for path in paths.values())])
        inside = (shown @ self._axes.T - self._corner) / self._span
        near = {zone.name: zone for zone in zones if zone.within_reach}
        fits = ((inside > 0) & (inside < 1)).all() and near.keys() <= self._framed
        if forecast.point_frame != self._frame or not fits:
            self._fit(forecast, head, [shown, *map(corners_of, near.values())])
            self._framed = set(near)

        def pixels(points: Array) -> Array:
            return (points @ self._axes.T - self._corner) * side / self._span

        canvas.darken(0, top, side, top + side, times=6)
        view = Canvas(canvas.image[top : top + side, :side], canvas.unit)
        for zone in zones:
            outline = cv2.convexHull(pixels(corners_of(zone)).astype(np.float32))[:, 0]
            view.region(outline, zone_colour(zone.chance), 0.35)
        gaze = head[:3, 3] + 0.2 * head[:3, 2]
        view.line(pixels(np.array([head[:3, 3], gaze])), GREY, 1.5)
        view.dot(pixels(head[:3, 3]), GREY, 4)
        view.text(
            "head", pixels(head[:3, 3]) + np.multiply((7, 4), view.unit), GREY, on_ground=False
        )
        for hand, path in paths.items():
            view.line(pixels(path), COLOURS[hand], 1.5)
            view.dot(pixels(path[0]), COLOURS[hand], 3.5)
        self._caption(view)

    def _fit(self, forecast: Forecast, head: Array, points: list[Array]) -> None:
        """Turn the view by quarters until the wearer faces up it, and frame the points."""
        self._frame, self._axes = forecast.point_frame, _OPTICAL_AXES
        if forecast.head_pose:
            right = head[:3, 0] * (1, 1, 0)  # of the picture: level, even when the gaze is down
            x, y = np.eye(2)[np.abs(right[:2]).argmax()] * np.where(right[:2] < 0, -1, 1)
            self._axes = np.array([(x, y, 0), (y, -x, 0)])
        flat = np.vstack(points) @ self._axes.T
        flat = np.vstack([flat, flat[0] - (0, _WORKSPACE)])
        low, high = flat.min(axis=0), flat.max(axis=0)
        self._span = float((high - low).max()) + 2 * _MARGIN
        self._corner = (low + high - self._span) / 2

    def _caption(self, view: Canvas) -> None:
        gap, length = 4 * view.unit, _SCALE_BAR * view.width / self._span
        view.text("from above", (gap, 0), WHITE, on_ground=False)
        view.line([(gap, view.height - gap), (gap + length, view.height - gap)], WHITE)
        view.text(f"{100 * _SCALE_BAR:g} cm", (gap, view.height - 2 * gap), WHITE, on_ground=False)
