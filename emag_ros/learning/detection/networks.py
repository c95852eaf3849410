"""Tells the two detector networks apart by the backbone that a model file names."""

from emag_ros.learning.detection.accurate import AccurateNetwork
from emag_ros.learning.detection.fast import FastNetwork

DetectorNetwork = FastNetwork | AccurateNetwork


def network_with(backbone: str | None) -> type[DetectorNetwork]:
    """A file that names no backbone has the fast one's."""
    return AccurateNetwork if backbone == AccurateNetwork.backbone_name else FastNetwork
