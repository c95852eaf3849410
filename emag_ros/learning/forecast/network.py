"""The shipped forecaster: EMAG (Hatano, Hachiuma and Saito, 2024), sized for one CPU core.

Tokens of several modalities meet in a Transformer encoder. Two decoders read them: one forecasts
the hands, and the other the head's motion. Where the paper has a token for each modality and
frame, a token here holds its modality's whole history, and all horizons are decoded at once.

The network comes first, then its inputs, and then its layers. All are in the exported graph.
Shapes: B windows, T lags, F horizons, C the width. Lengths are in view units.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from emag_ros.core.arrays import Array
from emag_ros.core.task import HORIZONS
from emag_ros.forecasting import features as row
from emag_ros.learning.forecast import mirror
from emag_ros.learning.forecast.model_file import Calibrated, example_windows

# Seconds before the newest frame: every frame at first, where the velocity is; then on past the
# paper's steps, to where the hand has been working, which is where it tends to return.
LAGS = (
    *(0, 0.033, 0.067, 0.133, 0.2, 0.267, 0.333, 0.417, 0.5, 0.625, 0.75, 0.875),
    *(1, 1.25, 1.5, 1.75, 2.25, 3, 4, 5),
)
NEAR = 0.03  # longer distances enter the network by their logarithm
_SLOW = 0.15  # a second; likewise for speeds
_FEW_LAGS = [2, 4, 8]  # at which the bulky flow grids are read

_T, _F = len(LAGS), len(HORIZONS)
_HAND_MOVEMENTS = 4 * (_T - 1)
_EASY_TO_MEMORISE = ("appearance", "objects")  # they name the clip, so training mostly hides them
_THEIR_DROPOUT = 0.7
_MASKED = -1e4  # a finite score, so that a query with nothing to attend to gives no NaN


class Outputs(NamedTuple):
    """What the heads say, before calibration."""

    offsets: Tensor  # (B, 2, F, 2) from each hand's position
    ellipses: Tensor  # (B, 2, F, 2, 3) own frame and anchored: log deviations in x and y, and tilt
    in_view: Tensor  # (B, 2, F) logits
    corners: Tensor  # (B, F, 4, 2) offsets of homographies.CORNERS


class CompactEmag(Calibrated):
    """Turns a window's steps, appearance and extent into what `prediction.predict` reads."""

    row_order: Tensor
    row_signs: Tensor

    def __init__(
        self, width: int, depth: int, without: Sequence[str] = (), dropout: float = 0.0
    ) -> None:
        super().__init__()
        steps, appearance, extent = map(torch.tensor, self.example_inputs(1).values())
        embeddings = {
            name: Embedding(_projection(values.shape[2], width), width, values.shape[1])
            for name, values in read_modalities(steps, appearance, extent, without).values.items()
        }
        self.embed = nn.ModuleDict(embeddings)
        self.encoder = nn.ModuleList(_Block(width) for _ in range(depth))
        self.hand_decoder = _Block(width)
        self.hand_head = _head(width, _F * (_HAND_MOVEMENTS + 2 + 6 + 1))
        self.ego_query = nn.Parameter(torch.randn(width) * 0.02)
        self.ego_decoder = _Block(width)
        self.ego_head = _head(width, _F * (_T - 1 + 8))
        self._without, self._dropout = set(without), dropout
        self.register_buffer("row_order", torch.tensor(mirror.ROW_ORDER), persistent=False)
        self.register_buffer("row_signs", torch.tensor(mirror.ROW_SIGNS), persistent=False)

    @classmethod
    def described(cls, description: Mapping[str, Any], dropout: float = 0.0) -> "CompactEmag":
        """Build the network that a model file or a checkpoint describes."""
        return cls(description["width"], description["depth"], description["without"], dropout)

    def forward(self, steps: Tensor, appearance: Tensor, extent: Tensor) -> tuple[Tensor, ...]:
        """Average the forecast and its mirror image's, so that neither hand is favoured."""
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
        """Forecast once. `backwards` (B,) marks training examples whose time runs in reverse."""
        modalities = read_modalities(steps, appearance, extent, self._without)
        tokens = {name: self.embed[name](values) for name, values in modalities.values.items()}
        for name in list(tokens)[1:] if self.training else ():
            rate = _THEIR_DROPOUT if name in _EASY_TO_MEMORISE else self._dropout
            tokens[name] = tokens[name] * (torch.rand_like(tokens[name][..., :1]) > rate)
        # A hand's token starts out knowing its own flow, which attention would be slow to learn.
        tokens["hands"] = tokens["hands"] + tokens.get("hand_flow", 0)
        memory = torch.cat(list(tokens.values()), 1)
        if backwards is not None:  # a fixed mark: a learned one would be missing from the export
            memory[..., 0] += 2 * backwards[:, None]
        for block in self.encoder:
            memory = block(memory, memory)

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
        """Make random inputs for `count` windows."""
        return example_windows(count, _T)


