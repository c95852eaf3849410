"""How each network is trained. A config file changes any of these settings."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from emag_ros.core.errors import EmagError
from emag_ros.core.settings import Settings, setting


def _steps(default: int) -> int:
    return setting(default, "The number of optimiser steps.", (1, 10**9))


def _batch_size(default: int) -> int:
    return setting(default, "The number of examples in a step.", (2, 65536))


def _learning_rate(default: float) -> float:
    return setting(default, "The peak rate, after the warm-up and before the cosine.", (0, 1))


def _weight_decay(default: float) -> float:
    return setting(default, "The decay of weight matrices; the rest have none.", (0, 10))


def _warm_up(default: float) -> float:
    return setting(default, "The fraction of the steps over which the rate rises.", (0, 0.9))


def _optimiser(default: str) -> str:
    return setting(default, "The optimiser of weight matrices.", choices=("muon", "adamw"))


def _ego_weight(default: float) -> float:
    return setting(
        default, "The weight of the ego-motion loss, which is the paper's alpha.", (0, 100)
    )


@dataclass(frozen=True)
class Schedule(Settings):
    """The settings that every training run has."""

    for_fine_tuning: ClassVar[dict[str, Any]] = {}  # the defaults that `--from` changes
    largest_gradient: ClassVar[float] = 10.0  # its norm is clipped to this
    averaged_share: ClassVar[float] = 1 / 30  # of the run: the model is the mean of those weights

    steps: int = _steps(1000)
    batch_size: int = _batch_size(24)
    learning_rate: float = _learning_rate(2e-3)
    weight_decay: float = _weight_decay(0.05)
    warm_up: float = _warm_up(0.03)
    optimiser: str = _optimiser("muon")
    checkpoint_every: int = setting(500, "Steps between checkpoints and validations.", (1, 10**9))
    seed: int = setting(0, "The same seed and data give the same weights on a CPU.", (0, 2**31))


@dataclass(frozen=True)
class _BoxRecipe(Schedule):
    hand_threshold: float = setting(0.45, "The score from which a hand is reported.", (0.01, 1))
    object_threshold: float = setting(
        0.4, "The score from which a held object is reported.", (0.01, 1)
    )
    bfloat16: bool = setting(False, "Compute in bfloat16 on a CPU; faster only on one that has it.")


@dataclass(frozen=True)
class DetectorRecipe(_BoxRecipe):
    """How a hand detector is trained."""

    for_fine_tuning: ClassVar[dict[str, Any]] = {"steps": 400, "learning_rate": 3e-4}

    steps: int = _steps(4600)
    learning_rate: float = _learning_rate(1.5e-3)
    side: int = setting(256, "Frames are shrunk to the area of a square this wide.", (96, 1024))
    freeze_stem: bool = setting(False, "Leave the first layers as they are; a tenth faster.")
    smallest_zoom: float = setting(0.65, "Views are shrunk by up to this.", (0.2, 1))
    grey_share: float = setting(0.3, "The share of views without colour.", (0, 1))
    rendered_share: float = setting(0.04, "The share of views of the rendered scene.", (0, 0.9))
    recoloured_share: float = setting(0.45, "The share of views with other skin or gloves.", (0, 1))
    pasted_share: float = setting(0.3, "The share of masked stills put on a background.", (0, 1))
    sleeved_share: float = setting(0.0, "The share of masked hands put on drawn sleeves.", (0, 1))
    empty_share: float = setting(0.04, "The share of views of a bare background.", (0, 0.9))
    photo_share: float = setting(0.12, "The share of views made from the photographs.", (0, 0.9))
    shares: tuple[float, ...] = setting(
        (1.0,),
        "The COCO files' shares of a batch, in order; any further one has 1.",
        (0.001, 1000),
    )
    network: str = setting(
        "fast", "The detector to train. `--from` keeps the model's.", choices=("fast", "accurate")
    )
    backbone_rate: float = setting(
        0.05, "`accurate`'s backbone has this share of the rate.", (0, 1)
    )
    distil: bool = setting(False, "`fast` also imitates what `accurate` sees in each scene.")
    showings: int = setting(
        1, "How often each scene is shown, in new colours. `accurate` sees it once.", (1, 100)
    )
    object_weight: float = setting(1.6, "The weight of the held objects' losses.", (0, 100))


@dataclass(frozen=True)
class TeacherRecipe(_BoxRecipe):
    """How the teacher's head is trained."""

    steps: int = _steps(1200)
    learning_rate: float = _learning_rate(3e-3)
    weight_decay: float = _weight_decay(0.3)
    views: int = setting(2, "Views of each still whose features are cached.", (1, 64))


@dataclass(frozen=True)
class AdaptRecipe(Settings):
    """How `emag adapt` learns a workstation."""

    teacher: str = setting("accurate", "What labels the frames: accurate, or an ONNX file.")
    rate: float = setting(2.0, "Stills that are labelled a second.", (0.5, 10))
    detector_steps: int = setting(0, "Optimiser steps; 0 suits them to the footage.", (0, 10**9))
    forecaster_steps: int = setting(0, "Optimiser steps; 0 gives the usual number.", (0, 10**9))


MODALITIES = ("objects", "appearance", "flow", "ego_motion")


