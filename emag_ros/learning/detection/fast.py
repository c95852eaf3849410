"""The `fast` detector: MobileNetV4-small under a light feature pyramid."""

from contextlib import nullcontext
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from emag_ros.learning.detection import heatmaps
from emag_ros.learning.detection.layers import conv_block, map_layer

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
CONTEXT_WIDTH = 96  # the backbone's channels at a stride of 16


class FastNetwork(nn.Module):
    """BGR bytes (B, H, W, 3) -> candidate hands and objects, as `heatmaps.decode` gives them."""

    name = "fast"
    backbone_name = BACKBONE
    stride = 8
    multiple = 32  # of H and W

    def __init__(
        self, pretrained: bool = False, freeze_stem: bool = False, bfloat16: bool = False
    ) -> None:
        super().__init__()
        backbone: Any = timm.create_model(BACKBONE, pretrained=pretrained)
        self.stem = nn.Sequential(backbone.conv_stem, backbone.bn1, backbone.blocks[0])
        self.stem.requires_grad_(not freeze_stem)
        self._freeze_stem = freeze_stem
        self.to_8, self.to_16, self.to_32 = backbone.blocks[1:4]

        self.context = nn.Sequential(
            conv_block(128, 128, 5, groups=128), conv_block(128, CONTEXT_WIDTH)
        )
        self.merge_16 = nn.Sequential(conv_block(CONTEXT_WIDTH, 64, 3), conv_block(64, 32))
        self.lateral_8 = conv_block(64, 32)
        self.merge_8 = conv_block(32, 32, 3)
        self.output = map_layer(32)

        self._bfloat16 = bfloat16
        for layer in self.modules():
            if bfloat16 and isinstance(layer, nn.Conv2d) and layer.weight.shape[1] <= 3:
                layer.__class__ = _ThinConvolution

    def train(self, mode: bool = True) -> "FastNetwork":
        """A frozen stem keeps its statistics too."""
        super().train(mode)
        self.stem.train(mode and not self._freeze_stem)
        return self

    def maps(self, image: Tensor) -> Tensor:
        """(B, H, W, 3) -> (B, heatmaps.CHANNELS, H / 8, W / 8)."""
        return self.context_and_maps(image)[1]

    def context_and_maps(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Features (B, CONTEXT_WIDTH, H / 16, W / 16) that see the whole picture, and `maps`."""
        # The root lifts shadows; standardising each colour takes out exposure and white balance.
        pixels = image.float().permute(0, 3, 1, 2).sqrt()
        pixels = functional.instance_norm(pixels, eps=0.25)
        if self.training:
            pixels = pixels.contiguous(memory_format=torch.channels_last)
        with torch.autocast("cpu", torch.bfloat16) if self._bfloat16 else nullcontext():
            at_8 = self.to_8(self.stem[1:](self._first_layer(pixels)))
            at_16 = self.to_16(at_8)
            context = at_16 + _doubled(self.context(self.to_32(at_16)))
            at_8 = self.merge_8(self.lateral_8(at_8) + _doubled(self.merge_16(context)))
        return context, self.output(at_8.float())

    def _first_layer(self, pixels: Tensor) -> Tensor:
        """Convolve BGR pixels with the backbone's first kernels, which are for RGB."""
        layer = self.stem[0]
        if not torch.compiler.is_exporting():
            return layer(pixels.flip(1))
        # ONNX Runtime's fast INT8 convolution needs four channels, so one is added with no weight.
        weight = functional.pad(layer.get_parameter("weight").flip(1), (0, 0, 0, 0, 0, 1))
        return functional.conv2d(torch.cat([pixels, pixels[:, :1]], 1), weight, stride=2, padding=1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Hands (B, K, 6) and objects (B, K, 5), in the image's pixels."""
        return heatmaps.decode(self.maps(image), self.stride)


class _ThinConvolution(nn.Conv2d):
    """A convolution over few channels, which a CPU computes faster in float32 than in bfloat16."""

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float()).bfloat16()


def _doubled(features: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(features, scale_factor=2, mode="bilinear")
    return doubled
