"""The hand detector: MobileNetV4-small under a light feature pyramid."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from emag_ros.learning.detection import heatmaps

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"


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


class DetectorNetwork(nn.Module):
    """BGR bytes (B, H, W, 3) -> candidate hands and objects, as `heatmaps.decode` gives them."""

    stride = 8
    multiple = 32  # of H and W

    def __init__(self, pretrained: bool = False, freeze_stem: bool = False) -> None:
        super().__init__()
        backbone: Any = timm.create_model(BACKBONE, pretrained=pretrained)
        self.stem = nn.Sequential(backbone.conv_stem, backbone.bn1, backbone.blocks[0])
        self.stem.requires_grad_(not freeze_stem)
        self._freeze_stem = freeze_stem
        self.to_8, self.to_16, self.to_32 = backbone.blocks[1:4]

        self.context = nn.Sequential(conv_block(128, 128, 5, groups=128), conv_block(128, 96))
        self.merge_16 = nn.Sequential(conv_block(96, 64, 3), conv_block(64, 32))
        self.lateral_8 = conv_block(64, 32)
        self.merge_8 = conv_block(32, 32, 3)
        self.output = map_layer(32)

    def train(self, mode: bool = True) -> "DetectorNetwork":
        """A frozen stem keeps its statistics too."""
        super().train(mode)
        self.stem.train(mode and not self._freeze_stem)
        return self

    def maps(self, image: Tensor) -> Tensor:
        """(B, H, W, 3) -> (B, heatmaps.CHANNELS, H / 8, W / 8)."""
        # The root lifts shadows; standardising each colour takes out exposure and white balance.
        pixels = image.permute(0, 3, 1, 2).float().sqrt()
        pixels = functional.instance_norm(pixels, eps=0.25).flip(1)
        if self.training:
            pixels = pixels.contiguous(memory_format=torch.channels_last)
        at_8 = self.to_8(self.stem(pixels))
        at_16 = self.to_16(at_8)
        at_32 = self.context(self.to_32(at_16))
        at_16 = self.merge_16(at_16 + _doubled(at_32))
        maps: Tensor = self.output(self.merge_8(self.lateral_8(at_8) + _doubled(at_16)))
        return maps

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Hands (B, K, 6) and objects (B, K, 5), in the image's pixels."""
        return heatmaps.decode(self.maps(image), self.stride)


def _doubled(features: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(features, scale_factor=2, mode="bilinear")
    return doubled
