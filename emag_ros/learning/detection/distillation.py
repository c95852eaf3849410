"""Teaches `fast` what `accurate` sees in the same scenes: its features, and its doubts.

Boxes say little about most of a picture, and the teacher's features also tell a shoe or a mop from
a hand. It sees each scene before it is recoloured and relit, so that the student is asked for the
same answer in any colours and light, and one answer serves every showing.
"""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from emag_ros.learning.detection import heatmaps
from emag_ros.learning.detection.accurate import WIDTH, AccurateNetwork
from emag_ros.learning.detection.fast import CONTEXT_WIDTH, FastNetwork
from emag_ros.learning.detection.layers import conv_block
from emag_ros.learning.training.checkpoints import TRAINING_ONLY
from emag_ros.learning.training.recipes import DetectorRecipe
from emag_ros.learning.training.weights import load_weights

_FEATURE_WEIGHT = 8.0  # its gradient is then about half of the boxes'
_TEACHERS_SAY = 0.5  # in the hands' heat map, against the labels'
_STEPS_A_DEVIATION = 16  # of a feature that is kept as one byte
_SCENES_AT_ONCE = 8  # on a CPU, so that the teacher's work stays in its caches


class Distillation:
    """The losses of a student, and the teacher's answers for scenes that will be shown again."""

    def __init__(self, student: FastNetwork, teacher: Path, recipe: DetectorRecipe) -> None:
        self._teacher, self._recipe = AccurateNetwork(bfloat16=recipe.bfloat16).eval(), recipe
        load_weights(self._teacher, teacher, "detector")
        self._answers: dict[int, tuple[Tensor, Tensor]] = {}
        student.add_module(
            TRAINING_ONLY,
            nn.Sequential(conv_block(CONTEXT_WIDTH, 256), nn.Conv2d(256, WIDTH, 1)),
        )

    def losses(self, student: FastNetwork, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """As `heatmaps.losses`, with one more term."""
        recipe, number = self._recipe, int(batch["number"])
        features, teachers_heat = self._answers.get(number) or self._ask(batch["scene"])
        if recipe.showings > 1:
            self._answers[number] = features.cpu(), teachers_heat.cpu()
        heat = batch["heat"].clone()
        heat[:, heatmaps.WEARER].lerp_(teachers_heat.to(heat), _TEACHERS_SAY)

        context, maps = student.context_and_maps(batch["image"])
        with torch.autocast("cpu", torch.bfloat16, enabled=recipe.bfloat16):
            guessed = student.get_submodule(TRAINING_ONLY)(context).permute(0, 2, 3, 1).float()
        wanted = features.to(guessed) / _STEPS_A_DEVIATION
        return {
            **heatmaps.losses(maps, {**batch, "heat": heat}, recipe.object_weight),
            "features": _FEATURE_WEIGHT * functional.mse_loss(guessed, wanted),
        }

    @torch.no_grad()
    def _ask(self, scenes: Tensor) -> tuple[Tensor, Tensor]:
        """The last block's features (B, H / 16, W / 16, WIDTH) in int8, and the hands' heat."""
        teacher = self._teacher.to(scenes.device)
        # At this size, the teacher's patches and cells fall on the student's.
        size = [side * teacher.stride // FastNetwork.stride for side in scenes.shape[1:3]]
        shrunk = functional.interpolate(scenes.permute(0, 3, 1, 2).float(), size, mode="bilinear")
        parts = shrunk.permute(0, 2, 3, 1).split(_SCENES_AT_ONCE if scenes.is_cpu else len(scenes))
        features = torch.cat([teacher.features(part) for part in parts])
        last = features[..., -WIDTH:].float()
        deviation, mean = torch.std_mean(last, (0, 1, 2))  # a few channels dwarf the rest
        steps = (last - mean) * (_STEPS_A_DEVIATION / (deviation + 1e-3))
        heat = teacher.head.maps(features)[:, heatmaps.WEARER].sigmoid()
        return steps.round().clamp(-127, 127).char(), heat
