"""Trains a forecaster on prepared clips, and calibrates its ellipses on held-out ones."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from emag_ros.core.errors import EmagError
from emag_ros.core.models import OnnxModel
from emag_ros.core.task import HORIZONS
from emag_ros.forecasting.baselines import Hold
from emag_ros.forecasting.frame_feed import FrameFeed
from emag_ros.learning.digest import digest
from emag_ros.learning.forecast.batches import ForecastBatches
from emag_ros.learning.forecast.calibration import calibrate, remove_calibration
from emag_ros.learning.forecast.losses import losses
from emag_ros.learning.forecast.network import LAGS, CompactEmag
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.preparation.prepared import PreparedClip, list_prepared
from emag_ros.learning.preparation.windows import Windows, find_windows
from emag_ros.learning.scoring.outcomes import group_weights, run_on_windows
from emag_ros.learning.training import processes
from emag_ros.learning.training.checkpoints import Checkpoint
from emag_ros.learning.training.loop import Batches, Network, Task, fit
from emag_ros.learning.training.recipes import (
    ForecasterRecipe,
    Schedule,
)
from emag_ros.learning.training.torch_model import TorchModel
from emag_ros.learning.training.weights import load_weights

_MOST_WINDOWS_A_CURVE = 2000

_log = logging.getLogger(__name__)


class Splits:
    """The clips: `train` is fitted, `val` gives the curves and calibrates the model."""

    def __init__(self, prepared: Sequence[Path], reference: Path | None = None) -> None:
        self.training = Footage(prepared, ["train"])
        clips = [clip for root in prepared for clip in list_prepared(root)]
        _check_apart(clips)
        self.has_val = any(clip.split == "val" for clip in clips)
        self.held_out = Footage(prepared, ["val"]) if self.has_val else self.training
        self.windows = find_windows(self.held_out, reference if self.has_val else None)

    def record(
        self, description: Mapping[str, Any], recipe: Schedule, start_from: Path | None = None
    ) -> dict[str, Any]:
        """Return what a run is known by. `val` is no part of it: each run ends by calibrating."""
        return {
            "description": description,
            "recipe": asdict(recipe),
            "data": len(self.training),
            "content": self.training.digest,
            "start": start_from and digest(start_from),
        }


def _check_apart(clips: Sequence[PreparedClip]) -> None:
    """Refuse a recording that is held out under one name and trained on under another."""
    whole = [clip for clip in clips if clip.samples is None and "content" in clip.made_from]
    held_out = {_footage_of(clip): clip for clip in whole if clip.split != "train"}
    for clip in whole:
        if clip.split == "train" and (twin := held_out.get(_footage_of(clip))):
            raise EmagError(
                f"the train clip {clip.name} is the same recording as the {twin.split} clip "
                f"{twin.name}; delete the prepared folder of one"
            )


def _footage_of(clip: PreparedClip) -> tuple[str, str | None]:
    return clip.made_from["content"], clip.made_from["topic"]


def train_forecaster(
    splits: Splits, recipe: ForecasterRecipe, folder: Path, start_from: Path | None = None
) -> None:
    """Train EMAG's compact preset, from nothing or from a model file."""
    shape = OnnxModel(start_from, "forecaster", "cpu").description if start_from else asdict(recipe)
    if "network" in shape:
        raise EmagError(f"{start_from}: it is a {shape['network']} model, which --from can't take")
    description = {
        "kind": "forecaster",
        "lags": LAGS,
        "horizons": HORIZONS,
        **{name: shape[name] for name in ("width", "depth", "without")},
    }
    torch.manual_seed(recipe.seed)
    network = CompactEmag.described(description, recipe.dropout)
    if start_from:
        load_weights(network, start_from, "forecaster")

    def loss(network: CompactEmag, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        outputs = network.raw(
            batch["steps"], batch["appearance"], batch["extent"], batch["backwards"]
        )
        return losses(outputs, batch["steps"], batch["future"], recipe)

    batches = ForecastBatches(splits.training, recipe)
    record = splits.record(description, recipe, start_from)
    fit_and_calibrate(network, record, batches, loss, splits, recipe, folder)


def fit_and_calibrate(
    network: Network,
    record: dict[str, Any],
    batches: Batches,
    loss: Callable[[Network, dict[str, Tensor]], dict[str, Tensor]],
    splits: Splits,
    recipe: Schedule,
    folder: Path,
    feed: FrameFeed | None = None,
) -> None:
    """Train any forecaster, and calibrate the last checkpoint. `feed` is of the held-out clips."""
    footage, windows, description = splits.held_out, splits.windows, record["description"]

    def validate(average: Network) -> dict[str, float]:
        some = windows[:: -(-len(windows.frames) // _MOST_WINDOWS_A_CURVE)]
        model = TorchModel(average, description)
        return _scores(model, footage, some, feed) if splits.has_val else {}

    task = Task(network, batches, loss, validate, record)
    trained = fit(task, recipe, folder)
    if processes.rank() > 0:
        return
    if not splits.has_val:
        _log.warning("with no val clips, the uncertainties are calibrated on the training clips")
    checkpoint = Checkpoint.load(folder)
    remove_calibration(checkpoint)  # that of a finished run, whose val clips may have changed
    trained.load_state_dict(checkpoint.parts["average"])
    outcomes = run_on_windows(TorchModel(trained, description), footage, windows, feed)
    calibrate(checkpoint.parts["average"], outcomes, windows, group_weights(footage, windows))
    checkpoint.save(folder)


def _scores(
    model: TorchModel, footage: Footage, windows: Windows, feed: FrameFeed | None
) -> dict[str, float]:
    weights = group_weights(footage, windows)[:, None, None]
    ours = run_on_windows(model, footage, windows, feed)
    hold = run_on_windows(Hold(), footage, windows)
    return {
        "ade": float(np.nanmean(ours.own_frame.distance)),
        "of_hold": np.nansum(weights * ours.own_frame.distance)
        / np.nansum(weights * hold.own_frame.distance),
        "head_of_still": np.nansum(weights[:, 0] * ours.corner_error)
        / np.nansum(weights[:, 0] * hold.corner_error),
    }
