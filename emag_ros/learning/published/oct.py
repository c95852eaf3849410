"""The Object-Centric Transformer (Liu et al., CVPR 2022), without its contact points."""

import torch
from torch import Tensor, nn

from emag_ros.learning.forecast.network import Embedding
from emag_ros.learning.published.layers import Encoder, StepDecoder, initialise, sinusoids
from emag_ros.learning.published.resnet import ResNet
from emag_ros.learning.published.task import Architecture, Estimate, F, Future, T, Window

_TOKENS = 5  # a step: left hand, right hand, two objects, and the whole picture
_BOX_FEATURES = 64
_PIXELS_A_NAT = 4.0  # makes the loss the evidence bound of errors that are about 8 px


class ObjectCentricTransformer(Architecture):
    """Each hand is decoded step by step, through a conditional VAE."""

    def __init__(
        self,
        width: int,
        depth: int,
        decoder_depth: int,
        backbone: str,
        side: int,
        pretrained: bool = False,
    ) -> None:
        super().__init__()
        self.cnn = ResNet(backbone, side, pretrained)
        self.encoding_length = _TOKENS * self.cnn.channels
        self.embed_crop = nn.Sequential(nn.Dropout(0.1), nn.Linear(self.cnn.channels, width))
        self.embed_box = _mlp(4, _BOX_FEATURES, _BOX_FEATURES)
        self.fuse = Embedding(nn.Linear(width + _BOX_FEATURES, width), width, _TOKENS)
        self.encoder = Encoder(width, depth)
        self.embed_hand = Embedding(nn.Linear(2, width), width, tokens=2)
        self.decoder = StepDecoder(width, decoder_depth)
        self._latent = width // 2
        self.posterior = _mlp(width + 2, width, 2 * self._latent)
        self.head = _mlp(width + self._latent, width, 2)
        initialise(self)

    def encode(self, pictures: Tensor, flows: Tensor, boxes: Tensor) -> Tensor:
        """Average the CNN's features over each box and over the picture."""
        features = self.cnn(pictures)
        boxes = torch.cat([boxes, boxes.new_tensor([0, 0, 1, 1]).expand_as(boxes[:, :1])], 1)
        edges = torch.linspace(0, 1, features.shape[-1] + 1, device=boxes.device)
        low, high = boxes[..., :2, None], boxes[..., 2:, None]
        across, down = (high.minimum(edges[1:]) - low.maximum(edges[:-1])).relu().unbind(2)
        fractions = (down[..., None] * across[..., None, :]).flatten(2)  # of each cell in each box
        fractions = fractions / fractions.sum(2, keepdim=True).clamp(min=1e-6)
        return (fractions @ features.flatten(2).transpose(1, 2)).flatten(1)

    def forward(self, window: Window, future: Future | None = None) -> Estimate:
        """In training it is fed the true positions. A forecast takes the prior's mean."""
        memory, present = (part.repeat_interleave(2, 0) for part in self._newest_tokens(window))
        last, positions, divergences = window.last_seen, [], []
        earlier: list[list[Tensor]] = []
        for horizon in range(F):
            token = self.embed_hand(last).flatten(0, 1)[:, None]
            context = self.decoder(token, earlier, memory, present)[:, 0].unflatten(0, (-1, 2))
            latent = torch.zeros_like(context[..., : self._latent])
            if future is not None:
                truth, seen = future.hands[:, horizon], future.seen[:, horizon, :, None]
                mean, log_variance = self.posterior(torch.cat([context, truth], -1)).chunk(2, -1)
                latent = seen * (mean + torch.randn_like(mean) * (log_variance / 2).exp())
                divergences.append(seen * (mean.square() + log_variance.exp() - log_variance - 1))
            last = self.head(torch.cat([context, latent], -1))
            positions.append(last)
            if future is not None:
                last = truth.where(seen, last)
        if future is None:
            return Estimate(torch.stack(positions, 1))
        nats = torch.stack(divergences).sum(-1).mean() / 2
        return Estimate(torch.stack(positions, 1), losses=(("divergence", _PIXELS_A_NAT * nats),))

    def _newest_tokens(self, window: Window) -> tuple[Tensor, Tensor]:
        """Return the newest step's encoded tokens (B, 5, C), and which are there (B, 5)."""
        crops = self.embed_crop(window.encodings.unflatten(-1, (_TOKENS, -1)))
        boxes = torch.cat([window.boxes, torch.zeros_like(window.boxes[:, :, :1])], 2)
        tokens = self.fuse(torch.cat([crops, self.embed_box(boxes)], -1))
        tokens = tokens + sinusoids(T, tokens).flip(0)[:, None]
        present = torch.cat([window.present, window.recorded], 2)
        return self.encoder(tokens.flatten(1, 2), present.flatten(1), _TOKENS), present[:, 0]


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ELU(), nn.Linear(hidden, outputs))
