"""A window's steps as the values of each modality's tokens. It is part of the exported graph.

Shapes: B windows, T lags. Lengths are in view units.
"""

from collections.abc import Collection
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from emag_ros.forecasting import features as row

# Seconds before the newest frame: every frame at first, where the velocity is; then on past the
# paper's steps, to where the hand has been working, which is where it tends to return.
LAGS = (
    *(0, 0.033, 0.067, 0.133, 0.2, 0.267, 0.333, 0.417, 0.5, 0.625, 0.75, 0.875),
    *(1, 1.25, 1.5, 1.75, 2.25, 3, 4, 5),
)
NEAR = 0.03  # longer distances enter the network by their logarithm
_SLOW = 0.15  # a second; likewise for speeds
_FEW_LAGS = [2, 4, 8]  # at which the bulky flow grids are read


class Modalities(NamedTuple):
    """The network's inputs, and the past movements that its decoders combine."""

    values: dict[str, Tensor]  # (B, tokens, n) for each modality; the first two are the hands'
    hand_movements: Tensor  # (B, 2, 4 * (T - 1), 2)
    ego_movements: Tensor  # (B, T - 1, 8)


def read_modalities(
    steps: Tensor, appearance: Tensor, extent: Tensor, without: Collection[str]
) -> Modalities:
    """`steps` (B, T, ROW_LENGTH), `appearance` (B, 3, side, side) and `extent` (B, 2)."""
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
    """Where each hand has been and is, how sure that is, and where the edge and the other are."""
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
    """Velocities (B, 2, T - 1, 2) of each hand and of the background behind it.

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
    """Displacements since each lag (..., T, n) -> between one lag and the next (..., T - 1, n)."""
    return since[..., 1:, :] - since[..., :-1, :]


def _compressed(values: Tensor, knee: float) -> Tensor:
    return (values / knee).asinh()


def _with_length(vectors: Tensor, knee: float) -> Tensor:
    """Vectors (..., 2) with their lengths beside them, which say "how much" in any direction."""
    length = (vectors.square().sum(-1, keepdim=True) + 1e-10).sqrt()
    return _compressed(torch.cat([vectors, length], -1), knee)


def _joined(*parts: Tensor) -> Tensor:
    """Parts (B, tokens, ...) -> (B, tokens, n)."""
    return torch.cat([part.flatten(2) for part in parts], 2)
