"""EMAG (Hatano et al., 2024), at the size that validation and one CPU core choose.

Tokens of several modalities meet in a Transformer encoder. A hand decoder and an ego-motion decoder
read them. Where the paper has a token for each modality and frame, a token here holds its
modality's whole history, and all horizons are decoded at once.

Shapes: B windows, T lags, F horizons, C the width. Lengths are in view units.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from emag_ros.arrays import Array
from emag_ros.forecasting import features as row
from emag_ros.forecasting.baselines import HORIZONS
from emag_ros.learning.forecast import mirror
from emag_ros.learning.forecast.layers import Block, Embedding

# Seconds before the newest frame: every frame at first, where velocity is, then the paper's steps.
LAGS = (
    0,
    0.033,
    0.067,
    0.133,
    0.2,
    0.267,
    0.333,
    0.417,
    0.5,
    0.625,
    0.75,
    0.875,
    1,
    1.25,
    1.5,
    1.75,
)
_FEW_LAGS = [2, 4, 8]  # at which the bulky flow grids are read
_T, _F = len(LAGS), len(HORIZONS)

_SLOW = 0.15  # view units a second; faster motion enters the network by its logarithm
_NEAR = 0.03  # view units; likewise for distances


class Outputs(NamedTuple):
    """Before calibration."""

    offsets: Tensor  # (B, 2, F, 2) from each hand's position
    ellipses: Tensor  # (B, 2, F, 2, 3) own frame and anchored: log deviations in x and y, and tilt
    in_view: Tensor  # (B, 2, F) logits
    corners: Tensor  # (B, F, 4, 2) offsets of homographies.CORNERS


class EmagNetwork(nn.Module):
    """A window's steps, appearance and extent -> the outputs that `prediction.predict` reads."""

    outputs = ("offsets", "covariances", "in_view", "corners")
    covariance_scale: Tensor
    intervals: Tensor
    row_order: Tensor
    row_signs: Tensor

    def __init__(
        self, width: int, depth: int, without: Sequence[str] = (), dropout: float = 0.0, x=()
    ) -> None:
        super().__init__()
        self.x = x
        self.without, self.dropout = set(without), dropout
        self.register_buffer("covariance_scale", torch.ones(_F, 2, 1))
        self.register_buffer("intervals", torch.tensor(np.diff(LAGS)).float()[:, None], False)
        self.register_buffer("row_order", torch.tensor(mirror.ROW_ORDER), False)
        self.register_buffer("row_signs", torch.tensor(mirror.ROW_SIGNS), False)

        self.embed = nn.ModuleDict(
            {
                name: Embedding(tokens.shape[-1], width, tokens.shape[1])
                for name, tokens in self._modalities(*map(torch.tensor, _blank(1)))[0].items()
            }
        )
        self.encoder = nn.ModuleList(Block(width) for _ in range(depth))
        self.hand_decoder = Block(width)
        self.ego_query = nn.Parameter(torch.randn(width) * 0.02)
        self.ego_decoder = Block(width)
        self._bases = 4 * (_T - 1)
        self.hand_head = _head(width, _F * (self._bases + 2 + 6 + 1))
        self.ego_head = _head(width, _F * (_T - 1 + 8))

    @classmethod
    def described(cls, description: Mapping[str, Any], dropout: float = 0.0) -> "EmagNetwork":
        """The network that a model file or a checkpoint describes."""
        return cls(
            description["width"],
            description["depth"],
            description["without"],
            dropout,
            description.get("x", ()),
        )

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
            covariances(ellipses) * self.covariance_scale,
            ((in_view[0] + in_view[1].flip(1)) / 2).sigmoid(),
            (corners[0] + corners[1][:, :, mirror.CORNER_ORDER] * flip_x) / 2,
        )

    def raw(self, steps: Tensor, appearance: Tensor, extent: Tensor) -> Outputs:
        """`steps` (B, T, ROW_LENGTH), `appearance` (B, 3, side, side) and `extent` (B, 2)."""
        modalities, hand_bases, ego_bases = self._modalities(steps, appearance, extent)
        tokens = {name: self.embed[name](values) for name, values in modalities.items()}
        for name in tokens.keys() - {"hands"} if self.training else ():
            share = 5 * self.dropout if name in ("appearance", "objects") else self.dropout
            tokens[name] = tokens[name] * (torch.rand_like(tokens[name][..., :1]) > share)
        # A hand's token starts out knowing its own flow, which attention would be slow to learn.
        tokens["hands"] = tokens["hands"] + tokens.get("hand_flow", 0)
        memory = torch.cat(list(tokens.values()), 1)
        for block in self.encoder:
            memory = block(memory, memory)

        hands = self.hand_head(self.hand_decoder(memory[:, :2], memory)).unflatten(-1, (_F, -1))
        gains, offsets, ellipses, in_view = hands.split([self._bases, 2, 6, 1], -1)
        ego_query = (self.ego_query + tokens.get("ego_motion", 0)).expand_as(memory[:, :1])
        ego = self.ego_head(self.ego_decoder(ego_query, memory)).reshape(-1, _F, _T - 1 + 8)
        ego_gains, corners = ego.split([_T - 1, 8], -1)
        # The decoders choose how much of each past movement to continue or undo. That holds at any
        # scale and in any direction, so it carries over to other cameras and faster hands.
        if "nogain" in self.x:
            gains = gains * 0
        return Outputs(
            0.1 * gains @ hand_bases + _NEAR * offsets,
            ellipses.unflatten(-1, (2, 3)),
            in_view[..., 0] + 2.5,
            (0.3 * ego_gains @ ego_bases + _NEAR * corners).unflatten(-1, (4, 2)),
        )

    def _modalities(
        self, steps: Tensor, appearance: Tensor, extent: Tensor
    ) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """Each modality's values (B, tokens, n), and the movements that the decoders combine."""
        boxes = steps[..., row.BOXES].unflatten(-1, (4, row.BOX_FIELDS)).transpose(1, 2)
        present = boxes[..., :1]  # (B, 4, T, 1); between 0 and 1 where a box came or went
        boxes = boxes / present.clamp(min=1e-3)
        centre, size = boxes[..., row.CENTRE], boxes[..., row.SIZE]
        here = centre[:, :2, :1]
        trail = (centre[:, :2, 1:] - here) * present[:, :2, 1:]
        log_size = (size + 0.02).log()
        modalities = {
            "hands": _joined(
                _motion(trail, _NEAR),
                4 * (log_size[:, :2, 1:] - log_size[:, :2, :1])[:, :, 1::2] * present[:, :2, 2::2],
                present[:, :2],
                boxes[:, :2, :9:2, row.SCORE :] * present.new_tensor([2, 8]),
                3 * here,
                log_size[:, :2, :1] + 1.8,
                _compressed(extent[:, None, None] / 2 - here.abs() - size[:, :2, :1] / 2, _NEAR)
                / 2,
                _compressed(here.flip(1) - here, 0.2) * present[:, :2, :1].flip(1),
            )
            * present[:, :2, 0]
        }

        flow = steps[..., row.HAND_FLOW].unflatten(-1, (2, row.HAND_MOTIONS, 2)).transpose(1, 2)
        own = flow[..., row.OWN, :] * ("flow" not in self.without)
        behind = flow[..., row.BACKGROUND, :] * ("ego_motion" not in self.without)
        own_moves, behind_moves = _moves(own), _moves(behind)
        ego_moves = _moves(steps[..., row.EGO]) * ("ego_motion" not in self.without)
        few_lags = steps.new_tensor(LAGS)[_FEW_LAGS, None, None]
        if "flow" not in self.without:
            grid = flow[:, :, _FEW_LAGS][..., row.HAND_GRID, :] - own[:, :, _FEW_LAGS, None]
            modalities["hand_flow"] = _joined(
                _motion(own_moves / self.intervals, _SLOW),
                _compressed((own_moves - behind_moves) / self.intervals, _SLOW),
                _compressed(grid / few_lags, _SLOW) / 2,
            )
            scene = steps[:, None, _FEW_LAGS[:2], row.SCENE_FLOW] / few_lags[:2, 0]
            modalities["scene_flow"] = _joined(_compressed(scene, _SLOW))
        if "ego_motion" not in self.without:
            corners = (ego_moves / self.intervals).unflatten(-1, (4, 2))[:, None]
            shift = corners.mean(3)
            modalities["ego_motion"] = _joined(
                _motion(shift, _SLOW),
                _compressed(corners - shift[:, :, :, None], _SLOW)[:, :, :6],
                steps[:, None, :, row.EGO_KNOWN],
            )
        if "objects" not in self.without:
            to_objects = centre[:, None, 2:, 0] - here
            modalities["objects"] = _joined(
                _compressed(to_objects, 0.1) * present[:, None, 2:, 0],
                (3 * size[:, None, 2:, 0]).expand_as(to_objects),
            )
        if "appearance" not in self.without:
            patches = appearance.flatten(2).float().sqrt()
            modalities["appearance"] = functional.layer_norm(patches, patches.shape[2:], eps=0.1)

        hand_bases = torch.cat([trail, 3 * own_moves, 3 * behind_moves, own_moves.flip(1)], 2)
        return modalities, hand_bases, ego_moves

    @staticmethod
    def example_inputs(count: int) -> dict[str, Array]:
        """Random inputs of the right shapes and about the right sizes."""
        rng = np.random.default_rng(count)
        steps, appearance, extent = _blank(count)
        steps[..., row.STATE] = rng.uniform(0.1, 0.4, steps[..., row.STATE].shape)
        steps[..., row.MOTIONS] = rng.normal(0, 0.01, steps[..., row.MOTIONS].shape)
        appearance[:] = rng.integers(0, 256, appearance.shape)
        return {"steps": steps, "appearance": appearance, "extent": extent}


