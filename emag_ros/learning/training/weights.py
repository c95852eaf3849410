"""Reads torch weights back out of a model file, so that any model can be trained further."""

from pathlib import Path

import onnx
import torch
from torch import nn

from emag_ros.core.errors import EmagError
from emag_ros.core.models import OnnxModel


def load_weights(network: nn.Module, path: Path, kind: str) -> None:
    """Set the network's weights to those of a file that `emag export` wrote."""
    OnnxModel(path, kind, "cpu")  # refuses what is no model of that kind
    stored = {tensor.name: tensor for tensor in onnx.load(path).graph.initializer}
    for name, weight in network.state_dict().items():
        if not weight.is_floating_point():  # batch norm's counters, which nothing reads
            continue
        if name not in stored or tuple(stored[name].dims) != weight.shape:
            raise EmagError(f"{path}: can't be trained further: it has no {name} of this shape")
        weight.copy_(torch.tensor(onnx.numpy_helper.to_array(stored[name])))
