"""Seq2Seq (Sutskever et al., 2014): an LSTM encoder and decoder on the hands' positions alone."""

import torch
from torch import Tensor, nn

from emag_ros.learning.published.task import Architecture, Estimate, F, Future, Window


class Seq2Seq(Architecture):
    """`teacher_forcing` is how often, in training, the decoder is fed the true last position."""

    def __init__(
        self, width: int, hidden: int, teacher_forcing: float, pretrained: bool = False
    ) -> None:
        super().__init__()
        self.embed_past = nn.Sequential(nn.Linear(6, width), nn.ReLU())
        self.encoder = nn.LSTMCell(width, hidden)
        self.embed_last = nn.Sequential(nn.Linear(4, width), nn.ReLU())
        self.decoder = nn.LSTMCell(width, hidden)
        self.head = nn.Linear(hidden, 4)
        self._teacher_forcing = teacher_forcing

    def forward(self, window: Window, future: Future | None = None) -> Estimate:
        """Both hands go through one sequence, with a flag each for being there."""
        past = torch.cat([window.hands.flatten(2), window.present[..., :2].float()], -1)
        state = None
        for step in reversed(self.embed_past(past).unbind(1)):
            state = self.encoder(step, state)

        last = window.last_seen
        positions: list[Tensor] = []
        for horizon in range(F):
            state = self.decoder(self.embed_last(last.flatten(1)), state)
            last = self.head(state[0]).unflatten(-1, (2, 2))
            positions.append(last)
            if future is not None:
                forced = torch.rand_like(last[:, :1, 0]) < self._teacher_forcing
                last = future.hands[:, horizon].where(
                    (forced & future.seen[:, horizon])[..., None], last
                )
        return Estimate(torch.stack(positions, 1))
