"""The forecast node: observations in, forecasts out."""

import time
from typing import Any

from emag_ros.core.camera import Camera
from emag_ros.core.errors import EmagError
from emag_ros.core.frame import Geometry
from emag_ros.core.observation import Observation
from emag_ros.core.topics import is_rectified
from emag_ros.forecasting.forecaster import Forecaster
from emag_ros.forecasting.metric import MetricForecaster
from emag_ros.forecasting.prediction import load_forecast_model
from emag_ros.messages.reading import read_observation
from emag_ros.msg import PicturedObservation
from emag_ros.outputs.topics import FORECAST_OUTPUTS, Result
from emag_ros.pipeline import load_tags
from emag_ros.ros.wiring.base import QUEUE_DEPTH, EmagNode
from emag_ros.ros.wiring.geometry_inputs import GeometryInputs
from emag_ros.ros.wiring.messages import MESSAGES
from emag_ros.ros.wiring.outlets import Outlets
from emag_ros.ros.wiring.parameters import ForecastSettings
from emag_ros.ros.wiring.subscriptions import MatchingSubscription

_TYPES = ("emag_ros/msg/EgoObservation", "emag_ros/msg/PicturedObservation")
_WARNING_PERIOD = 10.0  # seconds


class ForecastNode(EmagNode[ForecastSettings]):
    """Runs a `MetricForecaster` on every observation."""

    def __init__(self, **options: Any) -> None:
        super().__init__("forecast", ForecastSettings(), **options)
        self._outlets = Outlets(self, FORECAST_OUTPUTS)
        self._subscription: MatchingSubscription | None = None

    def load(self, settings: ForecastSettings) -> None:
        """Load the forecast model, and take the kind of observation that it reads."""
        model = load_forecast_model(settings.forecast_model, settings.device)
        camera = None
        if settings.calibration:
            rectified = is_rectified(settings.image_topic)
            camera = Camera.from_file(settings.calibration, rectified=rectified)
        self._forecaster = MetricForecaster(
            Forecaster(model), settings, camera, load_tags(settings.tags)
        )
        pictured = self._forecaster.forecaster.description.reads_pictures
        # A model with CNNs may be slower than the camera, so it takes only the newest frame.
        self._topics = ["pictured_observation" if pictured else "observation"]
        self._depth = 1 if pictured else QUEUE_DEPTH
        if self._subscription:
            self._subscription.follow(self._topics, self._depth)
        self.diagnostics.facts |= {"device": model.device, "model": settings.forecast_model}
        self.get_logger().info(f"forecasting with {settings.forecast_model} on {model.device}")

    def connect(self) -> None:
        """Subscribe to the observations, and to what gives rays and metres."""
        self._forecaster.reset()
        self._geometry = GeometryInputs(self, self._forecast)
        self._subscription = MatchingSubscription(
            self, self._topics, _TYPES, self._on_message, self._depth
        )
        self.while_active.callback(setattr, self, "_subscription", None)

    def _on_message(self, message: Any) -> None:
        picture = None
        if isinstance(message, PicturedObservation):
            message, picture = message.observation, message.picture
        try:
            self._geometry.add(message.header, read_observation(message, picture))
        except EmagError as error:
            self.diagnostics.refuse("an observation", error)

    def _forecast(self, header: Any, observation: Observation, geometry: Geometry) -> None:
        began = time.monotonic()
        try:
            forecast = self._forecaster.update(observation, geometry, header.frame_id)
        except EmagError as error:
            self.diagnostics.refuse("an observation", error)
            return
        self._outlets.publish(
            Result(MESSAGES, header, observation, forecast, transforms=self._geometry.transforms)
        )
        if forecast.problem:
            self.get_logger().warning(forecast.problem, throttle_duration_sec=_WARNING_PERIOD)
        no_depth = "a hand has no depth" if forecast.depth_missing else ""
        self.diagnostics.warning = forecast.problem or no_depth
        self.diagnostics.processed(header.stamp, began)