@dataclass(frozen=True)
class ForecasterRecipe(Schedule):
    """How EMAG's compact preset is trained."""

    for_fine_tuning: ClassVar[dict[str, Any]] = {"steps": 300, "learning_rate": 3e-4}

    steps: int = _steps(2000)
    batch_size: int = _batch_size(192)
    learning_rate: float = _learning_rate(3e-3)
    weight_decay: float = _weight_decay(1.0)
    width: int = setting(
        64, "A token's width, which is a multiple of 4. `--from` keeps the model's.", (16, 1024)
    )
    depth: int = setting(1, "The number of encoder blocks. `--from` keeps the model's.", (1, 12))
    without: tuple[str, ...] = setting(
        (),
        "The inputs to leave out. `--from` keeps the model's.",
        choices=(*MODALITIES, "scene_flow"),
    )
    dropout: float = setting(0.1, "The chance that a whole token is dropped.", (0, 0.9))
    ego_weight: float = _ego_weight(0.25)
    largest_zoom: float = setting(2.5, "Examples are enlarged by up to this.", (1, 4))
    largest_speed: float = setting(2.0, "Examples are sped up or slowed by up to this.", (1, 3))
    backwards_share: float = setting(
        0.4, "The fraction of examples that is played backwards.", (0, 0.9)
    )
    group_balance: float = setting(0.3, "0 samples all seconds alike, 1 all groups.", (0, 1))
    box_noise: float = setting(
        0.0, "Past boxes are jolted by about this share of their size.", (0, 0.5)
    )
    area_weight: float = setting(
        0.0, "Above 0, the widest ellipses hold a little less, and the rest more.", (0, 1)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % 4:
            raise EmagError(f"width is {self.width}: it must be a multiple of 4")


def _width(default: int) -> int:
    return setting(default, "A token's width, which is a multiple of 8.", (16, 2048))


def _backbone(default: str) -> str:
    return setting(
        default, "The ImageNet CNN that encodes the pictures.", choices=("resnet18", "resnet50")
    )


def _freeze(default: bool) -> bool:
    return setting(default, "Leave what encodes a frame as it is, and cache its output.")


@dataclass(frozen=True)
class PublishedRecipe(Schedule):
    """The schedule of EMAG's paper, which its baselines get too."""

    network: ClassVar[str]
    of_the_network: ClassVar[tuple[str, ...]]  # the settings that it is built with
    largest_gradient: ClassVar[float] = math.inf
    averaged_share: ClassVar[float] = 0

    epochs: int = setting(30, "The number of passes over the training windows.", (1, 10**6))
    steps: int = setting(0, "The number of optimiser steps, or 0 to go by `epochs`.", (0, 10**9))
    batch_size: int = _batch_size(64)
    learning_rate: float = _learning_rate(2e-4)
    weight_decay: float = _weight_decay(1e-3)
    warm_up: float = _warm_up(5 / 30)
    optimiser: str = _optimiser("adamw")
    from_last_position: bool = setting(
        False, "Forecast offsets from each hand's last position, as later work does."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (width := self.shape().get("width", 0)) % 8:
            raise EmagError(f"width is {width}: it must be a multiple of 8")

    def shape(self) -> dict[str, Any]:
        """Return the arguments of the network's class."""
        return {name: getattr(self, name) for name in self.of_the_network}


@dataclass(frozen=True)
class PictureRecipe(PublishedRecipe):
    """The recipe of a published network that has a CNN."""

    side: int = setting(224, "The side of the pictures that the CNN sees, in pixels.", (32, 224))
    freeze: bool = _freeze(False)


@dataclass(frozen=True)
class PaperRecipe(PictureRecipe):
    """EMAG as published."""

    network = "paper"
    of_the_network = ("width", "depth", "side", "ego_weight", "without")

    width: int = _width(512)
    depth: int = setting(2, "The number of blocks in the encoder and in each decoder.", (1, 12))
    ego_weight: float = _ego_weight(1.0)
    without: tuple[str, ...] = setting((), "The inputs to leave out.", choices=MODALITIES)


@dataclass(frozen=True)
class Seq2SeqRecipe(PublishedRecipe):
    """An LSTM on the hands' positions."""

    network = "seq2seq"
    of_the_network = ("width", "hidden", "teacher_forcing")

    width: int = _width(512)
    hidden: int = setting(256, "The size of each LSTM's state.", (8, 2048))
    teacher_forcing: float = setting(0.5, "How often the decoder is fed the truth.", (0, 1))


@dataclass(frozen=True)
class OctRecipe(PictureRecipe):
    """The Object-Centric Transformer."""

    network = "oct"
    of_the_network = ("width", "depth", "decoder_depth", "backbone", "side")

    freeze: bool = _freeze(True)
    width: int = _width(512)
    depth: int = setting(6, "The number of encoder blocks.", (1, 12))
    decoder_depth: int = setting(4, "The number of decoder blocks.", (1, 12))
    backbone: str = _backbone("resnet18")


@dataclass(frozen=True)
class I3dRecipe(PictureRecipe):
    """An inflated 3D CNN with regression."""

    network = "i3d"
    of_the_network = ("backbone", "side", "inflate_from")

    backbone: str = _backbone("resnet50")
    inflate_from: int = setting(1, "The first 3D stage. Those before it encode a frame.", (1, 4))


PUBLISHED = (PaperRecipe, Seq2SeqRecipe, OctRecipe, I3dRecipe)