def covariances(ellipses: Tensor) -> Tensor:
    """(..., 3) -> xx, xy, yy, which is positive definite whatever the network says."""
    deviations = _NEAR * (4 * (ellipses[..., :2] / 4).tanh()).exp()
    across, down = deviations.unbind(-1)
    return torch.stack([across**2, 0.95 * ellipses[..., 2].tanh() * across * down, down**2], -1)


def _blank(count: int) -> tuple[Array, Array, Array]:
    return (
        np.zeros((count, _T, row.ROW_LENGTH), np.float32),
        np.zeros((count, 3, row.PATCH_SIDE, row.PATCH_SIDE), np.uint8),
        np.ones((count, 2), np.float32),
    )


def _head(width: int, outputs: int) -> nn.Sequential:
    """It starts at zero, which is "hold still"."""
    last = nn.Linear(width, outputs)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.LayerNorm(width), last)


def _moves(since: Tensor) -> Tensor:
    """Displacements since each lag (..., T, n) -> between one lag and the next (..., T - 1, n)."""
    return since[..., 1:, :] - since[..., :-1, :]


def _compressed(values: Tensor, knee: float) -> Tensor:
    return (values / knee).asinh()


def _motion(vectors: Tensor, knee: float) -> Tensor:
    """Vectors (..., 2) with their lengths beside them, which say "how fast" in any direction."""
    length = (vectors.square().sum(-1, keepdim=True) + 1e-10).sqrt()
    return _compressed(torch.cat([vectors, length], -1), knee)


def _joined(*parts: Tensor) -> Tensor:
    """Parts (B, tokens, ...) -> (B, tokens, n)."""
    return torch.cat([part.flatten(2) for part in parts], 2)
