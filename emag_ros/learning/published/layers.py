"""The Transformers of EMAG and OCT. Shapes: B windows, M tokens of memory, C the width.

torch's own can neither skip the tokens that nothing reads nor keep a decoder's earlier steps. At
EMAG's size they take 1.5 times as long on a CPU, both to train and to forecast.
"""

import numpy as np
import torch
from timm.layers import DropPath
from timm.models.vision_transformer import init_weights_vit_timm
from torch import Tensor, nn

from emag_ros.learning.forecast.network import Attention

_HEADS, _MLP_RATIO = 8, 4
_STOCHASTIC_DEPTH = 0.1  # the last block's; it rises from 0 at the first


class Block(Attention):
    """Block `level` of `depth`: attention, and then an MLP unless `with_mlp` is false."""

    def __init__(self, width: int, level: int, depth: int, with_mlp: bool = True) -> None:
        super().__init__(width, _HEADS)
        self.drop = DropPath(_STOCHASTIC_DEPTH * level / max(depth - 1, 1))
        hidden = _MLP_RATIO * width
        self.mlp = None
        if with_mlp:
            self.mlp = nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width)
            )

    def forward(self, queries: Tensor, memory: Tensor, present: Tensor | None = None) -> Tensor:
        """Update the queries (B, Q, C) from the memory (B, M, C) where it is `present` (B, M)."""
        queries = queries + self.drop(self.attend(queries, memory, present))
        return queries if self.mlp is None else queries + self.drop(self.mlp(queries))


class Encoder(nn.ModuleList):
    """Blocks of self-attention."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__(Block(width, level, depth) for level in range(depth))

    def forward(self, tokens: Tensor, present: Tensor | None, wanted: int) -> Tensor:
        """Return the first `wanted` tokens. The last block spares the work on the others."""
        *earlier, last = self
        for block in earlier:
            tokens = block(tokens, tokens, present)
        return last(tokens[:, :wanted], tokens, present)


class StepDecoder(nn.Module):
    """A causal Transformer decoder that is given one step at a time."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.to_earlier = nn.ModuleList(
            Block(width, n, depth, with_mlp=False) for n in range(depth)
        )
        self.to_memory = nn.ModuleList(Block(width, n, depth) for n in range(depth))
        self.norm = nn.LayerNorm(width)

    def forward(
        self, token: Tensor, earlier: list[list[Tensor]], memory: Tensor, present: Tensor | None
    ) -> Tensor:
        """Return the output (B, 1, C) for one more token. `earlier` starts empty, and grows."""
        token = token + sinusoids(len(earlier) + 1, token)[-1]
        earlier.append([])
        for level, blocks in enumerate(zip(self.to_earlier, self.to_memory, strict=True)):
            earlier[-1].append(token)
            token = blocks[0](token, torch.cat([step[level] for step in earlier], 1))
            token = blocks[1](token, memory, present)
        return self.norm(token)


def sinusoids(count: int, like: Tensor) -> Tensor:
    """Return the usual encoding (count, C) of the positions 0 to count - 1."""
    width = like.shape[-1]
    angles = np.arange(count)[:, None] * 10_000 ** (-np.arange(0, width, 2) / width)
    table = np.stack([np.sin(angles), np.cos(angles)], -1).reshape(count, width)
    return torch.tensor(table, dtype=torch.float32, device=like.device)  # a constant when exported


def initialise(network: nn.Module) -> None:
    """Draw the linear layers' weights from a truncated normal of 0.02, as the authors do."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            init_weights_vit_timm(layer)
