"""A forecast model's inputs and outputs, for live frames and for scoring alike."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emag_ros.core import homographies
from emag_ros.core.arrays import Array
from emag_ros.core.descriptions import ForecasterDescription
from emag_ros.core.models import WEIGHTS, Model, OnnxModel
from emag_ros.core.observation import Observation
from emag_ros.forecasting import features
from emag_ros.forecasting.baselines import BASELINES
from emag_ros.forecasting.features import CENTRE, UNSEEN_FOR, hand_boxes
from emag_ros.forecasting.frame_feed import FrameInputs, LiveFeed
from emag_ros.forecasting.history import History

SHIPPED_FORECASTER = WEIGHTS / "forecaster.onnx"

# In view units. A larger shift is no head's, and a larger skew could fold the picture over.
_LARGEST_SHIFT, _LARGEST_SKEW = 0.75, 0.15
# View units a second, added to a bridged hand's deviation. Models see too few to learn all of it.
_UNSEEN_DRIFT = 0.5


def load_forecast_model(name: str | Path, device: str = "auto") -> Model:
    """Load `default`, a classical baseline by its name, or a model file by its path."""
    if isinstance(name, str) and name.lower() in BASELINES:
        return BASELINES[name.lower()]()
    path = SHIPPED_FORECASTER if name == "default" else Path(name).expanduser()
    return OnnxModel(path, "forecaster", device)


@dataclass(frozen=True)
class Prediction:
    """A model's answers in view units, for B windows, two hands (even absent) and F horizons."""

    positions: Array  # (B, 2, F, 2), each in its own future frame
    covariances: Array  # (B, 2, F, 2, 2)
    anchored: Array  # as `positions`, carried back into the newest frame
    anchored_covariances: Array
    in_view: Array  # (B, 2, F)
    head_motion: Array  # (B, F, 3, 3)


def predict(
    model: Model, steps: Array, appearance: Array, extent: Array, frames: FrameInputs | None = None
) -> Prediction:
    """Run a model on `read_steps` at its lags, the newest appearance, and the view's extent."""
    inputs = {"steps": steps, "appearance": appearance, "extent": extent.astype(np.float32)}
    outputs = model.run(inputs | frames.arrays if frames else inputs)
    if frames:
        frames.keep(outputs.pop())
    offsets, covariances, in_view, corners = (output.astype(np.float64) for output in outputs)
    hands = hand_boxes(steps[:, 0])
    positions = hands[:, :, None, CENTRE] + offsets
    shift = corners.sum(axis=2, keepdims=True) / 4
    skew = (corners - shift).clip(-_LARGEST_SKEW, _LARGEST_SKEW)
    head = homographies.from_corner_offsets(shift.clip(-_LARGEST_SHIFT, _LARGEST_SHIFT) + skew)
    anchored = homographies.apply(homographies.inverse(head), positions.swapaxes(1, 2))
    matrices = covariances[..., [[0, 1], [1, 2]]]  # xx, xy, yy, for each of the two positions
    drift = _UNSEEN_DRIFT * hands[..., UNSEEN_FOR, None, None, None, None]
    matrices += drift**2 * np.eye(2)
    return Prediction(
        positions,
        matrices[:, :, :, 0],
        anchored.swapaxes(1, 2),
        matrices[:, :, :, 1],
        in_view,
        head,
    )


class LiveModel:
    """A forecast model with what it remembers of one stream: the history, and any pictures."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.description = ForecasterDescription.of(model.description)
        self.history = History(self.description.lags)
        self._feed = LiveFeed(model.description) if self.description.reads_pictures else None

    def reset(self) -> None:
        """Forget every frame."""
        self.history.reset()
        if self._feed:
            self._feed.reset()

    def update(self, observation: Observation) -> Prediction:
        """The prediction for the one window that ends with a new frame."""
        row, appearance = features.encode(observation), features.NO_APPEARANCE
        if "appearance" not in self.description.without:
            appearance = features.encode_appearance(observation, row)
        frames = self._feed.append(observation, row) if self._feed else None
        self.history.append(observation.time, row)
        extent = observation.view.extent
        return predict(self._model, self.history.steps(), appearance[None], extent[None], frames)
