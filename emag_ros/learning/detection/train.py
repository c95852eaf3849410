"""Trains the hand detector on labelled stills."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from emag_ros.learning.detection import heatmaps
from emag_ros.learning.detection.batches import DetectorBatches
from emag_ros.learning.detection.coco import Still
from emag_ros.learning.detection.network import DetectorNetwork
from emag_ros.learning.detection.rendered import render_stills
from emag_ros.learning.detection.scoring import finder, score_stills
from emag_ros.learning.training import processes
from emag_ros.learning.training.loop import Task, fit
from emag_ros.learning.training.recipes import DetectorRecipe
from emag_ros.learning.training.torch_model import TorchModel
from emag_ros.learning.training.weights import load_weights
from emag_ros.perception.detector import Detector

_MOST_RENDERED_STILLS = 600


def train_detector(
    sources: Sequence[Sequence[Still]],
    validation: Sequence[Still],
    recipe: DetectorRecipe,
    folder: Path,
    start_from: Path | None = None,
) -> None:
    """Each of `sources` gets an equal share of the batches, whatever its size."""
    torch.manual_seed(recipe.seed)
    network = DetectorNetwork(pretrained=start_from is None, freeze_stem=recipe.freeze_stem)
    if start_from:
        load_weights(network, start_from, "detector")
    description: dict[str, Any] = {
        "kind": "detector",
        "area": recipe.side**2,
        "multiple": network.multiple,
        "hand_threshold": recipe.hand_threshold,
        "object_threshold": recipe.object_threshold,
    }

    shares = [(stills, (1 - recipe.rendered_share) / len(sources)) for stills in sources]
    if wanted := round(recipe.rendered_share * recipe.steps * recipe.batch_size):
        with processes.first_goes_first():
            rendered = render_stills(folder / "rendered", min(wanted, _MOST_RENDERED_STILLS))
        shares.append((rendered, recipe.rendered_share))

    def validate(average: DetectorNetwork) -> dict[str, float]:
        detector = Detector(TorchModel(average, description))
        return score_stills(finder(detector), validation) if validation else {}

    task = Task(
        network.to(memory_format=torch.channels_last),
        DetectorBatches(shares, recipe),
        lambda network, batch: heatmaps.losses(
            network.maps(batch["image"]), batch, recipe.object_weight
        ),
        validate,
        {
            "description": description,
            "recipe": asdict(recipe),
            "data": [len(stills) for stills in sources],
        },
    )
    fit(task, recipe, folder)
