"""A frame's row, for an observation whose every number is known. The view's unit is 240 pixels."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import RATE, observed

from emag_ros.core.observation import Detection
from emag_ros.forecasting import features as f


def test_the_motions_separate_the_hand_from_the_head():
    head, hand = np.array([24.0, 48]), np.array([-120.0, 72])
    seen, step = observed(1.0), np.eye(3)
    step[:2, 2] = head / RATE
    flow = np.broadcast_to(np.float32(head), seen.flow.shape).copy()
    flow[29:47, 41:59] = hand
    row = f.encode(replace(seen, homography=step, flow=flow))
    motions = row[f.HAND_FLOW].reshape(2, f.HAND_MOTIONS, 2) * 240
    assert not motions[0].any()
    assert motions[1, f.BACKGROUND] == pytest.approx(head, abs=1e-3)
    assert motions[1, [f.OWN, *range(2, 11)]] == pytest.approx(np.tile(hand, (10, 1)), abs=1e-3)
    assert row[f.EGO] * 240 == pytest.approx(np.tile(head, 4), abs=1e-3)
    assert row[f.SCENE_FLOW][:8] == pytest.approx(np.zeros(8), abs=1e-5)  # above the hand
    assert (row[f.EGO_KNOWN], f.encode(replace(seen, homography=None))[f.EGO_KNOWN]) == (1, 0)


def test_boxes_are_in_view_units_and_a_hands_patch_is_round_that_hand():
    thumbnail = np.zeros((60, 80, 3), np.uint8)
    thumbnail[31:44, 44:56] = 200
    held = (Detection(np.array([160.0, 120, 220, 144]), 0.7),)
    seen = replace(observed(1.0, unseen_for=0.2), objects=held, thumbnail=thumbnail)
    row = f.encode(seen)
    left, right, _ = f.encode_appearance(seen, row)
    _, hand, first, second = row[f.BOXES].reshape(4, f.BOX_FIELDS)
    assert hand == pytest.approx([1, 40 / 240, 30 / 240, 50 / 240, 50 / 240, 0.8, 0.2])
    assert first == pytest.approx([1, 30 / 240, 12 / 240, 0.25, 0.1, 0.7, 0])
    assert (second.any(), left.any(), right[0, 0], right[4, 4]) == (False, False, 0, 200)
