"""The Transformer's parts. Shapes: B windows, Q queries, M tokens of memory, C the width."""

import torch
from torch import Tensor, nn

_HIDDEN = -1e4  # finite, so that a query with nothing to attend to gives no NaN


class Attention(nn.Module):
    """Pre-norm attention, with its residual."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self._heads = heads
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.key_value = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width))
        self.merge = nn.Linear(width, width)

    def forward(self, queries: Tensor, memory: Tensor, present: Tensor | None = None) -> Tensor:
        """(B, Q, C), from the memory (B, M, C) where `present` (B, M) is true."""
        query = self._by_head(self.query(queries))
        key, value = self._by_head(self.key_value(memory)).chunk(2, -1)
        # For so few tokens, this is faster on a CPU than torch's fused attention.
        scores = query @ key.transpose(2, 3) * query.shape[-1] ** -0.5
        if present is not None:
            scores = scores.where(present[:, None, None], _HIDDEN)
        return queries + self.merge((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))

    def _by_head(self, tokens: Tensor) -> Tensor:
        return tokens.unflatten(-1, (self._heads, -1)).transpose(1, 2)


class Block(Attention):
    """Attention, then an MLP."""

    def __init__(self, width: int, heads: int = 8, mlp_ratio: int = 4) -> None:
        super().__init__(width, heads)
        hidden = mlp_ratio * width
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width)
        )

    def forward(self, queries: Tensor, memory: Tensor, present: Tensor | None = None) -> Tensor:
        """(B, Q, C)."""
        queries = super().forward(queries, memory, present)
        return queries + self.mlp(queries)


class Encoder(nn.ModuleList):
    """Blocks of self-attention."""

    def forward(
        self, tokens: Tensor, present: Tensor | None = None, wanted: int | None = None
    ) -> Tensor:
        """The first `wanted` tokens, or all. The last block spares the work on the others."""
        *earlier, last = self
        for block in earlier:
            tokens = block(tokens, tokens, present)
        return last(tokens if wanted is None else tokens[:, :wanted], tokens, present)


class StepDecoder(nn.Module):
    """A causal Transformer decoder that is given one step at a time."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.to_earlier = nn.ModuleList(Attention(width, heads=8) for _ in range(depth))
        self.to_memory = nn.ModuleList(Block(width) for _ in range(depth))
        self.norm = nn.LayerNorm(width)

    def forward(
        self, token: Tensor, earlier: list[list[Tensor]], memory: Tensor, present: Tensor | None
    ) -> Tensor:
        """The output (B, 1, C) for one more token. `earlier` starts empty, and is added to."""
        token = token + sinusoids(len(earlier) + 1, token)[-1]
        earlier.append([])
        for level, blocks in enumerate(zip(self.to_earlier, self.to_memory, strict=True)):
            earlier[-1].append(token)
            token = blocks[0](token, torch.cat([step[level] for step in earlier], 1))
            token = blocks[1](token, memory, present)
        return self.norm(token)


def sinusoids(count: int, like: Tensor) -> Tensor:
    """(count, C): the usual encoding of the positions 0 to count - 1."""
    width = like.shape[-1]
    rates = 10_000 ** (-torch.arange(0, width, 2, device=like.device) / width)
    angles = torch.arange(count, device=like.device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


class Embedding(nn.Module):
    """A modality's values (B, tokens, n) -> its tokens (B, tokens, C), each with its identity."""

    def __init__(self, project: nn.Module, width: int, tokens: int) -> None:
        super().__init__()
        self.project = project
        self.identity = nn.Parameter(torch.randn(tokens, width) * 0.1)

    def forward(self, values: Tensor) -> Tensor:
        """(B, tokens, C), or with more leading axes."""
        return self.project(values) + self.identity
