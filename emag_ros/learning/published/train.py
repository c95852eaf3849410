"""Trains EMAG as published, or one of its paper's learned baselines."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from emag_ros.core.arrays import Array
from emag_ros.core.task import HORIZONS, PAPER_LAGS
from emag_ros.forecasting.frame_feed import FrameFeed
from emag_ros.learning.catalogue import published
from emag_ros.learning.forecast.train import Splits, fit_and_calibrate
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.published.batches import PublishedBatches, training_ends
from emag_ros.learning.published.encodings import CachedFeed
from emag_ros.learning.published.task import Published
from emag_ros.learning.training.checkpoints import check_resumable
from emag_ros.learning.training.recipes import PictureRecipe, PublishedRecipe

_WINDOWS_FOR_STATISTICS = 128  # of eight frames each

_log = logging.getLogger(__name__)


def train_published(splits: Splits, recipe: PublishedRecipe, folder: Path) -> None:
    """Train EMAG's paper preset or one of its baselines. Their CNNs start from ImageNet."""
    ends = training_ends(splits.training)
    steps = recipe.steps or -(-recipe.epochs * len(ends) // recipe.batch_size)
    recipe = replace(recipe, steps=steps)
    description: dict[str, Any] = {
        "kind": "forecaster",
        "lags": PAPER_LAGS,
        "horizons": HORIZONS,
        "network": recipe.network,
        "shape": recipe.shape(),
        "from_last_position": recipe.from_last_position,
        "places_unseen_hands": True,
        "activation": "gelu",
        "masks_unobserved": True,
    }
    if checkpoint := check_resumable(folder, splits.record(description, recipe), recipe):
        description = checkpoint.record["description"]  # a run goes on as the network it began as
    torch.manual_seed(recipe.seed)
    network = published(description, pretrained=True)
    description["encoding_length"] = network.architecture.encoding_length
    _log.info("%d windows, %.1f times each", len(ends), steps * recipe.batch_size / len(ends))

    feed = held_out_feed = None
    if description["encoding_length"]:
        feed = FrameFeed(description, splits.training)
        network.fit_standards(_spread(feed, splits.training, ends))
        if isinstance(recipe, PictureRecipe) and recipe.freeze:
            network.freeze_cnns()
            feed = CachedFeed(description, splits.training, ends, network, folder)
            held_out_feed = CachedFeed(
                description, splits.held_out, splits.windows.frames, network, folder
            )
    batches = PublishedBatches(splits.training, ends, feed, recipe.seed)
    record = splits.record(description, recipe)
    fit_and_calibrate(
        network, record, batches, Published.losses, splits, recipe, folder, held_out_feed
    )


def _spread(feed: FrameFeed, footage: Footage, ends: Array) -> dict[str, Array]:
    """Return the inputs of windows from all over the footage."""
    chosen = ends[:: -(-len(ends) // _WINDOWS_FOR_STATISTICS)]
    return feed.inputs(chosen, footage.oldest[chosen]).arrays
