"""`debug_image`: each frame with its forecast drawn on it, made only while someone subscribes."""

import math
import time
from collections import deque
from typing import Any

from sensor_msgs.msg import Image

from emag_ros.core.arrays import Array
from emag_ros.core.observation import Observation
from emag_ros.messages.reading import read_forecast
from emag_ros.messages.zones import read_zones
from emag_ros.msg import HandForecast, Zones
from emag_ros.outputs.overlay import Overlay
from emag_ros.ros.wiring.base import QUEUE_DEPTH, EmagNode
from emag_ros.ros.wiring.messages import MESSAGES

_ZONES_LAST = 1.0  # seconds for which a speed scale is shown


class DebugImage:
    """Lives in the preprocess node, which has the frames, and listens for their forecasts."""

    def __init__(self, node: EmagNode[Any]) -> None:
        self._node = node
        self._publisher = node.advertise(Image, "debug_image")
        self._subscriptions: list[Any] = []
        self._zones: tuple[float, Any] = (-math.inf, None)  # when the message came, and itself
        self._frames: deque[tuple[Any, Array, Observation]] = deque(maxlen=QUEUE_DEPTH)
        self._overlay = Overlay()

    def connect(self) -> None:
        """Follow the demand while the node is active."""
        self._node.every(0.25, lambda: self._listen(self._publisher.get_subscription_count() > 0))
        self._node.while_active.callback(self._listen, wanted=False)

    def keep(self, header: Any, image: Array, observation: Observation) -> None:
        """Hold a frame until its forecast comes."""
        if self._subscriptions:
            self._frames.append((header, image, observation))

    def _listen(self, wanted: bool) -> None:
        if wanted and not self._subscriptions:
            subscribe = self._node.create_subscription
            self._subscriptions = [
                subscribe(HandForecast, "hand_forecast", self._draw, QUEUE_DEPTH),
                subscribe(Zones, "zones", self._keep_zones, 1),
            ]
        elif not wanted:
            while self._subscriptions:
                self._node.destroy_subscription(self._subscriptions.pop())
            self._frames.clear()

    def _keep_zones(self, message: Any) -> None:
        self._zones = time.monotonic(), message

    def _draw(self, message: Any) -> None:
        while any(header.stamp == message.header.stamp for header, _, _ in self._frames):
            header, image, observation = self._frames.popleft()
            if header.stamp == message.header.stamp:
                came, zones = self._zones
                limit = read_zones(zones) if time.monotonic() - came < _ZONES_LAST else None
                drawn = self._overlay.draw(image, observation, read_forecast(message), limit)
                self._publisher.publish(MESSAGES.image(header, drawn, "bgr8"))
                return
