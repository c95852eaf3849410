"""A torch network behind the interface of a model file, so that the core can run it."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from emag_ros.core.arrays import Array


class TorchModel:
    """Runs a torch network on NumPy arrays, on whichever device the network is."""

    def __init__(self, network: nn.Module, description: Mapping[str, Any]) -> None:
        self.description = description
        self.device = next(network.parameters()).device.type
        self._network = network

    @torch.inference_mode()
    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        """Return the outputs for named inputs. All have a leading batch axis."""
        tensors = {name: torch.tensor(array, device=self.device) for name, array in inputs.items()}
        return [output.cpu().numpy() for output in self._network(**tensors)]
