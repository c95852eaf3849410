import numpy as np
import pytest
from scenes import RATE, SIZE

from emag_ros.spatial.depth import DepthRange
from emag_ros.spatial.ranging import Sight

SKIN_TO_CENTRE = 0.025


def read(depth, box=(0.4, 0.4, 0.6, 0.6)):
    return DepthRange().read(Sight(np.array(box), np.array([0, 0, 1.0]), (0.2, 0.2), depth))


def bench_with_hand(hand_depth, holes=0.0):
    """A tilted bench near 0.8 m, behind a forearm and a hand with gaps between its fingers."""
    depth = np.tile(1 / np.linspace(0.9, 1.6, 200, dtype=np.float32)[:, None], 200)
    if hand_depth is not None:
        depth[100:, 90:110] = hand_depth
        depth[80:100, 84:116][:, np.arange(32) % 8 < 5] = hand_depth
    depth[np.random.default_rng(0).random(depth.shape) < holes] = np.nan
    return depth


@pytest.mark.parametrize(("hand_depth", "holes"), [(0.5, 0), (0.5, 0.7), (0.77, 0), (0.77, 0.3)])
def test_depth_is_the_hands_and_not_the_benchs(holes, hand_depth):
    reading = read(bench_with_hand(hand_depth, holes))
    assert reading.distance == pytest.approx(hand_depth + SKIN_TO_CENTRE)
    assert not reading.doubtful


@pytest.mark.parametrize("holes", [0, 0.3])
def test_the_bench_behind_a_hand_too_near_to_measure_is_not_its_depth(holes):
    assert read(bench_with_hand(np.nan, holes)) is None


@pytest.mark.parametrize("box", [(0.4, 0.4, 0.6, 0.6), (0, 0.75, 0.2, 1)])
def test_depth_in_which_no_hand_stands_out_is_doubtful(box):
    assert read(bench_with_hand(None), box).doubtful


def test_nothing_beyond_an_arms_reach_is_a_hand():
    assert read(bench_with_hand(0.5) * 4) is None


def test_a_rendered_hand_partly_too_near_gives_its_own_depth_or_none(scene, sample):
    for index, frame in list(enumerate(sample))[::10]:
        camera = scene.camera_pose(index / RATE)
        for box, centre in zip(frame.hand_boxes / np.tile(SIZE, 2), frame.hand_points, strict=True):
            true = (centre - camera[:3, 3]) @ camera[:3, 2]
            reading = read(np.where(frame.depth < true, np.nan, frame.depth), box)
            if reading and not reading.doubtful:
                assert reading.distance - SKIN_TO_CENTRE == pytest.approx(true, abs=0.06)
