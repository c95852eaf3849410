"""Muon (Jordan et al., 2024) for weight matrices, and AdamW for the rest.

torch's own Muon takes no convolutions and computes in bfloat16, which most CPUs lack.
"""

import math
from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor, nn


class Muon(torch.optim.Optimizer):
    """Momentum whose step is made orthogonal, and scaled to take AdamW's learning rates."""

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        """Update every matrix that has a gradient."""
        for group in self.param_groups:
            for matrix in group["params"]:
                if matrix.grad is None:
                    continue
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 0.08)
                direction = _orthogonalised(matrix.grad.lerp(momentum, 0.92).flatten(1))
                size = 0.2 * math.sqrt(max(direction.shape)) * group["lr"]
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(direction.reshape(matrix.shape), alpha=size)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Push the singular values toward 1 by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix


def make_optimisers(
    network: nn.Module, name: str, learning_rate: float, weight_decay: float
) -> list[torch.optim.Optimizer]:
    """The optimisers that share the network's trainable parameters; `name` is muon or adamw."""
    trainable = [parameter for parameter in network.parameters() if parameter.requires_grad]
    # Depthwise kernels and thin output layers are too narrow to gain from being orthogonal.
    matrices = [p for p in trainable if p.ndim > 1 and min(p.shape[:2]) >= 16]
    rest = [p for p in trainable if all(p is not matrix for matrix in matrices)]
    for_matrices = Muon if name == "muon" else partial(torch.optim.AdamW, fused=True)
    return [
        for_matrices(matrices, lr=learning_rate, weight_decay=weight_decay),
        torch.optim.AdamW(rest, lr=learning_rate, weight_decay=0, fused=True),
    ]
