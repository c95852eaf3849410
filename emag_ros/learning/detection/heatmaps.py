"""Boxes as dense maps: the targets, the loss, and the way back to boxes.

A network gives `CHANNELS` numbers a cell: how near it is to the centre of a wearer's hand, another
person's hand and a held object; whether the hand is a right one; a hand's box; an object's box.
"Is it a hand" and "which side" are apart, so that doubt about the side doesn't hide the hand.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import areas, centres, extents
from emag_ros.learning.detection.augment.example import Example
from emag_ros.learning.detection.stills import HELD_OBJECT, OTHER_HAND, RIGHT_HAND, UNSIDED_HAND

WEARER, OTHER, OBJECT = range(3)
SIDE = 3
HAND_BOX, OBJECT_BOX = slice(4, 8), slice(8, 12)
CHANNELS = 12
CANDIDATES = 4  # of hands and of objects, a frame

_PEAK_WIDTH = 0.16  # a peak's deviation, as a share of the box's side
_LEAST_SHOWN = 0.4  # of a box that a view cuts; less is neither taught as a hand nor as none
_TYPICAL_REACH = 3.0  # cells from a centre to a box's edge when the network says 0


def encode(example: Example, stride: int) -> dict[str, Array]:
    """The targets of the maps, whose cells are `stride` pixels wide."""
    size, boxes, labels = example.size, example.boxes, example.labels
    columns, rows = size[0] // stride, size[1] // stride
    heat = np.zeros((3, rows, columns), np.float32)
    counted = np.ones((3, rows, columns), np.float32)
    counted[OTHER], counted[OBJECT] = example.others_labelled, example.objects_labelled
    is_right = np.zeros((rows, columns), np.float32)
    side_known = np.zeros((rows, columns), np.float32)
    box_targets = np.zeros((2, 4, rows, columns), np.float32)  # wearer's hand, object
    box_weights = np.zeros((2, rows, columns), np.float32)
    x, y = np.arange(columns) + 0.5, np.arange(rows)[:, None] + 0.5

    clipped = np.clip(boxes, 0, size * 2)
    shown = areas(clipped) / areas(boxes)
    for box, label, share in zip(clipped / stride, labels, shown, strict=True):
        if share < 0.02:
            continue
        channel = {OTHER_HAND: OTHER, HELD_OBJECT: OBJECT}.get(label, WEARER)
        (middle_x, middle_y), spread = centres(box), np.maximum(extents(box) * _PEAK_WIDTH, 0.55)
        peak = np.exp(-(((x - middle_x) / spread[0]) ** 2 + ((y - middle_y) / spread[1]) ** 2) / 2)
        peak /= peak.max()
        if share < _LEAST_SHOWN:
            counted[channel][peak > 0.02] = 0
            continue
        if channel != OTHER:
            slot, own = int(channel == OBJECT), (peak > heat[channel]) & (peak > 0.1)
            box_targets[slot][:, own] = box[:, None]
            box_weights[slot][own] = peak[own] / peak.sum()
            if channel == WEARER:
                is_right[own], side_known[own] = label == RIGHT_HAND, label != UNSIDED_HAND
        heat[channel] = np.maximum(heat[channel], peak)
    return {
        "heat": heat,
        "counted": counted,
        "is_right": is_right,
        "side_known": side_known,
        "boxes": box_targets,
        "box_weights": box_weights,
    }


def losses(
    maps: Tensor, targets: dict[str, Tensor], object_weight: float = 1.0
) -> dict[str, Tensor]:
    """The terms of the loss for maps (B, CHANNELS, rows, columns), each a mean over images."""
    maps = maps.float()
    logits, heat = maps[:, :3], targets["heat"]
    # Quality focal loss (Li et al., 2020): the easy background counts for little.
    focal = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none")
    focal = (focal * (logits.sigmoid() - heat).square() * targets["counted"]).sum((2, 3)).mean(0)
    side = functional.binary_cross_entropy_with_logits(
        maps[:, SIDE], targets["is_right"], reduction="none"
    )

    def weighted(loss: Tensor, slot: int) -> Tensor:
        return (loss * targets["box_weights"][:, slot]).sum((1, 2)).mean()

    return {
        "hand": focal[WEARER],
        "other_hand": 0.4 * focal[OTHER],
        "object": object_weight * 0.3 * focal[OBJECT],
        "side": weighted(side * targets["side_known"], 0),
        "hand_box": 4 * weighted(_giou_loss(_boxes(maps[:, HAND_BOX]), targets["boxes"][:, 0]), 0),
        "object_box": object_weight
        * weighted(_giou_loss(_boxes(maps[:, OBJECT_BOX]), targets["boxes"][:, 1]), 1),
    }


def decode(maps: Tensor, stride: int) -> tuple[Tensor, Tensor]:
    """The best peaks: hands (B, K, 6) as box, score, P(right); objects (B, K, 5) as box, score."""
    hand_values = torch.cat([_boxes(maps[:, HAND_BOX]) * stride, maps[:, SIDE, None].sigmoid()], 1)
    hand_scores, hands = _peaks(maps[:, WEARER, None].sigmoid(), hand_values)
    object_boxes = _boxes(maps[:, OBJECT_BOX]) * stride
    object_scores, objects = _peaks(maps[:, OBJECT, None].sigmoid(), object_boxes)
    return (
        torch.cat([hands[..., :4], hand_scores, hands[..., 4:]], -1),
        torch.cat([objects, object_scores], -1),
    )


def _peaks(heat: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Scores (B, K, 1) and values (B, K, C) at the local maxima of the heat."""
    is_peak = heat >= functional.max_pool2d(heat, 3, 1, 1)
    scores, cells = (heat * is_peak).flatten(2).topk(CANDIDATES)
    # Neighbours vote, so that a box doesn't jump when its peak moves to the next cell.
    weight = heat * heat + 1e-6
    votes = functional.avg_pool2d(torch.cat([values * weight, weight], 1), 3, 1, 1).flatten(2)
    votes = votes.gather(2, cells.expand(-1, votes.shape[1], -1)).transpose(1, 2)
    return scores.transpose(1, 2), votes[..., :-1] / votes[..., -1:]


def _boxes(log_reach: Tensor) -> Tensor:
    """Log distances from each cell to four edges (B, 4, rows, columns) -> boxes in cells."""
    rows, columns = log_reach.shape[2:]
    x = torch.arange(columns, device=log_reach.device) + 0.5
    y = torch.arange(rows, device=log_reach.device)[:, None] + 0.5
    left, top, right, bottom = (log_reach.clamp(max=4).exp() * _TYPICAL_REACH).unbind(1)
    return torch.stack([x - left, y - top, x + right, y + bottom], 1)


def _giou_loss(boxes: Tensor, true: Tensor) -> Tensor:
    """Between boxes (B, 4, rows, columns), at each cell."""
    loss: Tensor = generalized_box_iou_loss(boxes.movedim(1, -1), true.movedim(1, -1))
    return loss