def covariances(ellipses: Tensor) -> Tensor:
    """Return xx, xy, yy (..., 3), which are positive definite whatever the network says."""
    deviations = NEAR * (4 * (ellipses[..., :2] / 4).tanh()).exp()
    across, down = deviations.unbind(-1)
    return torch.stack([across**2, 0.95 * ellipses[..., 2].tanh() * across * down, down**2], -1)


class Modalities(NamedTuple):
    """The network's inputs, and the past movements that its decoders combine."""

    values: dict[str, Tensor]  # (B, tokens, n) for each modality; the first two are the hands'
    hand_movements: Tensor  # (B, 2, 4 * (T - 1), 2)
    ego_movements: Tensor  # (B, T - 1, 8)


def read_modalities(
    steps: Tensor, appearance: Tensor, extent: Tensor, without: Collection[str]
) -> Modalities:
    """Read `steps` (B, T, ROW_LENGTH), `appearance` (B, 3, side, side) and `extent` (B, 2)."""
    lags = steps.new_tensor(LAGS)[:, None]
    intervals = _moves(lags)
    boxes = steps[..., row.BOXES].unflatten(-1, (4, row.BOX_FIELDS)).transpose(1, 2)
    present = boxes[..., :1]  # (B, 4, T, 1); between 0 and 1 where a box came or went
    boxes = boxes / present.clamp(min=1e-3)
    here = boxes[:, :2, :1, row.CENTRE]
    trail = (boxes[:, :2, 1:, row.CENTRE] - here) * present[:, :2, 1:]
    flow = steps[..., row.HAND_FLOW].unflatten(-1, (2, row.HAND_MOTIONS, 2)).transpose(1, 2)
    own = _moves(flow[..., row.OWN, :]) * ("flow" not in without)
    behind = _moves(flow[..., row.BACKGROUND, :]) * ("ego_motion" not in without)
    ego = _moves(steps[..., row.EGO]) * ("ego_motion" not in without)

    values = {"hands": _hand_boxes(boxes[:, :2], present[:, :2], trail, extent)}
    if "flow" not in without:
        grid = flow[:, :, _FEW_LAGS]
        grid = (grid[..., row.HAND_GRID, :] - grid[..., row.OWN, None, :]) / lags[_FEW_LAGS, None]
        values["hand_flow"] = _hand_flow(own / intervals, behind / intervals, grid, trail)
    if "flow" not in without and "scene_flow" not in without:
        scene = steps[:, None, _FEW_LAGS[:2], row.SCENE_FLOW] / lags[_FEW_LAGS[:2]]
        values["scene_flow"] = _joined(_compressed(scene, _SLOW))
    if "ego_motion" not in without:
        corners = (ego / intervals).unflatten(-1, (4, 2))[:, None]
        shift = corners.mean(3)
        values["ego_motion"] = _joined(
            _with_length(shift, _SLOW),
            _compressed(corners[:, :, :6] - shift[:, :, :6, None], _SLOW),
            steps[:, None, :, row.EGO_KNOWN],
        )
    if "objects" not in without:
        held = boxes[:, None, 2:, 0]
        to_objects = held[..., row.CENTRE] - here
        values["objects"] = _joined(
            _compressed(to_objects, 0.1) * present[:, None, 2:, 0],
            (3 * held[..., row.SIZE]).expand_as(to_objects),
        )
    if "appearance" not in without:
        patches = appearance.flatten(2).float().sqrt()
        values["appearance"] = functional.layer_norm(patches, patches.shape[2:], eps=0.1)
    return Modalities(values, torch.cat([trail, 3 * own, 3 * behind, own.flip(1)], 2), ego)


def _hand_boxes(boxes: Tensor, present: Tensor, trail: Tensor, extent: Tensor) -> Tensor:
    """Say where each hand has been, how surely, and where the edge and the other hand are."""
    here, size = boxes[:, :, :1, row.CENTRE], boxes[..., row.SIZE]
    log_size = (size + 0.02).log()
    to_edge = extent[:, None, None] / 2 - here.abs() - size[:, :, :1] / 2
    values = _joined(
        _with_length(trail, NEAR),
        4 * (log_size[:, :, 2::2] - log_size[:, :, :1]) * present[:, :, 2::2],
        present,
        boxes[:, :, :9:2, row.SCORE :] * boxes.new_tensor([2, 8]),
        3 * here,
        log_size[:, :, :1] + 1.8,
        _compressed(to_edge, NEAR) / 2,
        _compressed(here.flip(1) - here, 0.2) * present[:, :, :1].flip(1),
    )
    return values * present[:, :, 0]


