"""What a forecast model said in each window, held against the truth."""

from dataclasses import dataclass, fields

import numpy as np

from emag_ros import homographies
from emag_ros.arrays import Array
from emag_ros.forecasting.features import PRESENT, hand_boxes
from emag_ros.forecasting.forecast import CHI_SQUARED_90
from emag_ros.forecasting.prediction import Prediction, predict
from emag_ros.learning.forecast.footage import Footage
from emag_ros.learning.forecast.windows import Windows
from emag_ros.models import Model

_WINDOWS_AT_ONCE = 256


@dataclass(frozen=True)
class Misses:
    """Of one kind of position: (W, 2, F), NaN where there was no forecast or no truth."""

    distance: Array  # pixels
    mahalanobis_squared: Array
    area: Array  # of the 90% ellipse; square pixels


@dataclass(frozen=True)
class Outcomes:
    """For W windows, two hands and F horizons."""

    prediction: Prediction
    asked: Array  # (W, 2): the truth has this hand at the window's tick
    answered: Array  # (W, 2): and so has our perception
    own_frame: Misses
    anchored: Misses
    brier: Array  # (W, 2, F) of the in-view probability
    corner_error: Array  # (W, F) pixels, of the head's motion


def run_on_windows(model: Model, footage: Footage, windows: Windows) -> Outcomes:
    """Forecast from our own perception at each window's frame."""
    batches = np.array_split(windows.frames, -(-len(windows.frames) // _WINDOWS_AT_ONCE))
    parts = [predict(model, *footage.inputs(b, model.description["lags"])) for b in batches]
    prediction = Prediction(
        *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Prediction))
    )
    asked = np.isfinite(windows.now[..., 0])
    answered = asked & (hand_boxes(footage.totals[windows.frames])[..., PRESENT] > 0)
    counted = np.where(answered, 1.0, np.nan)[..., None]
    scale = windows.pixels_a_unit[:, None, None]

    def misses(positions: Array, covariances: Array, truth: Array) -> Misses:
        error = (truth - positions) * counted[..., None]
        distance = np.linalg.norm(error, axis=-1)
        mahalanobis = np.einsum("...i,...ij,...j", error, np.linalg.inv(covariances), error)
        area = np.pi * CHI_SQUARED_90 * np.sqrt(np.linalg.det(covariances)) * scale**2
        return Misses(distance * scale, mahalanobis, np.where(np.isnan(distance), np.nan, area))

    corners = homographies.CORNERS * footage.extent[windows.frames, None, None]
    return Outcomes(
        prediction,
        asked,
        answered,
        misses(prediction.positions, prediction.covariances, windows.later),
        misses(prediction.anchored, prediction.anchored_covariances, windows.anchored),
        (prediction.in_view - np.isfinite(windows.later[..., 0])) ** 2 * counted,
        homographies.mean_gap(prediction.head_motion, windows.head_motion, corners) * scale[:, 0],
    )


def group_weights(footage: Footage, windows: Windows) -> Array:
    """(W,): each group counts by the root of its size, since one kitchen can be most of a split."""
    group = footage.group_of[windows.frames]
    weights: Array = np.bincount(group)[group] ** -0.5
    return weights
