"""The `accurate` detector: the first eight blocks of DINOv2-small under a convolutional head."""

from contextlib import nullcontext

import safetensors.torch
import torch
from huggingface_hub import hf_hub_download
from timm.models.vision_transformer import Block
from torch import Tensor, nn
from torch.nn import functional

from emag_ros.learning.detection import heatmaps
from emag_ros.learning.detection.layers import conv_block, map_layer

BACKBONE = "facebook/dinov2-small"
PATCH, WIDTH = 14, 384

_GRID = 18  # patches a side for which positions are stored; a frame's are interpolated from them
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)  # RGB
# timm's name for each part of a block, and DINOv2's.
_PARTS = {
    "attn.proj": "attention.output.dense",
    "ls1.gamma": "layer_scale1.lambda1",
    "ls2.gamma": "layer_scale2.lambda1",
}


def standardised(image: Tensor) -> Tensor:
    """BGR bytes (B, H, W, 3) -> DINOv2's input (B, 3, H, W)."""
    mean, deviation = (
        torch.tensor(values, device=image.device)[:, None, None]
        for values in (_IMAGENET_MEAN, _IMAGENET_DEVIATION)
    )
    return (image.float().permute(0, 3, 1, 2).flip(1) - mean) / deviation


class _Gelu(nn.GELU):
    """GELU, exported in the one form that ONNX Runtime fuses into a single step."""

    def forward(self, values: Tensor) -> Tensor:
        if not torch.compiler.is_exporting():
            return super().forward(values)
        return values * ((values / 2**0.5).erf() + 1) * 0.5


class Dinov2(nn.Module):
    """DINOv2-small, cut after the last of the blocks `read`, which count from 1."""

    def __init__(self, read: tuple[int, int], pretrained: bool = False) -> None:
        super().__init__()
        self._read = read
        self.embed = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        self.class_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.positions = nn.Parameter(torch.zeros(1, WIDTH, _GRID, _GRID))
        self.blocks = nn.ModuleList(
            Block(WIDTH, num_heads=6, qkv_bias=True, init_values=1.0, act_layer=_Gelu)
            for _ in range(read[-1])
        )
        for module in self.modules():
            if isinstance(module, nn.LayerNorm):
                module.eps = 1e-6
            if hasattr(module, "fused_attn"):  # on a CPU, the fused kernel is three times as slow
                module.fused_attn = False  # type: ignore[assignment]
        if pretrained:
            self._load_published_weights()

    def forward(self, image: Tensor) -> Tensor:
        """BGR bytes (B, H, W, 3) -> patch features (B, H / 14, W / 14, 2 * WIDTH)."""
        patches = self.embed(standardised(image))
        count, _, rows, columns = patches.shape
        patches = patches + functional.interpolate(self.positions, (rows, columns), mode="bilinear")
        tokens = torch.cat([self.class_token.expand(count, 1, WIDTH), patches.flatten(2).mT], 1)
        features = []
        for number, block in enumerate(self.blocks, start=1):
            tokens = block(tokens)
            if number in self._read:
                features.append(functional.layer_norm(tokens[:, 1:], [WIDTH]))
        return torch.cat(features, 2).reshape(count, rows, columns, 2 * WIDTH)

    def _load_published_weights(self) -> None:
        stored = safetensors.torch.load_file(hf_hub_download(BACKBONE, "model.safetensors"))
        first, grid = stored["embeddings.position_embeddings"].split([1, 37 * 37], 1)
        weights = {
            "embed.weight": stored["embeddings.patch_embeddings.projection.weight"],
            "embed.bias": stored["embeddings.patch_embeddings.projection.bias"],
            "class_token": stored["embeddings.cls_token"] + first,
            "positions": functional.interpolate(
                grid.mT.unflatten(2, (37, 37)), _GRID, mode="bicubic"
            ),
        }
        for name in self.blocks.state_dict():
            number, part = name.split(".", 1)
            for ours, theirs in _PARTS.items():
                part = part.replace(ours, theirs)
            sources = [part]
            if "qkv" in part:
                sources = [
                    part.replace("attn.qkv", f"attention.attention.{role}")
                    for role in ("query", "key", "value")
                ]
            weights[f"blocks.{name}"] = torch.cat(
                [stored[f"encoder.layer.{number}.{source}"] for source in sources]
            )
        self.load_state_dict(weights)


class PatchHead(nn.Module):
    """Patch features (B, rows, columns, 2 * WIDTH) -> candidates, as `heatmaps.decode` gives."""

    stride = PATCH // 2

    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.Dropout2d(0.15), conv_block(2 * WIDTH, 96))
        self.blocks = nn.ModuleList(
            nn.Sequential(conv_block(96, 96, 5, groups=96), conv_block(96, 96)) for _ in range(3)
        )
        self.enlarge = nn.Sequential(
            conv_block(96, 128, 3), nn.PixelShuffle(2), conv_block(32, 32, 3), map_layer(32)
        )

    def maps(self, features: Tensor) -> Tensor:
        """-> (B, heatmaps.CHANNELS, 2 * rows, 2 * columns)."""
        hidden = self.narrow(features.permute(0, 3, 1, 2).float())
        for block in self.blocks:
            hidden = hidden + block(hidden)
        maps: Tensor = self.enlarge(hidden)
        return maps

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Hands (B, K, 6) and objects (B, K, 5), in the image's pixels."""
        return heatmaps.decode(self.maps(features), self.stride)


class AccurateNetwork(nn.Module):
    """BGR bytes (B, H, W, 3) -> candidate hands and objects, as `heatmaps.decode` gives them."""

    name = "accurate"
    backbone_name = BACKBONE
    stride = PatchHead.stride
    multiple = PATCH  # of H and W

    def __init__(self, pretrained: bool = False, bfloat16: bool = False) -> None:
        super().__init__()
        self.backbone = Dinov2((6, 8), pretrained)
        # The first four blocks stay as they are, which saves a third of a training step.
        self.backbone.requires_grad_(False).blocks[4:].requires_grad_(True)
        self.head = PatchHead()
        self._bfloat16 = bfloat16

    def maps(self, image: Tensor) -> Tensor:
        """(B, H, W, 3) -> (B, heatmaps.CHANNELS, H / 7, W / 7)."""
        return self.head.maps(self.features(image))

    def features(self, image: Tensor) -> Tensor:
        """(B, H, W, 3) -> (B, H / 14, W / 14, 2 * WIDTH)."""
        with torch.autocast("cpu", torch.bfloat16) if self._bfloat16 else nullcontext():
            features: Tensor = self.backbone(image)
        return features

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Hands (B, K, 6) and objects (B, K, 5), in the image's pixels."""
        return heatmaps.decode(self.maps(image), self.stride)
