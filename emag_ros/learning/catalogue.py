"""From the description in a checkpoint or a model file to the network."""

from collections.abc import Callable, Mapping
from typing import Any

from emag_ros.learning.forecast.compact import CompactEmag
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
    """With random weights."""
    if "network" not in description:
        return CompactEmag.described(description)
    architecture = ARCHITECTURES[description["network"]](**description["shape"])
    return Published(architecture, description["from_last_position"])
