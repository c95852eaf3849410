"""Teaches `fast` what `accurate` sees in the same views: its features, and its doubts.

Boxes say little about most of a picture. The teacher's features also tell a shoe or a mop from a
hand, and its heat map is cold where augmentation has left a labelled hand invisible.
"""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from emag_ros.learning.detection import heatmaps
from emag_ros.learning.detection.accurate import WIDTH, AccurateNetwork
from emag_ros.learning.detection.augment.blending import blend
from emag_ros.learning.detection.fast import SCENE_WIDTH, FastNetwork
from emag_ros.learning.detection.layers import conv_block
from emag_ros.learning.training.checkpoints import TRAINING_ONLY
from emag_ros.learning.training.recipes import DetectorRecipe
from emag_ros.learning.training.weights import load_weights

_FEATURE_WEIGHT = 8.0  # its gradient is then about half of the boxes'
_TEACHERS_SAY = 0.5  # in the hands' heat map, against the labels'


class Distillation:
    """The losses of a student, whose teacher sees the recipe's blends and its share of views."""

    def __init__(self, student: FastNetwork, teacher: Path, recipe: DetectorRecipe) -> None:
        self._teacher, self._recipe = AccurateNetwork(bfloat16=recipe.bfloat16).eval(), recipe
        load_weights(self._teacher, teacher, "detector")
        student.add_module(
            TRAINING_ONLY,
            nn.Sequential(conv_block(SCENE_WIDTH, 256), nn.Conv2d(256, WIDTH, 1)),
        )

    def losses(self, student: FastNetwork, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """As `heatmaps.losses`, with one more term."""
        image, recipe = batch["image"], self._recipe
        blends = recipe.blends * len(image)
        shown = blends + max(1, round(recipe.distilled_share * len(image)))
        if blends:
            image = torch.cat([blend(image, blends), image])
        wanted, taught = self._ask(image[:shown])
        targets = {name: torch.cat([taught[name][:blends], batch[name]]) for name in taught}
        heat = targets["heat"][blends:shown, heatmaps.WEARER]
        heat.lerp_(taught["heat"][blends:, heatmaps.WEARER], _TEACHERS_SAY)

        scene, maps = student.scene_and_maps(image)
        guessed = student.get_submodule(TRAINING_ONLY)(scene[:shown].float()).permute(0, 2, 3, 1)
        return {
            **heatmaps.losses(maps, targets, recipe.object_weight),
            "features": _FEATURE_WEIGHT * functional.mse_loss(guessed.float(), wanted),
        }

    @torch.no_grad()
    def _ask(self, image: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """The last block's features (B, H / 16, W / 16, WIDTH), and its maps as targets."""
        teacher = self._teacher.to(image.device)
        # At this size, the teacher's patches and cells fall on the student's.
        size = [side * teacher.stride // FastNetwork.stride for side in image.shape[1:3]]
        shrunk = functional.interpolate(image.permute(0, 3, 1, 2).float(), size, mode="bilinear")
        features = teacher.features(shrunk.permute(0, 2, 3, 1))
        last = features[..., -WIDTH:].float()
        deviation, mean = torch.std_mean(last, (0, 1, 2))  # a few channels dwarf the rest
        targets = heatmaps.imitating(teacher.head.maps(features).float())
        return (last - mean) / (deviation + 1e-3), targets
