"""The layers that both detectors and the teacher's head are made of."""

import torch
from torch import nn

from emag_ros.learning.detection import heatmaps


def conv_block(inputs: int, outputs: int, kernel: int = 1, groups: int = 1) -> nn.Sequential:
    """Convolution, batch norm and ReLU, which ONNX Runtime fuses into one step."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def map_layer(inputs: int) -> nn.Conv2d:
    """The last layer, which starts out finding nothing."""
    layer = nn.Conv2d(inputs, heatmaps.CHANNELS, 1)
    nn.init.normal_(layer.weight, std=0.01)
    layer.bias = nn.Parameter(torch.tensor([-4.0] * 3 + [0.0] * (heatmaps.CHANNELS - 3)))
    return layer
