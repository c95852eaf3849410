"""Makes a trained forecaster's ellipses and probabilities true on held-out clips."""

import numpy as np
import torch
from torch import Tensor

from emag_ros.core.arrays import Array
from emag_ros.forecasting.forecast import CHI_SQUARED_90
from emag_ros.learning.preparation.windows import Windows
from emag_ros.learning.scoring.outcomes import Errors, Outcomes
from emag_ros.learning.training.checkpoints import Checkpoint

_PRIOR = 5.0  # pulls the in-view calibration toward none, for clips in which no hand ever leaves
_BUFFERS = ("covariance_scale", "in_view_line")  # training leaves them as they began


def is_calibrated(checkpoint: Checkpoint) -> bool:
    """Return whether the run reached its last stage, which calibrates the average alone."""
    network, average = checkpoint.parts["network"], checkpoint.parts["average"]
    return not all(average[name].equal(network[name]) for name in _BUFFERS)


def remove_calibration(checkpoint: Checkpoint) -> None:
    """Undo `calibrate` on the checkpoint's average."""
    for name in _BUFFERS:
        checkpoint.parts["average"][name] = checkpoint.parts["network"][name].clone()


def calibrate(
    state: dict[str, Tensor], outcomes: Outcomes, windows: Windows, weights: Array
) -> None:
    """Amend the state of the network that gave `outcomes`. `weights` (W,) are the windows'."""
    scales = [
        _ellipse_scales(errors, weights) for errors in (outcomes.own_frame, outcomes.anchored)
    ]
    state["covariance_scale"] *= torch.tensor(np.array(scales).T[..., None])

    chance = outcomes.prediction.in_view[outcomes.answered].clip(1e-6, 1 - 1e-6)
    in_view = np.isfinite(windows.later[..., 0])[outcomes.answered]
    slope, shift = _platt_scaling(np.log(chance / (1 - chance)).ravel(), in_view.ravel())
    state["in_view_line"] *= slope
    state["in_view_line"][1] += shift


def _ellipse_scales(errors: Errors, weights: Array) -> list[float]:
    """Find for each horizon the factor on the covariances that makes 90% ellipses hold 90%."""
    weights, scales = np.repeat(weights, 2), []
    for distances in errors.mahalanobis_squared.reshape(len(weights), -1).T:
        order = np.argsort(distances)[: np.isfinite(distances).sum()]  # NaN sorts last
        fractions = np.cumsum(weights[order]) / weights[order].sum()
        scales.append(
            np.interp(0.9, fractions, distances[order]) / CHI_SQUARED_90 if len(order) else 1
        )
    return list(map(float, scales))


def _platt_scaling(logits: Array, happened: Array) -> tuple[float, float]:
    """Find the slope and shift of the logits that fit best, by damped Newton steps."""
    inputs, unchanged = np.column_stack([logits, np.ones(len(logits))]), np.array([1.0, 0.0])
    line = unchanged.copy()
    for _ in range(40):
        chance = 1 / (1 + np.exp(-inputs @ line))
        gradient = inputs.T @ (chance - happened) + _PRIOR * (line - unchanged)
        curvature = inputs.T * (chance * (1 - chance)) @ inputs + _PRIOR * np.eye(2)
        line -= np.linalg.solve(curvature, gradient).clip(-0.25, 0.25)
    return float(line[0]), float(line[1])
