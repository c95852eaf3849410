"""The adapters node: the speed scale and the hands, as robots take them. Not safety-rated.

It is a process of its own, so that it can stop the robot when the speed_scale node dies.
"""

import math
import time
from typing import Any

from emag_ros.core.errors import EmagError
from emag_ros.forecasting.forecast import Forecast
from emag_ros.planning.robots import ROBOTS, Robot, Watchdog
from emag_ros.ros.wiring.base import EmagNode
from emag_ros.ros.wiring.hand_relay import HandRelay
from emag_ros.ros.wiring.parameters import AdapterSettings
from emag_ros.ros.wiring.robot_links import CONNECT
from emag_ros.ros.wiring.subscriptions import MatchingSubscription
from emag_ros.ros.wiring.wearers import follow_wearers

_HEARTBEAT = 0.05  # seconds
_TIME_TO_DELIVER = 0.2  # seconds for the last stop, before the process may end


class AdaptersNode(EmagNode[AdapterSettings]):
    """Runs the adapters that its settings choose."""

    def __init__(self, **options: Any) -> None:
        super().__init__("adapters", AdapterSettings(), **options)
        settings, chosen = self.settings, set(self.settings.adapters)
        if not chosen:
            raise EmagError("adapters is empty: name at least one")
        wearers = (settings.wearers or [""]) if chosen.difference(ROBOTS) else []
        try:
            self._robots: dict[str, Robot] = {
                name: CONNECT[name](self, settings) for name in ROBOTS if name in chosen
            }
            self._relays = {wearer: HandRelay(self, settings, wearer) for wearer in wearers}
        except (ImportError, AttributeError) as error:
            raise EmagError(
                f"an adapter's messages are not installed, or too old: {error}"
            ) from error
        self._watchdog = Watchdog(settings.silent_after)
        self._trouble = ""

    def connect(self) -> None:
        """The last word before deactivation is "stop", and the hands leave MoveIt's scene."""
        self.while_active.callback(self._leave)
        if self._robots:
            MatchingSubscription(self, ["speed_scale"], ["std_msgs/msg/Float64"], self._on_scale, 1)
        if self._relays:
            follow_wearers(self, list(self._relays), self._on_forecast)
        self.every(_HEARTBEAT, self._drive)
        self.every(1.0, self._report)

    def _on_scale(self, message: Any) -> None:
        self._watchdog.hear(message.data, time.monotonic())
        self.diagnostics.count("processed")
        self._drive()

    def _on_forecast(self, wearer: str, header: Any, forecast: Forecast) -> None:
        began = time.monotonic()
        self._relays[wearer].update(header, forecast, began)
        self.diagnostics.processed(header.stamp, began)

    def _drive(self) -> None:
        now = time.monotonic()
        scale = self._watchdog.scale(now)
        troubles = [
            f"{name} {trouble}"
            for name, robot in self._robots.items()
            if (trouble := robot.drive(scale, now))
        ]
        if self._robots and self._watchdog.is_silent(now):
            troubles.append("speed_scale is silent, which counts as 0")
        self.diagnostics.warning = "; ".join(troubles)
        for relay in self._relays.values():
            relay.expire(now - self.settings.silent_after)

    def _report(self) -> None:
        self.diagnostics.facts["trouble"] = trouble = self.diagnostics.warning
        if trouble and trouble != self._trouble:
            self.get_logger().error(trouble)
        self._trouble = trouble

    def _leave(self) -> None:
        self._watchdog = Watchdog(self.settings.silent_after)
        self._drive()
        for relay in self._relays.values():
            relay.expire(math.inf)
        time.sleep(_TIME_TO_DELIVER)
