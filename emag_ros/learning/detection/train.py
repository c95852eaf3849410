"""Trains a hand detector on labelled stills."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from emag_ros.core.errors import EmagError
from emag_ros.core.models import OnnxModel
from emag_ros.learning.detection import heatmaps
from emag_ros.learning.detection.accurate import AccurateNetwork
from emag_ros.learning.detection.batches import DetectorBatches
from emag_ros.learning.detection.distillation import Distillation
from emag_ros.learning.detection.fast import FastNetwork
from emag_ros.learning.detection.networks import DetectorNetwork, network_with
from emag_ros.learning.detection.rendered import render_stills
from emag_ros.learning.detection.scoring import finder, score_stills
from emag_ros.learning.detection.stills import Still, TrainingData
from emag_ros.learning.digest import digest
from emag_ros.learning.training import processes
from emag_ros.learning.training.loop import Task, fit
from emag_ros.learning.training.recipes import DetectorRecipe
from emag_ros.learning.training.torch_model import TorchModel
from emag_ros.learning.training.weights import load_weights
from emag_ros.perception.detector import Detector
from emag_ros.perception.shipped import float_detector_path

_MOST_RENDERED_STILLS = 600


def train_detector(
    data: TrainingData,
    validation: Sequence[Still],
    recipe: DetectorRecipe,
    folder: Path,
    start_from: Path | None = None,
) -> None:
    """Train the network that the recipe names, from a model file or from its published backbone."""
    torch.manual_seed(recipe.seed)
    if start_from:
        backbone = OnnxModel(start_from, "detector", "cpu").description.get("backbone")
        recipe = replace(recipe, network=network_with(backbone).name)
    network: DetectorNetwork
    if recipe.network == "accurate":
        network = AccurateNetwork(start_from is None, recipe.bfloat16)
        slowed = {"backbone": recipe.backbone_rate}
    else:
        network = FastNetwork(start_from is None, recipe.freeze_stem, recipe.bfloat16)
        slowed = {}
    if start_from:
        load_weights(network, start_from, "detector")
    description: dict[str, Any] = {
        "kind": "detector",
        "backbone": network.backbone_name,
        "area": recipe.side**2,
        "multiple": network.multiple,
        "hand_threshold": recipe.hand_threshold,
        "object_threshold": recipe.object_threshold,
    }
    record = {
        "description": description,
        "recipe": asdict(recipe),
        "data": [len(stills) for stills in data.sources],
        "content": digest(data),
        "start": start_from and digest(start_from),
    }

    distillation = None
    if recipe.distil:
        if not isinstance(network, FastNetwork):
            raise EmagError("distil is for fast: accurate is its teacher")
        teacher = float_detector_path("accurate")
        distillation = Distillation(network, teacher, recipe)
        record["teacher"] = digest(teacher)

    data, shares = _with_rendered(data, recipe, folder)

    def validate(average: DetectorNetwork) -> dict[str, float]:
        detector = Detector(TorchModel(average, description))
        return score_stills(finder(detector), validation) if validation else {}

    def losses(network: Any, batch: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        if distillation:
            return distillation.losses(network, batch)
        return heatmaps.losses(network.maps(batch["image"]), batch, recipe.object_weight)

    task = Task(
        network.to(memory_format=torch.channels_last),
        DetectorBatches(data, shares, recipe, network.multiple, network.stride),
        losses,
        validate,
        record,
        slowed,
    )
    fit(task, recipe, folder)


def _with_rendered(
    data: TrainingData, recipe: DetectorRecipe, folder: Path
) -> tuple[TrainingData, list[float]]:
    """The data with stills of the rendered scene as its last source, and each source's share."""
    if len(recipe.shares) > len(data.sources):
        raise EmagError(f"shares has {len(recipe.shares)} numbers: there are fewer COCO files")
    weights = [*recipe.shares, *[1.0] * (len(data.sources) - len(recipe.shares))]
    shares = [(1 - recipe.rendered_share) * weight / sum(weights) for weight in weights]
    if wanted := round(recipe.rendered_share * recipe.steps * recipe.batch_size):
        with processes.first_goes_first():
            rendered = render_stills(folder / "rendered", min(wanted, _MOST_RENDERED_STILLS))
        data = replace(data, sources=[*data.sources, rendered])
        shares.append(recipe.rendered_share)
    return data, shares
