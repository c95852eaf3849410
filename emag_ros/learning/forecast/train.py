"""Trains the forecaster on prepared clips, and calibrates its ellipses on held-out ones."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from emag_ros.forecasting.baselines import HORIZONS, Hold
from emag_ros.learning.checkpoints import Checkpoint
from emag_ros.learning.forecast.batches import ForecastBatches
from emag_ros.learning.forecast.calibration import calibrate
from emag_ros.learning.forecast.footage import Footage
from emag_ros.learning.forecast.losses import losses
from emag_ros.learning.forecast.modalities import LAGS
from emag_ros.learning.forecast.network import EmagNetwork
from emag_ros.learning.forecast.outcomes import group_weights, run_on_windows
from emag_ros.learning.forecast.prepared import list_prepared
from emag_ros.learning.forecast.windows import Windows, find_windows
from emag_ros.learning.recipes import ForecasterRecipe
from emag_ros.learning.torch_model import TorchModel
from emag_ros.learning.training import Task, fit
from emag_ros.learning.weights import load_weights
from emag_ros.models import Model, OnnxModel

_log = logging.getLogger(__name__)


def train_forecaster(
    prepared: Sequence[Path],
    recipe: ForecasterRecipe,
    folder: Path,
    start_from: Path | None = None,
    reference: Path | None = None,
) -> None:
    """Fit on the split `train`. `val` gives the curves and the calibration; no other is read."""
    shape = OnnxModel(start_from, "forecaster", "cpu").description if start_from else asdict(recipe)
    description: dict[str, Any] = {
        "kind": "forecaster",
        "lags": LAGS,
        "horizons": HORIZONS,
        **{name: shape[name] for name in ("width", "depth", "without")},
    }
    torch.manual_seed(recipe.seed)
    network = EmagNetwork.described(description, recipe.dropout)
    if start_from:
        load_weights(network, start_from, "forecaster")

    training = Footage(prepared, ["train"])
    has_val = any(clip.split == "val" for root in prepared for clip in list_prepared(root))
    held_out = Footage(prepared, ["val"]) if has_val else training
    windows = find_windows(held_out, reference if has_val else None)

    def loss(network: EmagNetwork, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        outputs = network.raw(
            batch["steps"], batch["appearance"], batch["extent"], batch["backwards"]
        )
        return losses(outputs, batch["steps"], batch["future"], recipe.ego_weight)

    def validate(average: EmagNetwork) -> dict[str, float]:
        return _scores(TorchModel(average, description), held_out, windows) if has_val else {}

    record = {"description": description, "recipe": asdict(recipe), "data": len(training)}
    task = Task(network, ForecastBatches(training, recipe), loss, validate, record)
    trained = fit(task, recipe, folder)

    if not has_val:
        _log.warning("with no val clips, the uncertainties are calibrated on the training clips")
    outcomes = run_on_windows(TorchModel(trained, description), held_out, windows)
    checkpoint = Checkpoint.load(folder)
    calibrate(checkpoint.parts["average"], outcomes, windows, group_weights(held_out, windows))
    checkpoint.save(folder)


def _scores(model: Model, footage: Footage, windows: Windows) -> dict[str, float]:
    weights = group_weights(footage, windows)[:, None, None]
    ours, hold = (run_on_windows(system, footage, windows) for system in (model, Hold()))
    return {
        "ade": float(np.nanmean(ours.own_frame.distance)),
        "of_hold": np.nansum(weights * ours.own_frame.distance)
        / np.nansum(weights * hold.own_frame.distance),
        "head_of_still": np.nansum(weights[:, 0] * ours.corner_error)
        / np.nansum(weights[:, 0] * hold.corner_error),
    }
