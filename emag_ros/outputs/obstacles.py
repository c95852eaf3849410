"""The hands' forecast paths as MoveIt's collision objects, which stay until they are removed."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from emag_ros.core.task import SIDES
from emag_ros.forecasting.forecast import Forecast, Point
from emag_ros.messages.writing import MessageWriter
from emag_ros.outputs.standard_messages import position

_ADD, _REMOVE, _SPHERE = b"\0", b"\1", 2  # CollisionObject's and SolidPrimitive's constants
_PERIOD = 0.1  # seconds between changes, each of which makes MoveIt check its plan again
_MOST_PADDING = 0.15  # metres; more would leave a planner no room
_MOST_SPHERES_A_LEG = 8


class Obstacles:
    """One wearer's two objects. Each method gives the messages to send."""

    def __init__(self, writer: MessageWriter, prefix: str, hand_radius: float) -> None:
        self._writer, self._prefix, self._radius = writer, prefix, hand_radius
        # When each was last sent. An earlier run that was killed may have left them in the scene.
        self._sent = dict.fromkeys(SIDES, -math.inf)

    def update(self, header: Any, forecast: Forecast, now: float) -> list[Any]:
        """Add or replace the object of each hand that has points."""
        messages = []
        for side, hand in forecast.hands.items():
            if hand.points and now - self._sent.get(side, -math.inf) >= _PERIOD:
                self._sent[side] = now
                messages.append(self._added(side, header.stamp, forecast.point_frame, hand.points))
        return messages

    def expire(self, before: float) -> list[Any]:
        """Remove the objects that have had no forecast since `before`."""
        stale = [side for side, sent in self._sent.items() if sent + _PERIOD < before]
        for side in stale:
            del self._sent[side]
        return [self._object(side, operation=_REMOVE) for side in stale]

    def _added(self, side: str, stamp: Any, frame: str, points: list[Point]) -> Any:
        writer, spheres = self._writer, list(self._spheres(points))
        return self._object(
            side,
            operation=_ADD,
            header=writer.make("std_msgs/Header", stamp=stamp, frame_id=frame),
            pose=position(writer, (0.0, 0.0, 0.0)),
            primitives=[
                writer.make("shape_msgs/SolidPrimitive", type=_SPHERE, dimensions=[sphere[3]])
                for sphere in spheres
            ],
            primitive_poses=[position(writer, tuple(sphere[:3])) for sphere in spheres],
        )

    def _spheres(self, points: list[Point]) -> Iterator[list[float]]:
        """x, y, z and radius: the hand and one deviation, close enough together to leave no gap."""
        knots = [
            (*p.xyz, self._radius + min(math.sqrt(max(p.cov[::4])), _MOST_PADDING)) for p in points
        ]
        yield list(knots[0])
        for start, end in itertools.pairwise(knots):
            count = math.ceil(math.dist(start[:3], end[:3]) / self._radius)
            yield from np.linspace(start, end, 1 + np.clip(count, 1, _MOST_SPHERES_A_LEG))[
                1:
            ].tolist()

    def _object(self, side: str, **fields: Any) -> Any:
        name = f"{self._prefix}{side}_hand"
        return self._writer.make("moveit_msgs/CollisionObject", id=name, **fields)
