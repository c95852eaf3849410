"""The teacher: a frozen DINOv2-small under a head of ours, which is quick to train."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm
from transformers import AutoModel

from emag_ros.core.arrays import Array
from emag_ros.core.files import new_file
from emag_ros.core.models import WEIGHTS, OnnxModel
from emag_ros.learning.detection import heatmaps
from emag_ros.learning.detection.accurate import BACKBONE, PATCH, WIDTH, PatchHead, standardised
from emag_ros.learning.detection.batches import DetectorBatches
from emag_ros.learning.detection.stills import TrainingData
from emag_ros.learning.digest import digest
from emag_ros.learning.training import processes
from emag_ros.learning.training.loop import Task, fit
from emag_ros.learning.training.recipes import DetectorRecipe, TeacherRecipe

SHIPPED_HEAD = WEIGHTS / "teacher_head.onnx"

_BLOCKS = (8, 12)  # whose outputs the head reads, counted from 1
_VIEW = (20 * PATCH, 16 * PATCH)  # width, height of a training view
_AREA = 380 * PATCH**2  # pixels of a whole frame


class Backbone:
    """DINOv2's patch features, on a GPU where there is one."""

    def __init__(self, bfloat16: bool = False) -> None:
        self._bfloat16 = bfloat16
        self.device = processes.device().type
        self._network = AutoModel.from_pretrained(BACKBONE).to(self.device).eval()

    @torch.inference_mode()
    def features(self, images: Array) -> Array:
        """BGR bytes (B, H, W, 3) -> (B, H / 14, W / 14, 2 * WIDTH)."""
        pixels = standardised(torch.tensor(images, device=self.device))
        with torch.autocast("cpu", torch.bfloat16, enabled=self._bfloat16):
            states = self._network(pixels, output_hidden_states=True).hidden_states
        patches = torch.cat([self._network.layernorm(states[i][:, 1:]) for i in _BLOCKS], -1)
        count, height, width = images.shape[:3]
        return patches.reshape(count, height // PATCH, width // PATCH, 2 * WIDTH).cpu().numpy()


class TeacherModel:
    """Backbone and head together, which a `Detector` runs as it would a detector's file."""

    def __init__(self, head: Path | None = None) -> None:
        self._head = OnnxModel(head or SHIPPED_HEAD, "teacher", "cpu")
        self._backbone = Backbone()
        self.description = self._head.description
        self.device = self._backbone.device

    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        """`image` (B, H, W, 3) to hands and objects."""
        return self._head.run({"features": self._backbone.features(inputs["image"])})


def train_teacher(data: TrainingData, recipe: TeacherRecipe, folder: Path) -> None:
    """Cache the features of a few views for each still in `folder`, then train the head on them."""
    description: dict[str, Any] = {
        "kind": "teacher",
        "backbone": BACKBONE,
        "area": _AREA,
        "multiple": PATCH,
        "hand_threshold": recipe.hand_threshold,
        "object_threshold": recipe.object_threshold,
    }
    record = {
        "description": description,
        "recipe": asdict(recipe),
        "data": sum(map(len, data.sources)),
        "content": digest(data),
    }
    with processes.first_goes_first():
        views = _cache_views(data, recipe, folder / f"views-{recipe.seed}-{record['content']}")

    def batches(rng: np.random.Generator, examples: range) -> dict[str, Array]:
        chosen = [np.load(views[index]) for index in rng.choice(len(views), len(examples))]
        return {name: np.stack([view[name] for view in chosen]) for name in chosen[0]}

    torch.manual_seed(recipe.seed)
    task = Task(
        PatchHead(),
        batches,
        lambda head, batch: heatmaps.losses(head.maps(batch["features"]), batch),
        lambda _: {},  # would cost more than the training; `emag evaluate detector` scores it
        record,
    )
    fit(task, recipe, folder)


def _cache_views(data: TrainingData, recipe: TeacherRecipe, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    backbone = Backbone(recipe.bfloat16)
    # The frozen backbone already sees past light and surroundings, so the views are mild.
    mild = DetectorRecipe(
        side=round(_AREA**0.5), smallest_zoom=0.8, grey_share=0.1, pasted_share=0.1
    )
    sizes = [len(stills) for stills in data.sources]
    views = DetectorBatches(data, sizes, mild, PATCH, PatchHead.stride)
    paths = [folder / f"{number}.npz" for number in range(recipe.views * sum(sizes))]
    for number, path in enumerate(tqdm(paths, "features", disable=None)):
        if path.exists():
            continue
        view = views.view(_VIEW, np.random.default_rng([recipe.seed, number]))
        arrays: dict[str, Any] = heatmaps.encode(view, PatchHead.stride)
        arrays["features"] = backbone.features(view.image[None])[0].astype(np.float16)
        with new_file(path, overwrite=False, keep_partial=False) as temporary:
            np.savez(temporary, **arrays)
    return paths
