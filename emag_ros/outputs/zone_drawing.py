"""Zones as the camera sees them."""

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.forecasting.forecast import Forecast
from emag_ros.outputs.colours import zone_colour
from emag_ros.outputs.drawing import Canvas
from emag_ros.planning.limit import ZoneState

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_EDGES = np.array([(a, b) for a, b in combinations(range(8), 2) if (a ^ b).bit_count() == 1])
_ALONG = np.linspace(0, 1, 17)[:, None]  # a lens bends an edge, and part may be behind it


def corners_of(zone: ZoneState) -> Array:
    """(8, 3), for a zone that has a pose."""
    pose = np.reshape(zone.pose or (), (4, 4))
    return _CORNERS * zone.size @ pose[:3, :3].T + pose[:3, 3]


def _label(zone: ZoneState) -> str:
    """Its name, and its chance of entry if that is worth a look."""
    likely = zone.chance and zone.chance >= 0.01
    return f"{zone.name}: {zone.chance:.0%} entry" if likely else zone.name


def draw_zones(canvas: Canvas, zones: Sequence[ZoneState], forecast: Forecast) -> None:
    """Each zone's edges, coloured by its chance of entry. They are in the frame of the points."""
    if forecast.camera is None or forecast.transform_missing:
        return
    head = np.reshape(forecast.head_pose, (4, 4)) if forecast.head_pose else np.eye(4)
    for zone in (zone for zone in zones if zone.pose):
        ends = ((corners_of(zone) - head[:3, 3]) @ head[:3, :3])[_EDGES]
        points = ends[:, :1] + _ALONG * (ends[:, 1:] - ends[:, :1])
        edges = forecast.camera.project(points.reshape(-1, 3)).reshape(len(_EDGES), -1, 2)
        colour = zone_colour(zone.chance)
        for edge in edges:
            if len(known := edge[np.isfinite(edge[:, 0])]) > 1:
                canvas.line(known, colour, 1.5)
        pixels = edges.reshape(-1, 2)
        shown = pixels[((pixels > 0) & (pixels < (canvas.width, canvas.height))).all(axis=1)]
        if len(shown):
            at = shown[shown[:, 1].argmax()] + (0, canvas.line_height)
            canvas.text(_label(zone), at, colour)
