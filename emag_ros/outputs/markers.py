"""A forecast as a visualization_msgs/MarkerArray, for RViz and Foxglove."""

from typing import Any

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.forecasting.forecast import Forecast, Hand, Numbers, Point
from emag_ros.messages.writing import MessageWriter
from emag_ros.outputs.overlay import COLOURS

_SPHERE, _LINE_STRIP, _DELETE_ALL = 2, 4, 3  # Marker's constants
_RADIUS_90 = 2.5  # deviations; a 3D Gaussian holds 90% within them
_ARM_LENGTH = 0.5  # metres at which a path without depth is drawn
_LIFETIME = 0.5  # seconds, so that a stale forecast fades from the screen


def marker_array(writer: MessageWriter, header: Any, forecast: Forecast) -> Any:
    """Paths and 90% ellipsoids. A marker's namespace says what its position rests on."""
    markers = [writer.make("visualization_msgs/Marker", header=header, action=_DELETE_ALL)]
    for side, hand in forecast.hands.items():
        if points := hand.points:
            frame = writer.make(
                "std_msgs/Header", stamp=header.stamp, frame_id=forecast.point_frame
            )
            style = _Style(writer, frame, side, "metres")
            markers.append(style.line([point.xyz for point in points]))
            markers += [style.ellipsoid(number, point) for number, point in enumerate(points, 1)]
        else:
            basis, directions = _directions(hand, forecast.size)
            line = [tuple(xyz) for xyz in (_ARM_LENGTH * directions).tolist()]
            markers.append(_Style(writer, header, side, basis).line(line))
    return writer.make("visualization_msgs/MarkerArray", markers=markers)


def _directions(hand: Hand, size: tuple[int, int]) -> tuple[str, Array]:
    if all(waypoint.ray for waypoint in hand.waypoints):
        return "rays", np.array([waypoint.ray for waypoint in hand.waypoints])
    pixels = np.array([hand.xy, *(waypoint.anchored for waypoint in hand.waypoints)])
    plane = (pixels - np.divide(size, 2)) / (max(size) / 2)  # as if the view were 90 degrees
    return "uncalibrated", np.column_stack([plane, np.ones(len(plane))])


class _Style:
    def __init__(self, writer: MessageWriter, header: Any, side: str, basis: str) -> None:
        self._writer, self._header, self._side, self._basis = writer, header, side, basis

    def line(self, points: list[Numbers]) -> Any:
        fields = {"type": _LINE_STRIP, "points": [self._writer.xyz(point) for point in points]}
        return self._marker(0, (0.0,) * 3, np.zeros(3), (0.008, 0.0, 0.0), 1.0, **fields)

    def ellipsoid(self, number: int, point: Point) -> Any:
        variances, axes = np.linalg.eigh(np.reshape(point.cov, (3, 3)))
        turn = cv2.Rodrigues(axes * np.sign(np.linalg.det(axes)))[0].ravel()
        diameters = tuple((2 * _RADIUS_90 * np.sqrt(variances)).tolist())
        return self._marker(number, point.xyz, turn, diameters, 0.4 / number, type=_SPHERE)

    def _marker(
        self, number: int, xyz: Numbers, turn: Array, scale: Numbers, alpha: float, **fields: Any
    ) -> Any:
        """`turn` is a rotation vector."""
        make, half_angle = self._writer.make, float(np.linalg.norm(turn)) / 2
        x, y, z = (turn / 2 * np.sinc(half_angle / np.pi)).tolist()
        orientation = make("geometry_msgs/Quaternion", x=x, y=y, z=z, w=float(np.cos(half_angle)))
        blue, green, red = (level / 255 for level in COLOURS[self._side])
        return make(
            "visualization_msgs/Marker",
            header=self._header,
            ns=f"{self._side}/{self._basis}",
            id=number,
            pose=make(
                "geometry_msgs/Pose", position=self._writer.xyz(xyz), orientation=orientation
            ),
            scale=self._writer.xyz(scale, "geometry_msgs/Vector3"),
            color=make("std_msgs/ColorRGBA", r=red, g=green, b=blue, a=alpha),
            lifetime=self._writer.duration(_LIFETIME),
            **fields,
        )
