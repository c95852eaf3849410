"""The speed_scale node: forecasts in, a robot's speed scale out. Not safety-rated."""

import time
from typing import Any

from std_msgs.msg import Float64

from emag_ros.core.errors import EmagError
from emag_ros.messages.reading import read_forecast
from emag_ros.planning.governor import Governor
from emag_ros.ros.wiring.base import EmagNode
from emag_ros.ros.wiring.parameters import SpeedScaleSettings
from emag_ros.ros.wiring.subscriptions import MatchingSubscription

_HEARTBEAT = 0.05  # seconds


class SpeedScaleNode(EmagNode[SpeedScaleSettings]):
    """Publishes a `Governor`'s scale at each forecast, and goes on when forecasts stop."""

    def __init__(self, **options: Any) -> None:
        super().__init__("speed_scale", SpeedScaleSettings(), **options)
        self._governor = Governor(self.settings)
        self._scales = self.advertise(Float64, "speed_scale")

    def load(self, settings: SpeedScaleSettings) -> None:
        """Take the zone and the rule."""
        self._governor.settings = settings

    def connect(self) -> None:
        """Subscribe to the forecasts. The last word before deactivation is "stop"."""
        self._governor = Governor(self.settings)
        self.while_active.callback(self._scales.publish, Float64(data=0.0))
        MatchingSubscription(
            self, ["hand_forecast"], ["emag_ros/msg/HandForecast"], self._on_forecast
        )
        self.every(_HEARTBEAT, self._publish)

    def _on_forecast(self, message: Any) -> None:
        began = time.monotonic()
        try:
            forecast = read_forecast(message)
            age = self.get_clock().now().nanoseconds / 1e9 - forecast.stamp
            if 0 < self.settings.oldest_stamp < age:
                raise EmagError(f"its stamp is {age:.1f} s old, which is more than oldest_stamp")
        except EmagError as error:
            self.diagnostics.refuse("a forecast", error)
            return
        self._governor.update(forecast, began)
        self._publish()
        self.diagnostics.processed(message.header.stamp, began)

    def _publish(self) -> None:
        limit = self._governor.limit(time.monotonic())
        self._scales.publish(Float64(data=limit.scale))
        self.diagnostics.facts |= {"scale": f"{limit.scale:.2f}", "reason": limit.reason}
