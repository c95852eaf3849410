"""Frames in, forecasts out: the Python interface, which the nodes and the command are made of."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from emag_ros.core.arrays import Array
from emag_ros.core.frame import Frame
from emag_ros.core.observation import Observation
from emag_ros.forecasting.forecast import Forecast
from emag_ros.forecasting.forecaster import Forecaster
from emag_ros.forecasting.prediction import load_forecast_model
from emag_ros.perception.lookahead import observe_frames
from emag_ros.perception.perception import Perception
from emag_ros.perception.tracker import BRIDGE_SECONDS


class Pipeline:
    """Perception and forecasting for one camera.

    `forecast_model` is `default`, a model file, or a classical baseline: hold, mean, cvm or kf.
    `device` is auto, cpu, cuda or tensorrt. `mounting` is one of `view.MOUNTINGS`.
    """

    def __init__(
        self,
        *,
        detector_model: str | Path | None = None,
        forecast_model: str | Path = "default",
        device: str = "auto",
        mounting: str = "upright",
        bridge_seconds: float = BRIDGE_SECONDS,
    ) -> None:
        detector_path = Path(detector_model) if detector_model else None
        self.perception = Perception(detector_path, device, mounting, bridge_seconds)
        self.forecaster = Forecaster(load_forecast_model(forecast_model, device))
        self._frames = 0

    def reset(self) -> None:
        """Forget the past: the next frame is frame 0."""
        self.perception.reset()
        self.forecaster.reset()
        self._frames = 0

    def update(self, bgr_image: Array, stamp_seconds: float) -> Forecast | None:
        """Forecast from one more (H, W, 3) uint8 frame.

        None when the frame is skipped, because its stamp is repeated or out of order.
        """
        observation = self.perception.update(bgr_image, stamp_seconds)
        self._frames += 1
        return self.forecaster.update(observation, self._frames - 1) if observation else None

    def run(
        self, frames: Iterable[Frame], cores: int = 1
    ) -> Iterator[tuple[Frame, Observation, Forecast]]:
        """`update` on each frame of a recording, with the same results on any number of cores."""
        for frame, observation in observe_frames(self.perception, frames, cores):
            yield frame, observation, self.forecaster.update(observation, frame.index)
