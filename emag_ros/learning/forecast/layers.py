"""The Transformer's parts."""

import torch
from torch import Tensor, nn

_HEADS = 4


class Block(nn.Module):
    """Pre-norm attention from queries (B, Q, C) to a memory (B, M, C), then an MLP."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.key_value = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width))
        self.merge = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, queries: Tensor, memory: Tensor) -> Tensor:
        """(B, Q, C)."""
        query = self.query(queries).unflatten(-1, (_HEADS, -1)).transpose(1, 2)
        key, value = self.key_value(memory).unflatten(-1, (_HEADS, -1)).transpose(1, 2).chunk(2, -1)
        # For a dozen tokens, this is faster on a CPU than torch's fused attention.
        weights = (query @ key.transpose(2, 3) * query.shape[-1] ** -0.5).softmax(-1)
        queries = queries + self.merge((weights @ value).transpose(1, 2).flatten(2))
        result: Tensor = queries + self.mlp(queries)
        return result


class Embedding(nn.Module):
    """A modality's values (B, tokens, n) -> its tokens (B, tokens, C), each with its identity."""

    def __init__(self, inputs: int, width: int, tokens: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width))
        self.identity = nn.Parameter(torch.randn(tokens, width) * 0.1)

    def forward(self, values: Tensor) -> Tensor:
        """(B, tokens, C)."""
        tokens: Tensor = self.project(values) + self.identity
        return tokens
