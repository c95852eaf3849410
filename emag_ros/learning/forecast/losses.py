"""The losses on which the shipped forecaster is trained."""

import torch
from torch import Tensor
from torch.nn import functional

from emag_ros.forecasting import features as row
from emag_ros.learning.forecast.network import Outputs, covariances
from emag_ros.learning.training.recipes import ForecasterRecipe

_UNIT = 0.05  # view units: about the error of holding still, so that the terms are near 1
_SMOOTHING = 0.004  # a pixel at a height of 256
_TAIL = 4.0  # Student's degrees of freedom: most errors are small, and a reach's is huge


def losses(
    outputs: Outputs, steps: Tensor, future: Tensor, recipe: ForecasterRecipe
) -> dict[str, Tensor]:
    """Compare with `future` (B, F, ROW_LENGTH): the horizons' rows, or zeros past a clip's end."""
    offsets, ellipses, in_view, corners = (output.float() for output in outputs)
    now, later = (row.hand_boxes(rows).transpose(1, 2) for rows in (steps[:, :1], future))
    recorded = future[..., row.IN_HISTORY]
    asked = now[..., row.PRESENT] * recorded[:, None]
    seen = row.is_seen(later).float()

    true_corners = future[..., row.EGO].unflatten(-1, (4, 2))
    position = now[..., row.CENTRE] + offsets
    error = later[..., row.CENTRE] - position
    anchored_error = (
        error - _shift_at(true_corners, later[..., row.CENTRE]) + _shift_at(corners, position)
    )
    # The ellipses describe the errors. They must not pull the positions toward what is easy.
    errors = torch.stack([error, anchored_error], -2).detach()
    ellipse_loss = _ellipse_loss(errors, covariances(ellipses), recipe.area_weight).mean(-1)
    in_view_loss = functional.binary_cross_entropy_with_logits(in_view, seen, reduction="none")
    return {
        # The mean distance is the metric, and its minimum, a median, ignores wild detections.
        "hand": _mean(_distance(error), asked * seen),
        "ego_motion": recipe.ego_weight
        * _mean(_distance(corners - true_corners).mean(-1), recorded),
        "ellipse": 0.1 * _mean(ellipse_loss, asked * seen),
        "in_view": 0.2 * _mean(in_view_loss, asked),
    }


def _shift_at(corners: Tensor, points: Tensor) -> Tensor:
    """Interpolate corner offsets (B, F, 4, 2) at points (B, 2, F, 2)."""
    x, y = (points + 0.5).unbind(-1)
    weights = torch.stack([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y], -1)
    return (weights[..., None] * corners[:, None]).sum(-2)


def _ellipse_loss(errors: Tensor, covariance: Tensor, area_weight: float) -> Tensor:
    """Student's negative log-likelihood, and a price on the area."""
    (x, y), (xx, xy, yy) = errors.unbind(-1), covariance.unbind(-1)
    determinant = xx * yy - xy**2
    mahalanobis_squared = (yy * x**2 - 2 * xy * x * y + xx * y**2) / determinant
    miss = (_TAIL / 2 + 1) * (mahalanobis_squared / _TAIL).log1p()
    area = determinant.sqrt() / _UNIT**2
    return area.log() + miss + area_weight * area


def _distance(error: Tensor) -> Tensor:
    return (error.square().sum(-1) + _SMOOTHING**2).sqrt() / _UNIT


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
