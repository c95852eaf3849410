"""Forecasts and zones as visualization_msgs/MarkerArray, for RViz and Foxglove."""

from typing import Any

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.task import SIDES
from emag_ros.forecasting.forecast import Forecast, Hand, Numbers, Point
from emag_ros.messages.writing import MessageWriter
from emag_ros.outputs.colours import COLOURS, WHITE, Colour, zone_colour
from emag_ros.planning.limit import Limit

_CUBE, _SPHERE, _LINE_STRIP, _TEXT, _DELETE_ALL = 1, 2, 4, 9, 3  # Marker's constants
_RADIUS_90 = 2.5  # deviations; a 3D Gaussian holds 90% within them
_ARM_LENGTH = 0.5  # metres at which a path without depth is drawn
_LIFETIME = 0.5  # seconds, so that a stale forecast fades from the screen


def marker_array(writer: MessageWriter, header: Any, forecast: Forecast) -> Any:
    """Paths and 90% ellipsoids. A marker's namespace says what its position rests on."""
    markers = []
    for side in SIDES:
        hand = forecast.hands.get(side)
        if hand is None:  # only its own namespace, as the zones share the topic
            gone = {"ns": f"{side}/metres", "action": _DELETE_ALL}
            markers.append(writer.make("visualization_msgs/Marker", header=header, **gone))
        elif points := hand.points:
            frame = writer.make(
                "std_msgs/Header", stamp=header.stamp, frame_id=forecast.point_frame
            )
            pen = _Pen(writer, frame, f"{side}/metres", COLOURS[side])
            markers.append(pen.line([point.xyz for point in points]))
            markers += [pen.ellipsoid(number, point) for number, point in enumerate(points, 1)]
        else:
            basis, directions = _directions(hand, forecast.size)
            line = [tuple(xyz) for xyz in (_ARM_LENGTH * directions).tolist()]
            markers.append(_Pen(writer, header, f"{side}/{basis}", COLOURS[side]).line(line))
    return writer.make("visualization_msgs/MarkerArray", markers=markers)


def zone_markers(writer: MessageWriter, stamp: Any, limit: Limit) -> Any:
    """Each zone as a box that is coloured by its chance of entry, with its name."""
    header, markers = writer.make("std_msgs/Header", stamp=stamp, frame_id=limit.frame), []
    for zone in limit.zones:
        if zone.pose:
            pose, name = np.reshape(zone.pose, (4, 4)), f"zones/{zone.name}"
            box = _Pen(writer, header, name, zone_colour(zone.chance))
            label = _Pen(writer, header, name, WHITE)
            markers += [
                box.marker(0, pose, zone.size, 0.3, type=_CUBE),
                label.marker(1, pose, (0.0, 0.0, 0.04), 1.0, type=_TEXT, text=zone.name),
            ]
    return writer.make("visualization_msgs/MarkerArray", markers=markers)


def _directions(hand: Hand, size: tuple[int, int]) -> tuple[str, Array]:
    if all(waypoint.ray for waypoint in hand.waypoints):
        return "rays", np.array([waypoint.ray for waypoint in hand.waypoints])
    pixels = np.array([hand.xy, *(waypoint.anchored for waypoint in hand.waypoints)])
    plane = (pixels - np.divide(size, 2)) / (max(size) / 2)  # as if the view were 90 degrees
    return "uncalibrated", np.column_stack([plane, np.ones(len(plane))])


class _Pen:
    """Makes the markers of one namespace, in one colour."""

    def __init__(self, writer: MessageWriter, header: Any, namespace: str, colour: Colour) -> None:
        self._writer, self._header = writer, header
        self._namespace, self._colour = namespace, colour

    def line(self, points: list[Numbers]) -> Any:
        fields = {"type": _LINE_STRIP, "points": [self._writer.xyz(point) for point in points]}
        return self.marker(0, np.eye(4), (0.008, 0.0, 0.0), 1.0, **fields)

    def ellipsoid(self, number: int, point: Point) -> Any:
        variances, axes = np.linalg.eigh(np.reshape(point.cov, (3, 3)))
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = axes * np.sign(np.linalg.det(axes)), point.xyz
        diameters = tuple((2 * _RADIUS_90 * np.sqrt(variances)).tolist())
        return self.marker(number, pose, diameters, 0.4 / number, type=_SPHERE)

    def marker(self, number: int, pose: Array, scale: Numbers, alpha: float, **fields: Any) -> Any:
        blue, green, red = (level / 255 for level in self._colour)
        return self._writer.make(
            "visualization_msgs/Marker",
            header=self._header,
            ns=self._namespace,
            id=number,
            pose=self._writer.pose(pose),
            scale=self._writer.xyz(scale, "geometry_msgs/Vector3"),
            color=self._writer.make("std_msgs/ColorRGBA", r=red, g=green, b=blue, a=alpha),
            lifetime=self._writer.duration(_LIFETIME),
            **fields,
        )