def _hand_flow(own: Tensor, behind: Tensor, grid: Tensor, trail: Tensor) -> Tensor:
    """Describe the velocities (B, 2, T - 1, 2) of each hand and of the background behind it.

    A small network is slow to learn products, so it is handed those that tell a reach from a stir:
    the past as seen along the present heading, and how well each velocity foretold the next ones.
    """
    heading = own[:, :, :2].mean(2, keepdim=True)
    heading = heading / (heading.square().sum(-1, keepdim=True) + 0.03**2).sqrt()
    along = torch.cat([heading, heading.flip(-1) * heading.new_tensor([-1, 1])], 2).transpose(2, 3)
    energy = own.square().sum((2, 3)) + 0.01
    persistence = [(own[:, :, k:] * own[:, :, :-k]).sum((2, 3)) / energy for k in (1, 2, 3, 4)]
    return _joined(
        _with_length(own, _SLOW),
        _compressed(own - behind, _SLOW),
        _compressed(grid, _SLOW) / 2,
        _compressed(own[:, :, :8] @ along, _SLOW),
        _compressed(behind[:, :, :5] @ along, _SLOW),
        _compressed(trail[:, :, 1::2] @ along, NEAR),
        2 * torch.stack(persistence, -1),
    )


def _moves(since: Tensor) -> Tensor:
    """Turn displacements since each lag (..., T, n) into those between lags (..., T - 1, n)."""
    return since[..., 1:, :] - since[..., :-1, :]


def _compressed(values: Tensor, knee: float) -> Tensor:
    """Keep values under the knee in proportion, and take larger ones by their logarithm."""
    return (values / knee).asinh()


def _with_length(vectors: Tensor, knee: float) -> Tensor:
    """Put beside vectors (..., 2) their lengths, which say "how much" in any direction."""
    length = (vectors.square().sum(-1, keepdim=True) + 1e-10).sqrt()
    return _compressed(torch.cat([vectors, length], -1), knee)


def _joined(*parts: Tensor) -> Tensor:
    """Join parts (B, tokens, ...) into (B, tokens, n)."""
    return torch.cat([part.flatten(2) for part in parts], 2)


class Embedding(nn.Module):
    """Turns a modality's values into tokens, each with a learned identity."""

    def __init__(self, project: nn.Module, width: int, tokens: int) -> None:
        super().__init__()
        self.project = project
        self.identity = nn.Parameter(torch.randn(tokens, width) * 0.1)

    def forward(self, values: Tensor) -> Tensor:
        """Embed values (..., tokens, n) as tokens (..., tokens, C)."""
        return self.project(values) + self.identity


class Attention(nn.Module):
    """Pre-norm attention of Q queries to M tokens of memory, without its residual."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self._heads = heads
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.key_value = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width))
        self.merge = nn.Linear(width, width)

    def attend(self, queries: Tensor, memory: Tensor, present: Tensor | None = None) -> Tensor:
        """Return (B, Q, C) from the memory (B, M, C), or from its part that is `present` (B, M)."""
        query = self._by_head(self.query(queries))
        key, value = self._by_head(self.key_value(memory)).chunk(2, -1)
        # For so few tokens, this is faster on a CPU than torch's fused attention.
        scores = query @ key.transpose(2, 3) * query.shape[-1] ** -0.5
        if present is not None:
            scores = scores.where(present[:, None, None], _MASKED)
        return self.merge((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))

    def _by_head(self, tokens: Tensor) -> Tensor:
        return tokens.unflatten(-1, (self._heads, -1)).transpose(1, 2)


class _Block(Attention):
    """A Transformer block: attention, and then an MLP."""

    def __init__(self, width: int) -> None:
        super().__init__(width, heads=4)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, queries: Tensor, memory: Tensor) -> Tensor:
        queries = queries + self.attend(queries, memory)
        return queries + self.mlp(queries)


def _projection(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width))


def _head(width: int, outputs: int) -> nn.Sequential:
    """A head starts at zero, which means "hold still"."""
    last = nn.Linear(width, outputs)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.LayerNorm(width), last)
