"""Muon (Jordan et al., 2024) for weight matrices, and AdamW for the rest.

torch's own Muon takes no convolutions and computes in bfloat16, which most CPUs lack.
"""

import math
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from emag_ros.learning.training.recipes import Schedule


class Muon(torch.optim.Optimizer):
    """Momentum whose step is made orthogonal, and scaled to take AdamW's learning rates."""

    def __init__(self, groups: Iterable[dict[str, Any]], lr: float, weight_decay: float) -> None:
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})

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
    network: nn.Module, schedule: Schedule, slowed: Mapping[str, float]
) -> list[torch.optim.Optimizer]:
    """Divide the trainable parameters between an optimiser for matrices and one for the rest.

    `slowed` is as a `Task`'s. A parameter in two of its submodules takes the inner one's rate.
    """
    rate = schedule.learning_rate
    fraction_of = {
        parameter: slowed[name]
        for name in sorted(slowed, key=len)
        for parameter in network.get_submodule(name).parameters()
    }
    matrices: list[Tensor] = []
    rest: dict[float, list[Tensor]] = {1.0: []}  # by their fraction of the rate
    for parameter in filter(lambda p: p.requires_grad, network.parameters()):
        # Depthwise kernels and thin output layers are too narrow to gain from being orthogonal.
        if parameter not in fraction_of and parameter.ndim > 1 and min(parameter.shape[:2]) >= 16:
            matrices.append(parameter)
        else:
            rest.setdefault(fraction_of.get(parameter, 1.0), []).append(parameter)
    adamw = partial(torch.optim.AdamW, fused=True)
    for_matrices = Muon if schedule.optimiser == "muon" else adamw
    groups = [{"params": group, "lr": fraction * rate} for fraction, group in rest.items()]
    return [
        for_matrices([{"params": matrices}], lr=rate, weight_decay=schedule.weight_decay),
        adamw(groups, weight_decay=0),
    ]
