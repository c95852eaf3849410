"""Scores the tracked hands of prepared clips against a reference's keyframes."""

from pathlib import Path

import numpy as np

from emag_ros.core import homographies
from emag_ros.core.arrays import Array
from emag_ros.core.boxes import iou
from emag_ros.core.tables import Figure
from emag_ros.forecasting.features import CENTRE, PRESENT, SIZE, hand_boxes, is_seen
from emag_ros.learning.detection.scoring import HIT_IOU
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.preparation.windows import frames_at, read_reference, seen_centres

_SURELY_NO_HAND = 0.1  # the reference's score for both hands is below this
_LONGEST_DROP_OUT = 1.0  # seconds


def score_tracking(footage: Footage, reference: Path) -> dict[str, Figure | float]:
    """Measure the hands' F1, and how often a box is on the wrong side or on no hand at all."""
    own, true, empty = [], [], []
    for number, clip in enumerate(footage.clips):
        labels = read_reference(reference, clip.name, "scores")
        frames = frames_at(footage, number, labels["frame"])
        rows = footage.totals[frames]
        middle = seen_centres(rows)
        half = hand_boxes(rows)[..., SIZE] / 2
        own.append(np.concatenate([middle - half, middle + half], -1))
        corners = homographies.apply(
            footage.view(frames[0]).to_units, labels["hands"].reshape(-1, 4, 2)
        )
        true.append(np.sort(corners.reshape(-1, 2, 2, 2), axis=2).reshape(-1, 2, 4))
        empty.append((labels["scores"][:, :2] < _SURELY_NO_HAND).all(axis=1))
    boxes, truth, is_empty = np.concatenate(own), np.concatenate(true), np.concatenate(empty)
    has_box = np.isfinite(boxes[..., 0])
    hits, swaps = (iou(boxes, sides) >= HIT_IOU for sides in (truth, truth[:, ::-1]))
    return {
        "keyframes": len(boxes),
        "hand F1": 2 * hits.sum() / (has_box.sum() + np.isfinite(truth[..., 0]).sum()),
        "keyframes without hands": int(is_empty.sum()),
        "of those, with a box": has_box[is_empty].any(axis=1).sum() / max(int(is_empty.sum()), 1),
        "boxes on the wrong side": (swaps & ~hits).sum() / max(int(has_box.sum()), 1),
        "frames with a box": float(is_seen(hand_boxes(footage.totals)).any(axis=1).mean()),
        **steadiness(hand_boxes(footage.totals), footage.times, footage.oldest),
    }


def steadiness(hands: Array, times: Array, oldest: Array) -> dict[str, float]:
    """Count side swaps and drop-outs, in frames' hands (N, 2, BOX_FIELDS) with their histories.

    A swap is a box that has the other side from one frame to the next. A drop-out is a hand that
    stops being valid, bridging and all, and is back within a second.
    """
    follows = oldest[1:] == oldest[:-1]
    minutes = np.diff(times)[follows].sum() / 60
    half = hands[..., SIZE] / 2
    boxes = np.concatenate([hands[..., CENTRE] - half, hands[..., CENTRE] + half], -1)
    stayed, crossed = (iou(boxes[1:], sides) >= HIT_IOU for sides in (boxes[:-1], boxes[:-1, ::-1]))
    swaps = ((crossed & ~stayed).any(axis=1) & follows).sum()
    drop_outs = 0
    for side in range(2):
        valid = np.flatnonzero(hands[:, side, PRESENT])
        brief = (np.diff(times[valid]) <= _LONGEST_DROP_OUT) & (np.diff(oldest[valid]) == 0)
        drop_outs += int((brief & (np.diff(valid) > 1)).sum())
    return {"side swaps a minute": swaps / minutes, "drop-outs a minute": drop_outs / minutes}
