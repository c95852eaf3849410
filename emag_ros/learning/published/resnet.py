"""The ImageNet ResNets under the published forecasters."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class ResNet(nn.Module):
    """The stem and the four stages. `pretrained` downloads their weights from huggingface.co."""

    def __init__(self, name: str, side: int, pretrained: bool) -> None:
        import timm  # takes seconds, and the forecasters without a CNN need none of it

        super().__init__()
        whole = timm.create_model(f"{name}.a1_in1k", pretrained=pretrained)
        parts = dict(whole.named_children())
        self.stem = nn.Sequential(*(parts[name] for name in ("conv1", "bn1", "act1", "maxpool")))
        self.stages = nn.Sequential(*(parts[f"layer{number}"] for number in (1, 2, 3, 4)))
        self.channels: int = whole.num_features
        self.side = side

    def forward(self, pictures: Tensor) -> Tensor:
        """Turn standardised (N, 3, H, W) into features (N, channels, side / 32, side / 32)."""
        if pictures.shape[-1] != self.side:
            pictures = functional.interpolate(pictures, (self.side, self.side), mode="bilinear")
        if not torch.compiler.is_exporting():
            pictures = pictures.contiguous(memory_format=torch.channels_last)
        return self.stages(self.stem(pictures))
