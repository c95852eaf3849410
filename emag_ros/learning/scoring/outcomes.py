"""What a forecast model said in each window, held against the truth."""

from dataclasses import dataclass, fields, replace

import numpy as np
from tqdm import tqdm

from emag_ros.core import homographies
from emag_ros.core.arrays import Array
from emag_ros.core.models import Model
from emag_ros.core.task import PAPER_LAGS
from emag_ros.forecasting.baselines import Mean
from emag_ros.forecasting.features import CENTRE, PRESENT, hand_boxes
from emag_ros.forecasting.forecast import CHI_SQUARED_90
from emag_ros.forecasting.frame_feed import FrameFeed, reads_pictures
from emag_ros.forecasting.prediction import Prediction, predict
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.preparation.windows import Windows

_WINDOWS_AT_ONCE, _WINDOWS_WITH_PICTURES = 256, 16


@dataclass(frozen=True)
class Errors:
    """The errors (W, 2, F) of one kind of position, NaN where there was no forecast or truth."""

    distance: Array  # pixels
    mahalanobis_squared: Array
    area: Array  # of the 90% ellipse; square pixels


@dataclass(frozen=True)
class Outcomes:
    """A model's forecasts and their errors, for W windows, two hands and F horizons."""

    prediction: Prediction
    asked: Array  # (W, 2): the truth has this hand at the window's keyframe
    answered: Array  # (W, 2): and so has our perception
    own_frame: Errors
    anchored: Errors
    brier: Array  # (W, 2, F) of the in-view probability
    corner_error: Array  # (W, F) pixels, of the head's motion


def run_on_windows(
    model: Model,
    footage: Footage,
    windows: Windows,
    feed: FrameFeed | None = None,
    unseen: bool = False,
) -> Outcomes:
    """Forecast from our own perception at each window's frame.

    With `unseen`, every hand that the truth has counts, even one that is out of view at that frame.
    """
    prediction = _predict(model, footage, windows.frames, feed)
    asked = np.isfinite(windows.now[..., 0])
    present = hand_boxes(footage.totals[windows.frames])[..., PRESENT] > 0
    answered = asked & present
    if unseen:
        asked = answered = asked | np.isfinite(windows.later[..., 0]).any(axis=-1)
        if not model.description.get("places_unseen_hands"):
            prediction = _held_where_absent(prediction, footage, windows.frames, present)
    counted = np.where(answered, 1.0, np.nan)[..., None]
    scale = windows.pixels_a_unit[:, None, None]

    def errors(positions: Array, covariances: Array, truth: Array) -> Errors:
        error = (truth - positions) * counted[..., None]
        distance = np.linalg.norm(error, axis=-1)
        mahalanobis = np.einsum("...i,...ij,...j", error, np.linalg.inv(covariances), error)
        area = np.pi * CHI_SQUARED_90 * np.sqrt(np.linalg.det(covariances)) * scale**2
        return Errors(distance * scale, mahalanobis, np.where(np.isnan(distance), np.nan, area))

    corners = homographies.CORNERS * footage.extent[windows.frames, None, None]
    return Outcomes(
        prediction,
        asked,
        answered,
        errors(prediction.positions, prediction.covariances, windows.later),
        errors(prediction.anchored, prediction.anchored_covariances, windows.anchored),
        (prediction.in_view - np.isfinite(windows.later[..., 0])) ** 2 * counted,
        homographies.mean_gap(prediction.head_motion, windows.head_motion, corners) * scale[:, 0],
    )


def _predict(model: Model, footage: Footage, frames: Array, feed: FrameFeed | None) -> Prediction:
    if reads_pictures(model.description):
        feed = feed or FrameFeed(model.description, footage)
    at_once = _WINDOWS_WITH_PICTURES if feed else _WINDOWS_AT_ONCE
    batches = np.array_split(frames, -(-len(frames) // at_once))
    parts = [
        predict(
            model,
            *footage.inputs(batch, model.description["lags"]),
            feed.inputs(batch, footage.oldest[batch]) if feed else None,
        )
        for batch in tqdm(batches, "forecasting", leave=False, delay=2, disable=None)
    ]
    return Prediction(
        *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Prediction))
    )


def _held_where_absent(
    prediction: Prediction, footage: Footage, frames: Array, present: Array
) -> Prediction:
    """An absent hand stays where it last was in the paper's steps, or else at its mean position."""
    resting = np.broadcast_to(Mean.positions, (len(frames), 2, 2))
    steps, _, _ = footage.inputs(frames, PAPER_LAGS)
    for hands in hand_boxes(steps).swapaxes(0, 1)[::-1]:  # oldest first
        fraction = hands[..., PRESENT, None]
        resting = np.where(fraction > 0.5, hands[..., CENTRE] / np.maximum(fraction, 0.5), resting)
    positions, anchored = (
        np.where(present[..., None, None], own, resting[:, :, None])
        for own in (prediction.positions, prediction.anchored)
    )
    return replace(prediction, positions=positions, anchored=anchored)


def group_weights(footage: Footage, windows: Windows) -> Array:
    """Weigh windows (W,) so that a group counts by the root of its size, lest one dominate."""
    group = footage.group_of[windows.frames]
    weights: Array = np.bincount(group)[group] ** -0.5
    return weights
