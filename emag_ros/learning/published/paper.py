"""EMAG's `paper` preset: the network and the losses as published."""

from collections.abc import Collection

import torch
from torch import Tensor, nn

from emag_ros.learning.forecast.network import Embedding
from emag_ros.learning.published.layers import Encoder, StepDecoder, initialise, sinusoids
from emag_ros.learning.published.resnet import ResNet
from emag_ros.learning.published.task import Architecture, Estimate, F, Future, T, Window

_CNN_FEATURES = 512
_MODALITY_OF_TOKEN = ("ego_motion", "hands", "hands", "objects", "objects", "appearance", "flow")
_HEAD_HIDDEN, _HEAD_DROPOUT = 256, 0.5


class PaperEmag(Architecture):
    """It has seven tokens a step, masking those of `without`, and two autoregressive decoders."""

    encoding_length = 2 * _CNN_FEATURES

    def __init__(
        self,
        width: int,
        depth: int,
        side: int,
        ego_weight: float,
        without: Collection[str] = (),
        pretrained: bool = False,
    ) -> None:
        def from_cnn() -> nn.Module:
            return nn.Identity() if width == _CNN_FEATURES else nn.Linear(_CNN_FEATURES, width)

        def head(outputs: int) -> nn.Module:
            return nn.Sequential(
                nn.Linear(width, _HEAD_HIDDEN),
                nn.ReLU(),
                nn.Dropout(_HEAD_DROPOUT),
                nn.Linear(_HEAD_HIDDEN, outputs),
            )

        embeddings = {
            "ego_motion": Embedding(nn.Linear(9, width), width, tokens=1),
            "boxes": Embedding(nn.Linear(4, width), width, tokens=4),
            "rgb": Embedding(from_cnn(), width, tokens=1),
            "flow": Embedding(from_cnn(), width, tokens=1),
        }
        super().__init__()
        self.embed = nn.ModuleDict(embeddings)
        self.encoder = Encoder(width, depth)
        self.hand_decoder, self.hand_head = StepDecoder(width, depth), head(4)
        self.ego_decoder, self.ego_head = StepDecoder(width, depth), head(9)
        self.ego_query = nn.Parameter(torch.randn(width) * 0.02)
        self.hand_query = nn.Parameter(torch.randn(width) * 0.02)
        initialise(self)
        self.rgb_cnn = ResNet("resnet18", side, pretrained)
        self.flow_cnn = ResNet("resnet18", side, pretrained)
        self._ego_weight, self._without = ego_weight, without

    def encode(self, pictures: Tensor, flows: Tensor, boxes: Tensor) -> Tensor:
        """Average each CNN's features over the picture."""
        return torch.cat([self.rgb_cnn(pictures), self.flow_cnn(flows)], 1).mean((2, 3))

    def forward(self, window: Window, future: Future | None = None) -> Estimate:
        """Forecast the hands and the homographies, with the ego-motion loss in training."""
        rgb, flow = window.encodings[:, :, None].chunk(2, -1)
        motion = window.homographies[:, :, None] * ("ego_motion" not in self._without)
        values = {"ego_motion": motion, "boxes": window.boxes, "rgb": rgb, "flow": flow}
        tokens = torch.cat([self.embed[name](values[name]) for name in values], 2)  # (B, T, 7, C)
        tokens = tokens + sinusoids(T, tokens).flip(0)[:, None]
        kept = window.present.new_tensor([name not in self._without for name in _MODALITY_OF_TOKEN])
        masks = window.motion_known, window.present, window.recorded, window.recorded
        present = (torch.cat(masks, 2) & kept).flatten(1)

        # The decoders read only the newest step's first tokens: the homography and the two hands.
        ego, hands = self.encoder(tokens.flatten(1, 2), present, wanted=3).split([1, 2], 1)
        hands = _unrolled(self.hand_decoder, self.hand_query, hands, present[:, 1:3])
        positions = self.hand_head(hands).unflatten(-1, (2, 2))
        homographies = self.ego_head(_unrolled(self.ego_decoder, self.ego_query, ego, None))
        if future is None:
            return Estimate(positions, homographies)
        error = (homographies.float() - future.homographies) * future.motion_known[..., None]
        loss = self._ego_weight * error.square().mean()
        return Estimate(positions, homographies, (("ego_motion", loss),))


def _unrolled(decoder: nn.Module, query: Tensor, memory: Tensor, present: Tensor | None) -> Tensor:
    """Decode (B, F, C), starting from the learned query and feeding back each output."""
    outputs = [query.expand_as(memory[:, :1])]
    earlier: list[list[Tensor]] = []
    for _ in range(F):
        outputs.append(decoder(outputs[-1], earlier, memory, present))
    return torch.cat(outputs[1:], 1)
