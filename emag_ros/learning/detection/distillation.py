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
from emag_ros.learning.detection.fast import SCENE_WIDTH, FastNetwork
from emag_ros.learning.detection.layers import conv_block
from emag_ros.learning.training.checkpoints import TRAINING_ONLY
from emag_ros.learning.training.weights import load_weights

_FEATURE_WEIGHT = 8.0  # its gradient is then about half of the boxes'
_TEACHERS_SAY = 0.5  # in the hands' heat map, against the labels'


class Distillation:
    """The losses of a student, whose teacher sees the first `share` of each batch."""

    def __init__(self, student: FastNetwork, teacher: Path, share: float, bfloat16: bool) -> None:
        self._teacher, self._share = AccurateNetwork(bfloat16=bfloat16).eval(), share
        load_weights(self._teacher, teacher, "detector")
        student.add_module(
            TRAINING_ONLY,
            nn.Sequential(conv_block(SCENE_WIDTH, 256), nn.Conv2d(256, WIDTH, 1)),
        )

    def losses(
        self, student: FastNetwork, batch: dict[str, Tensor], object_weight: float
    ) -> dict[str, Tensor]:
        """As `heatmaps.losses`, with one more term."""
        count = max(1, round(self._share * len(batch["image"])))
        wanted, heat = self._ask(batch["image"][:count])
        blended = batch["heat"].clone()
        blended[:count, heatmaps.WEARER].lerp_(heat, _TEACHERS_SAY)

        scene, maps = student.scene_and_maps(batch["image"])
        guessed = student.get_submodule(TRAINING_ONLY)(scene[:count].float()).permute(0, 2, 3, 1)
        return {
            **heatmaps.losses(maps, {**batch, "heat": blended}, object_weight),
            "features": _FEATURE_WEIGHT * functional.mse_loss(guessed.float(), wanted),
        }

    @torch.no_grad()
    def _ask(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The last block's features (B, H / 16, W / 16, WIDTH), and the heat (B, H / 8, W / 8)."""
        teacher = self._teacher.to(image.device)
        # At this size, the teacher's patches and cells fall on the student's.
        size = [side * teacher.stride // FastNetwork.stride for side in image.shape[1:3]]
        shrunk = functional.interpolate(image.permute(0, 3, 1, 2).float(), size, mode="bilinear")
        features = teacher.features(shrunk.permute(0, 2, 3, 1))
        heat = teacher.head.maps(features)[:, heatmaps.WEARER].float().sigmoid()
        last = features[..., -WIDTH:].float()
        deviation, mean = torch.std_mean(last, (0, 1, 2))  # a few channels dwarf the rest
        return (last - mean) / (deviation + 1e-3), heat
