"""Builds the forecaster that a checkpoint or a model file describes."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import nn

from emag_ros.learning.forecast.network import CompactEmag
from emag_ros.learning.published.i3d import I3d
from emag_ros.learning.published.oct import ObjectCentricTransformer
from emag_ros.learning.published.paper import PaperEmag
from emag_ros.learning.published.seq2seq import Seq2Seq
from emag_ros.learning.published.task import Architecture, Published

ARCHITECTURES: dict[str, Callable[..., Architecture]] = {
    "paper": PaperEmag,
    "seq2seq": Seq2Seq,
    "oct": ObjectCentricTransformer,
    "i3d": I3d,
}


def described(description: Mapping[str, Any]) -> CompactEmag | Published:
    """Build any forecaster, with random weights."""
    if "network" not in description:
        return CompactEmag.described(description)
    return published(description, pretrained=False)


def published(description: Mapping[str, Any], pretrained: bool) -> Published:
    """Build one of the paper's systems. If `pretrained`, its CNNs start from ImageNet."""
    build = ARCHITECTURES[description["network"]]
    architecture = build(**description["shape"], pretrained=pretrained)
    # A description from 0.2.0 lacks these two keys, and its weights were trained with neither.
    if description.get("activation") != "gelu":
        for name, layer in list(architecture.named_modules()):
            if isinstance(layer, nn.GELU):
                architecture.set_submodule(name, nn.ReLU())
    masks_unobserved = description.get("masks_unobserved", False)
    return Published(architecture, description["from_last_position"], masks_unobserved)
