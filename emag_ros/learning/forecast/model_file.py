"""What every forecaster's network has, in order to be calibrated and exported."""

import numpy as np
import torch
from torch import Tensor, nn

from emag_ros.core.arrays import Array
from emag_ros.core.task import HORIZONS
from emag_ros.forecasting import features as row


class Calibrated(nn.Module):
    """A network whose outputs `prediction.predict` reads. `calibration` sets its buffers."""

    outputs: tuple[str, ...] = ("offsets", "covariances", "in_view", "corners")
    covariance_scale: Tensor
    in_view_line: Tensor  # the slope and shift of the logits

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("covariance_scale", torch.ones(len(HORIZONS), 2, 1))
        self.register_buffer("in_view_line", torch.tensor([1.0, 0.0]))

    def calibrated(self, covariances: Tensor, in_view_logits: Tensor) -> tuple[Tensor, Tensor]:
        """Return the covariances (B, 2, F, 2, 3) and the in-view probabilities (B, 2, F)."""
        slope, shift = self.in_view_line
        return covariances * self.covariance_scale, (slope * in_view_logits + shift).sigmoid()


def example_windows(count: int, lags: int) -> dict[str, Array]:
    """Make random inputs of the right shapes and about the right sizes."""
    rng = np.random.default_rng(count)
    steps = rng.normal(0, 0.01, (count, lags, row.ROW_LENGTH)).astype(np.float32)
    steps[..., row.STATE] = rng.uniform(0.1, 0.4, steps[..., row.STATE].shape)
    return {
        "steps": steps,
        "appearance": rng.integers(0, 256, (count, 3, row.PATCH_SIDE, row.PATCH_SIDE), np.uint8),
        "extent": np.ones((count, 2), np.float32),
    }
