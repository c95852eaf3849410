"""The forecast node: observations in, forecasts out."""

import time
from typing import Any

from visualization_msgs.msg import MarkerArray

from emag_ros.core.errors import EmagError
from emag_ros.forecasting.forecaster import Forecaster
from emag_ros.forecasting.frame_feed import reads_pictures
from emag_ros.forecasting.prediction import load_forecast_model
from emag_ros.messages.reading import read_observation
from emag_ros.msg import HandForecast, PicturedObservation
from emag_ros.outputs.markers import marker_array
from emag_ros.ros.wiring.base import QUEUE_DEPTH, EmagNode
from emag_ros.ros.wiring.geometry_inputs import GeometryInputs
from emag_ros.ros.wiring.messages import MESSAGES
from emag_ros.ros.wiring.parameters import ForecastSettings
from emag_ros.ros.wiring.subscriptions import MatchingSubscription

_TYPES = ("emag_ros/msg/EgoObservation", "emag_ros/msg/PicturedObservation")


class ForecastNode(EmagNode[ForecastSettings]):
    """Runs a `Forecaster` on every observation."""

    def __init__(self, **options: Any) -> None:
        super().__init__("forecast", ForecastSettings(), **options)
        self._forecasts = self.advertise(HandForecast, "hand_forecast")
        self._markers = self.advertise(MarkerArray, "markers")
        self._subscription: MatchingSubscription | None = None

    def load(self, settings: ForecastSettings) -> None:
        """Load the forecast model, and take the kind of observation that it reads."""
        self._forecaster = Forecaster(load_forecast_model(settings.forecast_model, settings.device))
        pictured = reads_pictures(self._forecaster.model.description)
        # A model with CNNs may be slower than the camera, so it takes only the newest frame.
        self._topics = ["pictured_observation" if pictured else "observation"]
        self._depth = 1 if pictured else QUEUE_DEPTH
        if self._subscription:
            self._subscription.follow(self._topics, self._depth)
        device = self._forecaster.model.device
        self.diagnostics.facts |= {"device": device, "model": settings.forecast_model}
        self.get_logger().info(f"forecasting with {settings.forecast_model} on {device}")

    def connect(self) -> None:
        """Subscribe to the observations, and to what gives rays and metres."""
        self._forecaster.reset()
        self._geometry = GeometryInputs(self)
        self._subscription = MatchingSubscription(
            self, self._topics, _TYPES, self._on_message, self._depth
        )
        self.while_active.callback(setattr, self, "_subscription", None)

    def _on_message(self, message: Any) -> None:
        if isinstance(message, PicturedObservation):
            self._on_observation(message.observation, message.picture)
        else:
            self._on_observation(message)

    def _on_observation(self, message: Any, picture: Any = None) -> None:
        began = time.monotonic()
        try:
            forecast = self._forecaster.update(read_observation(message, picture))
        except EmagError as error:
            self.diagnostics.refuse("an observation", error)
            return
        forecast = self._geometry.add_to(forecast, message)
        self._forecasts.publish(MESSAGES.forecast(message.header, forecast))
        if self._markers.get_subscription_count():
            self._markers.publish(marker_array(MESSAGES, message.header, forecast))
        self.diagnostics.processed(message.header.stamp, began)
