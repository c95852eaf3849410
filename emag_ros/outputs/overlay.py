"""Draws a forecast over its frame: boxes, trails, anchored paths and their 90% ellipses."""

import math
from collections import deque

import cv2
import numpy as np

from emag_ros.core import homographies
from emag_ros.core.arrays import Array
from emag_ros.core.observation import Observation
from emag_ros.forecasting.forecast import CHI_SQUARED_90, Forecast, Hand

Colour = tuple[int, int, int]  # BGR

# Blue and orange stay apart for colour-blind readers.
COLOURS: dict[str, Colour] = {"left": (255, 190, 70), "right": (30, 150, 255)}
WHITE: Colour = (255, 255, 255)
_OBJECT: Colour = (130, 220, 130)
_TRAIL_SECONDS = 0.75
_SHIFT = 4  # bits of sub-pixel position


class Overlay:
    """Keeps the trails, so give it every frame in order."""

    def __init__(self) -> None:
        self._trails: dict[str, deque[tuple[float, Array]]] = {side: deque() for side in COLOURS}

    def draw(self, image: Array, observation: Observation, forecast: Forecast) -> Array:
        """A copy of the frame with the drawing on it."""
        canvas = image.copy()
        weight = max(1, round(min(canvas.shape[:2]) / 300))
        self._extend_trails(observation, forecast)
        for held in observation.objects:
            _box(canvas, held.box, _OBJECT, 1)
        for (side, colour), observed in zip(COLOURS.items(), observation.hands, strict=True):
            if observed and observed.unseen_for == 0:
                _box(canvas, observed.box, colour, weight)
                caption(canvas, side, (observed.box[0], observed.box[1] - 4 * weight), colour)
            if hand := forecast.hands.get(side):
                path(canvas, np.array([point for _, point in self._trails[side]]), WHITE, weight)
                _forecast(canvas, hand, colour, weight)
        caption(canvas, forecast.status.value.replace("_", " "), (6 * weight, 15 * weight), WHITE)
        return canvas

    def _extend_trails(self, observation: Observation, forecast: Forecast) -> None:
        """Trails move with the scene, as the anchored paths do."""
        for side, trail in self._trails.items():
            hand = forecast.hands.get(side)
            if hand is None or observation.homography is None:
                trail.clear()
            while trail and not 0 <= observation.time - trail[0][0] <= _TRAIL_SECONDS:
                trail.popleft()
            if trail and observation.homography is not None:
                times, points = zip(*trail, strict=True)
                moved = homographies.apply(observation.homography, np.array(points))
                trail.clear()
                trail.extend(zip(times, moved, strict=True))
            if hand:
                trail.append((observation.time, np.array(hand.xy)))


def path(canvas: Array, points: Array, colour: Colour, weight: int, *, dots: bool = False) -> None:
    """A line through points (N, 2), with a dot on each but the first if asked."""
    fixed = _fixed(points)
    cv2.polylines(canvas, [fixed], False, colour, weight, cv2.LINE_AA, _SHIFT)
    for point in fixed[1:].tolist() if dots else ():
        cv2.circle(canvas, point, (weight + 1) << _SHIFT, colour, -1, cv2.LINE_AA, _SHIFT)


def caption(canvas: Array, text: str, at: tuple[float, float], colour: Colour) -> None:
    """Text with a shadow, readable on any picture."""
    size = max(0.4, min(canvas.shape[:2]) / 900)
    for shadow, ink in ((1, (0, 0, 0)), (0, colour)):
        origin = (int(at[0]) + shadow, int(at[1]) + shadow)
        cv2.putText(
            canvas,
            text,
            origin,
            cv2.FONT_HERSHEY_SIMPLEX,
            size,
            ink,
            round(size + 0.4),
            cv2.LINE_AA,
        )


def _forecast(canvas: Array, hand: Hand, colour: Colour, weight: int) -> None:
    for waypoint in hand.waypoints:
        xx, xy, yy = waypoint.anchored_cov
        middle, spread = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
        radii = np.sqrt(CHI_SQUARED_90 * np.array([middle + spread, max(middle - spread, 0)]))
        centre, axes = _fixed(np.array([waypoint.anchored, radii])).tolist()
        degrees = math.degrees(math.atan2(2 * xy, xx - yy)) / 2
        faded = [level * (1 - 0.4 * waypoint.dt) for level in colour]
        cv2.ellipse(canvas, centre, axes, degrees, 0, 360, faded, 1, cv2.LINE_AA, _SHIFT)
    points = np.array([hand.xy, *(waypoint.anchored for waypoint in hand.waypoints)])
    path(canvas, points, colour, weight, dots=True)


def _box(canvas: Array, box: Array, colour: Colour, weight: int) -> None:
    x1, y1, x2, y2 = box.round().astype(int).tolist()
    cv2.rectangle(canvas, (x1, y1), (x2, y2), colour, weight)


def _fixed(points: Array) -> Array:
    return np.asarray(np.clip(points, -30_000, 30_000) * 2**_SHIFT, np.int32)
