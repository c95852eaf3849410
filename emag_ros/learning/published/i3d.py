"""I3D (Carreira and Zisserman, 2017) with regression: Ego4D's baseline, on the pictures alone."""

import torch
from torch import Tensor, nn

from emag_ros.learning.published.resnet import ResNet
from emag_ros.learning.published.task import Architecture, Estimate, F, Future, T, Window


class I3d(Architecture):
    """An ImageNet ResNet whose stages are 3D from `inflate_from` (1 to 4) on."""

    def __init__(
        self, backbone: str, side: int, inflate_from: int, pretrained: bool = False
    ) -> None:
        super().__init__()
        self.cnn = ResNet(backbone, side, pretrained)
        self.inflated = nn.Sequential(*map(_inflated, self.cnn.stages[inflate_from - 1 :]))
        del self.cnn.stages[inflate_from - 1 :]
        with torch.no_grad():
            frame = self.eval().cnn(torch.zeros(1, 3, side, side))
            grid = self.inflated(frame[:, :, None].expand(-1, -1, T, -1, -1))
        self._frame_shape, self.encoding_length = frame.shape[1:], frame.numel()
        self._cells = grid[0, 0].numel()
        self.head = nn.Sequential(nn.Dropout(0.5), nn.Linear(grid.numel(), F * 4))
        self.train()

    def encode(self, pictures: Tensor, flows: Tensor, boxes: Tensor) -> Tensor:
        """Return the feature maps of the stages that see one frame at a time."""
        return self.cnn(pictures).flatten(1)

    def forward(self, window: Window, future: Future | None = None) -> Estimate:
        """Each cell of the last grid has its own weights: pooling would lose where a hand is."""
        clip = window.encodings.unflatten(-1, self._frame_shape).transpose(1, 2)
        positions = self.head(self.inflated(clip).flatten(1) / self._cells**0.5)
        return Estimate(positions.unflatten(-1, (F, 2, 2)))


def _inflated(stage: nn.Module) -> nn.Module:
    """Every second block's first kernel spans three frames. A stride halves time as well."""
    for number, block in enumerate(stage.children()):
        for name, layer in list(block.named_modules()):
            if isinstance(layer, nn.Conv2d):
                frames = 3 if name == "conv1" and number % 2 == 0 else 1
                block.set_submodule(name, _inflated_convolution(layer, frames))
            elif isinstance(layer, nn.BatchNorm2d):
                norm = nn.BatchNorm3d(layer.num_features)
                norm.load_state_dict(layer.state_dict())
                block.set_submodule(name, norm)
    return stage


def _inflated_convolution(flat: nn.Conv2d, frames: int) -> nn.Conv3d:
    """It answers a still clip as `flat` answers the picture."""
    side, stride = flat.kernel_size[0], flat.stride[0]
    kernel, padding = (frames, side, side), (frames // 2, side // 2, side // 2)
    layer = nn.Conv3d(flat.in_channels, flat.out_channels, kernel, stride, padding)
    layer.weight = nn.Parameter(
        flat.weight.detach()[:, :, None].repeat(1, 1, frames, 1, 1) / frames
    )
    layer.bias = nn.Parameter(torch.zeros(flat.out_channels))  # torch exports one wrongly without
    return layer
