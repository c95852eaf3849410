"""The teacher: a frozen DINOv2-small under a head of our own. Slow, and surer of new footage."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm
from transformers import AutoModel

from emag_ros.core.arrays import Array
from emag_ros.core.files import new_file
from emag_ros.core.models import WEIGHTS, OnnxModel
from emag_ros.learning.detection import augment, heatmaps
from emag_ros.learning.detection.coco import Still
from emag_ros.learning.detection.network import conv_block, map_layer
from emag_ros.learning.training import processes
from emag_ros.learning.training.loop import Task, fit
from emag_ros.learning.training.recipes import TeacherRecipe

BACKBONE = "facebook/dinov2-small"
SHIPPED_HEAD = WEIGHTS / "teacher_head.onnx"
FEATURES = 2 * 384

_BLOCKS = (8, 12)  # whose outputs the head reads, counted from 1
_PATCH = 14
_VIEW = (20 * _PATCH, 16 * _PATCH)  # width, height of a training view
_AREA = 380 * _PATCH**2  # pixels of a whole frame
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)  # RGB


class Backbone:
    """DINOv2's patch features, on a GPU where there is one."""

    def __init__(self) -> None:
        self.device = processes.device().type
        self._network = AutoModel.from_pretrained(BACKBONE).to(self.device).eval()

    @torch.inference_mode()
    def features(self, images: Array) -> Array:
        """BGR bytes (B, H, W, 3) -> (B, H / 14, W / 14, FEATURES)."""
        standard = (images[..., ::-1] - np.array(_IMAGENET_MEAN)) / _IMAGENET_DEVIATION
        pixels = torch.tensor(standard, dtype=torch.float32, device=self.device).permute(0, 3, 1, 2)
        states = self._network(pixels, output_hidden_states=True).hidden_states
        patches = torch.cat([self._network.layernorm(states[i][:, 1:]) for i in _BLOCKS], -1)
        count, height, width = images.shape[:3]
        return patches.reshape(count, height // _PATCH, width // _PATCH, FEATURES).cpu().numpy()


class TeacherHead(nn.Module):
    """Patch features (B, rows, columns, FEATURES) -> candidates, as the detector gives them."""

    stride = _PATCH // 2

    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.Dropout2d(0.15), conv_block(FEATURES, 96))
        self.blocks = nn.ModuleList(
            nn.Sequential(conv_block(96, 96, 5, groups=96), conv_block(96, 96)) for _ in range(3)
        )
        self.enlarge = nn.Sequential(
            conv_block(96, 128, 3), nn.PixelShuffle(2), conv_block(32, 32, 3), map_layer(32)
        )

    def maps(self, features: Tensor) -> Tensor:
        """-> (B, heatmaps.CHANNELS, 2 * rows, 2 * columns)."""
        hidden = self.narrow(features.permute(0, 3, 1, 2).float())
        for block in self.blocks:
            hidden = hidden + block(hidden)
        maps: Tensor = self.enlarge(hidden)
        return maps

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Hands (B, K, 6) and objects (B, K, 5), in the image's pixels."""
        return heatmaps.decode(self.maps(features), self.stride)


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


def train_teacher(stills: Sequence[Still], recipe: TeacherRecipe, folder: Path) -> None:
    """Cache the features of a few views of each still in `folder`, then train the head on them."""
    with processes.first_goes_first():
        views = _cache_views(stills, recipe, folder / f"views-{recipe.seed}-{len(stills)}")

    def batches(rng: np.random.Generator, examples: range) -> dict[str, Array]:
        chosen = [np.load(views[index]) for index in rng.choice(len(views), len(examples))]
        return {name: np.stack([view[name] for view in chosen]) for name in chosen[0]}

    description: dict[str, Any] = {
        "kind": "teacher",
        "backbone": BACKBONE,
        "area": _AREA,
        "multiple": _PATCH,
        "hand_threshold": recipe.hand_threshold,
        "object_threshold": recipe.object_threshold,
    }
    torch.manual_seed(recipe.seed)
    task = Task(
        TeacherHead(),
        batches,
        lambda head, batch: heatmaps.losses(head.maps(batch["features"]), batch),
        lambda _: {},  # would cost more than the training; `emag evaluate detector` scores it
        {"description": description, "recipe": asdict(recipe), "data": len(stills)},
    )
    fit(task, recipe, folder)


def _cache_views(stills: Sequence[Still], recipe: TeacherRecipe, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    backbone = Backbone()
    paths = [folder / f"{number}.npz" for number in range(recipe.views * len(stills))]
    for number, path in enumerate(tqdm(paths, "features", disable=None)):
        if path.exists():
            continue
        still, rng = stills[number % len(stills)], np.random.default_rng([recipe.seed, number])
        image, boxes, labels = augment.reframe(
            still.read(), still.boxes, still.labels, _VIEW, _AREA, rng
        )
        if number >= len(stills):  # the first view keeps its light
            image = augment.relight(image, rng)
        arrays: dict[str, Any] = heatmaps.encode(still, boxes, labels, _VIEW, TeacherHead.stride)
        arrays["features"] = backbone.features(image[None])[0].astype(np.float16)
        with new_file(path, overwrite=False, keep_partial=False) as temporary:
            np.savez(temporary, **arrays)
    return paths
