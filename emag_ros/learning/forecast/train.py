"""Trains a forecaster on prepared clips, and calibrates its ellipses on held-out ones."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.models import OnnxModel
from emag_ros.core.task import HORIZONS, PAPER_LAGS
from emag_ros.forecasting.baselines import Hold
from emag_ros.forecasting.frame_feed import FrameFeed
from emag_ros.learning.catalogue import ARCHITECTURES
from emag_ros.learning.forecast.batches import ForecastBatches
from emag_ros.learning.forecast.calibration import calibrate
from emag_ros.learning.forecast.compact import CompactEmag
from emag_ros.learning.forecast.compact_losses import losses
from emag_ros.learning.forecast.modalities import LAGS
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.preparation.prepared import list_prepared
from emag_ros.learning.preparation.windows import Windows, find_windows
from emag_ros.learning.published.batches import PublishedBatches, training_ends
from emag_ros.learning.published.encodings import CachedFeed
from emag_ros.learning.published.task import Published
from emag_ros.learning.scoring.outcomes import group_weights, run_on_windows
from emag_ros.learning.training import processes
from emag_ros.learning.training.checkpoints import Checkpoint, check_resumable
from emag_ros.learning.training.loop import Batches, Network, Task, fit
from emag_ros.learning.training.recipes import (
    ForecasterRecipe,
    PictureRecipe,
    PublishedRecipe,
    Schedule,
)
from emag_ros.learning.training.torch_model import TorchModel
from emag_ros.learning.training.weights import load_weights

_MOST_WINDOWS_A_CURVE = 2000
_WINDOWS_FOR_STATISTICS = 128  # of eight frames each

_log = logging.getLogger(__name__)


class Splits:
    """`train` is fitted. `val` gives the curves and the calibration, and no other is read."""

    def __init__(self, prepared: Sequence[Path], reference: Path | None = None) -> None:
        self.training = Footage(prepared, ["train"])
        self.has_val = any(clip.split == "val" for root in prepared for clip in list_prepared(root))
        self.held_out = Footage(prepared, ["val"]) if self.has_val else self.training
        self.windows = find_windows(self.held_out, reference if self.has_val else None)

    def record(self, description: Mapping[str, Any], recipe: Schedule) -> dict[str, Any]:
        """What a run resumes under."""
        return {"description": description, "recipe": asdict(recipe), "data": len(self.training)}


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
        return losses(outputs, batch["steps"], batch["future"], recipe.ego_weight)

    batches = ForecastBatches(splits.training, recipe)
    _fit_and_calibrate(network, description, batches, loss, splits, recipe, folder)


def train_published(splits: Splits, recipe: PublishedRecipe, folder: Path) -> None:
    """Train EMAG's paper preset or one of its baselines. Their CNNs start from ImageNet."""
    ends = training_ends(splits.training)
    steps = recipe.steps or -(-recipe.epochs * len(ends) // recipe.batch_size)
    recipe = replace(recipe, steps=steps)
    torch.manual_seed(recipe.seed)
    architecture = ARCHITECTURES[recipe.network](**recipe.shape(), pretrained=True)
    network = Published(architecture, recipe.from_last_position)
    description = {
        "kind": "forecaster",
        "lags": PAPER_LAGS,
        "horizons": HORIZONS,
        "network": recipe.network,
        "shape": recipe.shape(),
        "from_last_position": recipe.from_last_position,
        "encoding_length": architecture.encoding_length,
        "places_unseen_hands": True,
    }
    check_resumable(folder, splits.record(description, recipe), recipe)  # before the slow encoding
    _log.info("%d windows, %.1f times each", len(ends), steps * recipe.batch_size / len(ends))

    feed = held_out_feed = None
    if architecture.encoding_length:
        feed = FrameFeed(description, splits.training)
        network.fit_standards(_spread(feed, splits.training, ends))
        if isinstance(recipe, PictureRecipe) and recipe.freeze:
            network.freeze_cnns()
            feed = CachedFeed(description, splits.training, ends, network, folder)
            held_out_feed = CachedFeed(
                description, splits.held_out, splits.windows.frames, network, folder
            )
    batches = PublishedBatches(splits.training, ends, feed, recipe.seed)
    _fit_and_calibrate(
        network, description, batches, Published.losses, splits, recipe, folder, held_out_feed
    )


def _spread(feed: FrameFeed, footage: Footage, ends: Array) -> dict[str, Array]:
    """The inputs of windows from all over the footage."""
    chosen = ends[:: -(-len(ends) // _WINDOWS_FOR_STATISTICS)]
    return feed.inputs(chosen, footage.oldest[chosen]).arrays


def _fit_and_calibrate(
    network: Network,
    description: Mapping[str, Any],
    batches: Batches,
    loss: Callable[[Network, dict[str, Tensor]], dict[str, Tensor]],
    splits: Splits,
    recipe: Schedule,
    folder: Path,
    feed: FrameFeed | None = None,
) -> None:
    footage, windows = splits.held_out, splits.windows

    def validate(average: Network) -> dict[str, float]:
        some = windows[:: -(-len(windows.frames) // _MOST_WINDOWS_A_CURVE)]
        model = TorchModel(average, description)
        return _scores(model, footage, some, feed) if splits.has_val else {}

    task = Task(network, batches, loss, validate, splits.record(description, recipe))
    trained = fit(task, recipe, folder)
    if processes.rank() > 0:
        return
    if not splits.has_val:
        _log.warning("with no val clips, the uncertainties are calibrated on the training clips")
    outcomes = run_on_windows(TorchModel(trained, description), footage, windows, feed)
    checkpoint = Checkpoint.load(folder)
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
