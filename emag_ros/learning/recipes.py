"""How each network is trained. A config file changes any of these settings."""

from dataclasses import dataclass
from typing import Any, ClassVar

from emag_ros.errors import EmagError
from emag_ros.settings import Settings, setting


def _steps(default: int) -> int:
    return setting(default, "Optimiser steps.", (1, 10**9))


def _batch_size(default: int) -> int:
    return setting(default, "Examples a step.", (2, 65536))


def _learning_rate(default: float) -> float:
    return setting(default, "The peak rate, after the warm-up and before the cosine.", (0, 1))


@dataclass(frozen=True)
class Schedule(Settings):
    """What every training run has."""

    for_fine_tuning: ClassVar[dict[str, Any]] = {}  # the defaults that `--from` changes

    steps: int = _steps(1000)
    batch_size: int = _batch_size(24)
    learning_rate: float = _learning_rate(2e-3)
    weight_decay: float = setting(0.05, "On weight matrices alone.", (0, 10))
    warm_up: float = setting(0.03, "The share of the steps over which the rate rises.", (0, 0.9))
    optimiser: str = setting("muon", "For weight matrices.", choices=("muon", "adamw"))
    checkpoint_every: int = setting(500, "Steps between checkpoints and validations.", (1, 10**9))
    seed: int = setting(0, "The same seed and data give the same weights on a CPU.", (0, 2**31))


@dataclass(frozen=True)
class _BoxRecipe(Schedule):
    hand_threshold: float = setting(0.45, "The score from which a hand is reported.", (0.01, 1))
    object_threshold: float = setting(0.4, "Likewise for a held object.", (0.01, 1))


@dataclass(frozen=True)
class DetectorRecipe(_BoxRecipe):
    """The hand detector's."""

    for_fine_tuning: ClassVar[dict[str, Any]] = {"steps": 400, "learning_rate": 3e-4}

    steps: int = _steps(4600)
    learning_rate: float = _learning_rate(1.5e-3)
    side: int = setting(256, "Frames are shrunk to the area of a square this wide.", (96, 1024))
    freeze_stem: bool = setting(False, "Leave the first layers as they are; a tenth faster.")
    smallest_zoom: float = setting(0.65, "Views are shrunk by up to this.", (0.2, 1))
    grey_share: float = setting(0.3, "Of each batch, without colour.", (0, 1))
    rendered_share: float = setting(0.04, "Of each batch, from the rendered scene.", (0, 0.9))
    object_weight: float = setting(1.6, "Of the held objects' losses.", (0, 100))


@dataclass(frozen=True)
class TeacherRecipe(_BoxRecipe):
    """The teacher's head's."""

    steps: int = _steps(1200)
    learning_rate: float = _learning_rate(3e-3)
    weight_decay: float = setting(0.3, "On weight matrices alone.", (0, 10))
    views: int = setting(2, "Views of each still whose features are cached.", (1, 64))


MODALITIES = ("objects", "appearance", "flow", "ego_motion")


@dataclass(frozen=True)
class ForecasterRecipe(Schedule):
    """The forecaster's."""

    for_fine_tuning: ClassVar[dict[str, Any]] = {"steps": 300, "learning_rate": 3e-4}

    steps: int = _steps(2000)
    batch_size: int = _batch_size(192)
    learning_rate: float = _learning_rate(3e-3)
    weight_decay: float = setting(1.0, "On weight matrices alone.", (0, 10))
    width: int = setting(64, "Of a token; a multiple of 4. `--from` keeps the model's.", (16, 1024))
    depth: int = setting(1, "Encoder blocks. `--from` keeps the model's.", (1, 12))
    without: tuple[str, ...] = setting((), "Inputs to leave out. Likewise.", choices=MODALITIES)
    dropout: float = setting(0.1, "Of whole tokens.", (0, 0.9))
    ego_weight: float = setting(0.25, "Of the ego-motion loss; the paper's alpha.", (0, 100))
    largest_zoom: float = setting(2.5, "Examples are enlarged by up to this.", (1, 4))
    largest_speed: float = setting(2.0, "They are sped up or slowed by up to this.", (1, 3))
    backwards_share: float = setting(0.4, "The share of them that is played backwards.", (0, 0.9))
    group_balance: float = setting(0.3, "0 samples all seconds alike, 1 all groups.", (0, 1))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % 4:
            raise EmagError(f"width is {self.width}: it must be a multiple of 4")
