"""EMAG's `compact` preset, which is shipped: the size that validation and one CPU core choose.

Where the paper has a token for each modality and frame, a token here holds its modality's whole
history, and all horizons are decoded at once.

Shapes: B windows, T lags, F horizons, C the width. Lengths are in view units.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from emag_ros.core.arrays import Array
from emag_ros.core.task import HORIZONS
from emag_ros.learning.forecast import mirror
from emag_ros.learning.forecast.emag import EmagNetwork
from emag_ros.learning.forecast.layers import Block, Embedding
from emag_ros.learning.forecast.modalities import LAGS, NEAR, read_modalities
from emag_ros.learning.forecast.model_file import Calibrated, example_windows

_T, _F = len(LAGS), len(HORIZONS)
_HAND_MOVEMENTS = 4 * (_T - 1)
_EASY_TO_MEMORISE = ("appearance", "objects")  # they name the clip, so training mostly hides them
_THEIR_DROPOUT = 0.7


class Outputs(NamedTuple):
    """Before calibration."""

    offsets: Tensor  # (B, 2, F, 2) from each hand's position
    ellipses: Tensor  # (B, 2, F, 2, 3) own frame and anchored: log deviations in x and y, and tilt
    in_view: Tensor  # (B, 2, F) logits
    corners: Tensor  # (B, F, 4, 2) offsets of homographies.CORNERS


class CompactEmag(EmagNetwork, Calibrated):
    """A window's steps, appearance and extent -> the outputs that `prediction.predict` reads."""

    row_order: Tensor
    row_signs: Tensor

    def __init__(
        self, width: int, depth: int, without: Sequence[str] = (), dropout: float = 0.0
    ) -> None:
        def block() -> Block:
            return Block(width, heads=4, mlp_ratio=2)

        steps, appearance, extent = map(torch.tensor, self.example_inputs(1).values())
        embeddings = {
            name: Embedding(_projection(values.shape[2], width), width, values.shape[1])
            for name, values in read_modalities(steps, appearance, extent, without).values.items()
        }
        super().__init__(
            embeddings,
            width,
            depth,
            block=block,
            decoder=block,
            head=lambda outputs: _head(width, outputs),
            outputs=(_F * (_HAND_MOVEMENTS + 2 + 6 + 1), _F * (_T - 1 + 8)),
        )
        self._without, self._dropout = set(without), dropout
        self.register_buffer("row_order", torch.tensor(mirror.ROW_ORDER), persistent=False)
        self.register_buffer("row_signs", torch.tensor(mirror.ROW_SIGNS), persistent=False)

    @classmethod
    def described(cls, description: Mapping[str, Any], dropout: float = 0.0) -> "CompactEmag":
        """The network that a model file or a checkpoint describes."""
        return cls(description["width"], description["depth"], description["without"], dropout)

    def forward(self, steps: Tensor, appearance: Tensor, extent: Tensor) -> tuple[Tensor, ...]:
        """The mean of the forecast and its mirror image's, so that neither hand is favoured."""
        both = self.raw(
            torch.cat([steps, steps[..., self.row_order] * self.row_signs]),
            torch.cat([appearance, appearance[:, mirror.PATCH_ORDER].flip(-1)]),
            torch.cat([extent, extent]),
        )
        offsets, ellipses, in_view, corners = (part.unflatten(0, (2, -1)) for part in both)
        flip_x, flip_tilt = steps.new_tensor([-1, 1]), steps.new_tensor([1, 1, -1])
        ellipses = (ellipses[0] + ellipses[1].flip(1) * flip_tilt) / 2
        return (
            (offsets[0] + offsets[1].flip(1) * flip_x) / 2,
            *self.calibrated(covariances(ellipses), (in_view[0] + in_view[1].flip(1)) / 2),
            (corners[0] + corners[1][:, :, mirror.CORNER_ORDER] * flip_x) / 2,
        )

    def raw(
        self, steps: Tensor, appearance: Tensor, extent: Tensor, backwards: Tensor | None = None
    ) -> Outputs:
        """`backwards` (B,) marks training examples whose time runs the other way."""
        modalities = read_modalities(steps, appearance, extent, self._without)
        tokens = self.tokens(modalities.values)
        for name in list(tokens)[1:] if self.training else ():
            share = _THEIR_DROPOUT if name in _EASY_TO_MEMORISE else self._dropout
            tokens[name] = tokens[name] * (torch.rand_like(tokens[name][..., :1]) > share)
        # A hand's token starts out knowing its own flow, which attention would be slow to learn.
        tokens["hands"] = tokens["hands"] + tokens.get("hand_flow", 0)
        memory = torch.cat(list(tokens.values()), 1)
        if backwards is not None:  # a fixed mark: a learned one would be missing from the export
            memory[..., 0] += 2 * backwards[:, None]
        memory = self.encoder(memory)

        hands = self.hand_head(self.hand_decoder(memory[:, :2], memory)).unflatten(-1, (_F, -1))
        gains, offsets, ellipses, in_view = hands.split([_HAND_MOVEMENTS, 2, 6, 1], -1)
        ego_query = (self.ego_query + tokens.get("ego_motion", 0)).expand_as(memory[:, :1])
        ego = self.ego_head(self.ego_decoder(ego_query, memory)).reshape(-1, _F, _T - 1 + 8)
        ego_gains, corners = ego.split([_T - 1, 8], -1)
        # The decoders choose how much of each past movement to continue or undo. That holds at any
        # scale and in any direction, so it carries over to other cameras and faster hands.
        return Outputs(
            0.03 * gains @ modalities.hand_movements + NEAR * offsets,
            ellipses.unflatten(-1, (2, 3)),
            in_view[..., 0] + 2.5,
            (0.3 * ego_gains @ modalities.ego_movements + NEAR * corners).unflatten(-1, (4, 2)),
        )

    @staticmethod
    def example_inputs(count: int) -> dict[str, Array]:
        """Random inputs for `count` windows."""
        return example_windows(count, _T)


def covariances(ellipses: Tensor) -> Tensor:
    """(..., 3) -> xx, xy, yy, which is positive definite whatever the network says."""
    deviations = NEAR * (4 * (ellipses[..., :2] / 4).tanh()).exp()
    across, down = deviations.unbind(-1)
    return torch.stack([across**2, 0.95 * ellipses[..., 2].tanh() * across * down, down**2], -1)


def _projection(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width))


def _head(width: int, outputs: int) -> nn.Sequential:
    """It starts at zero, which is "hold still"."""
    last = nn.Linear(width, outputs)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.LayerNorm(width), last)
