"""EMAG (Hatano, Hachiuma and Saito, 2024): what its presets, `compact` and `paper`, have in common.

Tokens of several modalities meet in a Transformer encoder. Two decoders read them, each under its
own head: one forecasts the hands, and the other the head's motion. A preset chooses the parts'
sizes, what a token holds, and what the heads' numbers mean.
"""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from emag_ros.learning.forecast.layers import Block, Embedding, Encoder


class EmagNetwork(nn.Module):
    """`head` makes a head of so many outputs; `outputs` are the hand head's and the ego head's."""

    def __init__(
        self,
        embeddings: Mapping[str, Embedding],
        width: int,
        depth: int,
        block: Callable[[], Block],
        decoder: Callable[[], nn.Module],
        head: Callable[[int], nn.Module],
        outputs: tuple[int, int],
    ) -> None:
        super().__init__()
        self.embed = nn.ModuleDict(embeddings)
        self.encoder = Encoder(block() for _ in range(depth))
        self.hand_decoder = decoder()
        self.hand_head = head(outputs[0])
        self.ego_query = nn.Parameter(torch.randn(width) * 0.02)
        self.ego_decoder = decoder()
        self.ego_head = head(outputs[1])

    def tokens(self, values: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Each modality's values (..., tokens, n) as its tokens (..., tokens, C)."""
        return {name: self.embed[name](given) for name, given in values.items()}
