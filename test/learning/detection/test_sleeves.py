"""A hand on a drawn sleeve must keep its box and its side."""

from dataclasses import replace

import numpy as np
import pytest

from emag_ros.core.boxes import centres
from emag_ros.learning.detection.augment.example import ARM, HAND, SLEEVE, Example
from emag_ros.learning.detection.augment.recolouring import recolour
from emag_ros.learning.detection.augment.sleeves import reach_into
from emag_ros.learning.detection.stills import LEFT_HAND, RIGHT_HAND

AREA = 160 * 160
SCENE = Example(np.zeros((480, 640, 3), np.uint8), np.zeros((0, 4)), np.zeros(0, int))
seeds = pytest.mark.parametrize("seed", range(10))


def hands(*lefts):
    """Hands from below, each blue on its left and red on its right. The first is the left one."""
    image, mask = np.zeros((240, 320, 3), np.uint8), np.zeros((240, 320), np.uint8)
    for x in lefts:
        image[100:140, x : x + 20], image[100:140, x + 20 : x + 40] = (255, 0, 0), (0, 0, 255)
        mask[100:140, x : x + 40], mask[140:, x + 10 : x + 30] = HAND, ARM
    boxes = np.array([[x, 100, x + 40, 140] for x in lefts], float)
    return Example(image, boxes, np.arange(len(lefts)), mask)


def middle_of(region):
    return np.argwhere(region).mean(axis=0)[::-1] + 0.5


@seeds
def test_the_box_is_on_the_hand_and_a_mirrored_hand_changes_side(seed):
    view = reach_into(SCENE, hands(140), AREA, np.random.default_rng(seed))
    hand = view.mask == HAND
    assert middle_of(hand) == pytest.approx(centres(view.boxes[0]), abs=3)
    blueness = view.image[..., 0].astype(int) - view.image[..., 2]
    x, y = middle_of(hand & (blueness < 0)) - middle_of(hand & (blueness > 0))
    arm_x, arm_y = middle_of(view.mask == ARM) - middle_of(hand)
    assert view.labels.tolist() == [LEFT_HAND if x * arm_y - y * arm_x > 0 else RIGHT_HAND]


@seeds
def test_the_sleeve_leaves_the_picture_and_is_wider_there_than_the_wrist(seed):
    mask = reach_into(SCENE, hands(140), AREA, np.random.default_rng(seed)).mask
    edge = np.concatenate([mask[-1], mask[:, 0], mask[:, -1]])
    assert (edge == SLEEVE).sum() > 0.6 * np.sqrt((mask == HAND).sum())


def test_each_arm_comes_from_its_own_side():
    offsets = {LEFT_HAND: [], RIGHT_HAND: []}
    for seed in range(20):
        view = reach_into(SCENE, hands(140), AREA, np.random.default_rng(seed))
        offsets[view.labels[0]].append(middle_of(view.mask == SLEEVE) - centres(view.boxes[0]))
    assert np.median(offsets[LEFT_HAND], axis=0)[0] < 0 < np.median(offsets[RIGHT_HAND], axis=0)[0]


def test_a_second_hand_is_left_out_rather_than_hide_the_first():
    scene, counts = replace(SCENE, image=SCENE.image[:160, :160]), set()
    for seed in range(30):
        view = reach_into(scene, hands(60, 220), AREA, np.random.default_rng(seed))
        counts.add(len(view.boxes))
        for x, y in centres(view.boxes).astype(int):
            assert view.mask[y, x] == HAND
    assert counts == {1, 2}


def test_a_hand_that_the_edge_cuts_or_that_has_no_wrist_is_left_out():
    whole = hands(140)
    for source in hands(0), replace(whole, mask=whole.mask * (whole.mask == HAND)):
        assert not len(reach_into(SCENE, source, AREA, np.random.default_rng(0)).boxes)


def test_a_drawn_sleeve_is_dyed_anew_for_each_showing():
    view = reach_into(SCENE, hands(140), AREA, np.random.default_rng(0))
    showings = [recolour(view, SCENE.image, np.random.default_rng(seed)) for seed in range(6)]
    assert np.std([shown.image[view.mask == SLEEVE].mean() for shown in showings]) > 5
