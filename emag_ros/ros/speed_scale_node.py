"""The speed_scale node: forecasts in, a robot's speed scale and the zones out. Not safety-rated."""

import os
import time
from pathlib import Path
from typing import Any

from rclpy.logging import get_logging_directory
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from emag_ros.core.errors import EmagError
from emag_ros.forecasting.forecast import Forecast
from emag_ros.outputs.topics import LIMIT_OUTPUTS, Governed
from emag_ros.planning.governor import Governor
from emag_ros.planning.journal import Journal
from emag_ros.planning.limit import Limit
from emag_ros.ros.wiring.base import EmagNode
from emag_ros.ros.wiring.messages import MESSAGES
from emag_ros.ros.wiring.outlets import Outlets
from emag_ros.ros.wiring.parameters import SpeedScaleSettings
from emag_ros.ros.wiring.tf_listener import listen_to_tf
from emag_ros.ros.wiring.wearers import follow_wearers, other_forecasts
from emag_ros.spatial.transforms import TransformTree

_HEARTBEAT = 0.05  # seconds


class SpeedScaleNode(EmagNode[SpeedScaleSettings]):
    """Publishes a `Governor`'s limit at each forecast, and goes on when forecasts stop."""

    def __init__(self, **options: Any) -> None:
        super().__init__("speed_scale", SpeedScaleSettings(), **options)
        launch = os.environ.get("EMAG_LAUNCH_ID", os.getppid())
        run = f"{self.get_fully_qualified_name()} {launch}"
        self._journal = Journal(Path(get_logging_directory()), run, self.settings)
        changes, snapshot = self._journal.read()
        if changes:
            self.get_logger().warning(f"going on with what was set before the restart: {changes}")
            self.set_parameters_atomically([Parameter(k, value=v) for k, v in changes.items()])
        self._transforms = TransformTree()
        self._governor = Governor(self.settings, self._transforms)
        self._governor.restore(snapshot)
        self._outlets = Outlets(self, LIMIT_OUTPUTS)
        self._limit, self._logged = Limit(0.0, ""), ""

    def load(self, settings: SpeedScaleSettings) -> None:
        """Take the zones and the rule. A change that a respawn would lose is refused."""
        settings.all_zones()
        self._journal.write(settings, self._governor.snapshot())
        self._governor.settings = settings

    def connect(self) -> None:
        """Subscribe to the forecasts. The last word before deactivation is "stop"."""
        self._has_tf, self._frames = False, set[str]()
        self.while_active.callback(self._send, Limit(0.0, "the speed_scale node has stopped"))
        follow_wearers(self, self.settings.wearers, self._on_forecast)
        service = self.create_service(Trigger, "clear_zones", self._on_clear)
        self.while_active.callback(self.destroy_service, service)
        self.every(_HEARTBEAT, self._publish)
        self.every(0.25, self._listen_to_tf_if_needed)
        self.every(1.0, self._report)

    def _on_forecast(self, wearer: str, header: Any, forecast: Forecast) -> None:
        began, clock = time.monotonic(), self.get_clock().now().nanoseconds / 1e9
        self._frames.add(forecast.point_frame)
        try:
            self._governor.update(
                forecast, began, wearer=wearer, camera=header.frame_id, clock=clock
            )
        finally:
            self._publish()
            self._remember()
        self.diagnostics.processed(header.stamp, began)

    def _remember(self) -> None:
        try:
            self._journal.write(self.settings, self._governor.snapshot())
        except EmagError as error:
            self.get_logger().error(str(error), throttle_duration_sec=60.0)

    def _on_clear(self, _: Any, response: Any) -> Any:
        self._governor.clear(time.monotonic())
        response.success, response.message = True, "unseen hands and silent cameras are forgotten"
        self.get_logger().warning(f"cleared by an operator: {response.message}")
        return response

    def _listen_to_tf_if_needed(self) -> None:
        """A robot's TF comes at hundreds of hertz, which is dear in Python."""
        frames = self._frames | {zone.frame for zone in self.settings.all_zones().values()}
        if not self._has_tf and frames != {self.settings.zone_frame}:
            self._has_tf = True
            listen_to_tf(self, self._transforms)

    def _publish(self) -> None:
        self._limit = self._governor.limit(time.monotonic())
        self._send(self._limit)
        self.diagnostics.facts |= {
            "scale": f"{self._limit.scale:.2f}",
            "reason": self._limit.reason,
        }

    def _send(self, limit: Limit) -> None:
        self._outlets.publish(Governed(MESSAGES, self.get_clock().now().to_msg(), limit))

    def _report(self) -> None:
        """Warn of a stop that no hand has caused, and of a wearer who is left out."""
        warning = ""
        if self._limit.scale == 0 and any(zone.chance is None for zone in self._limit.zones):
            warning = f"the scale is 0, as {self._limit.reason}"
        elif not self.settings.wearers and (others := other_forecasts(self, ())):
            warning = f"the scale ignores {', '.join(others)}; name each namespace in wearers"
        self.diagnostics.warning, kind = warning, warning.partition(":")[0]
        if warning and kind != self._logged:
            self.get_logger().warning(warning)
        self._logged = kind
