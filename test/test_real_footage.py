"""The shipped weights on validation footage. These floors catch a break, not a small change."""

import numpy as np
import pytest
from commands import emag_here

from emag_ros.learning.detection.coco import read_coco
from emag_ros.learning.detection.scoring import finder, score_stills
from emag_ros.learning.scoring.evaluate import evaluate
from emag_ros.learning.scoring.known_warps import score_known_warps
from emag_ros.perception.perception import Perception


@pytest.fixture(scope="module")
def stills(real_data):
    return read_coco(real_data / "stills-val.json")


def test_the_detector_finds_real_hands(stills):
    assert score_stills(finder(Perception().detector), stills)["hand F1"] > 0.9


@pytest.mark.parametrize(("name", "floor"), [("fast", 0.75), ("accurate", 0.78)])
def test_each_detector_finds_black_gloves(stills, name, floor):
    gloved = [still for still in stills if "gloves" in still.tags]
    assert score_stills(finder(Perception(name).detector), gloved)["hand F1"] > floor


def test_the_homography_is_within_half_a_pixel_despite_a_large_moving_hand(stills):
    (error,) = score_known_warps(Perception(), stills[::4]).values()
    assert error < 0.5


def test_the_forecaster_beats_holding_still(real_data, tmp_path):
    clips = sorted(real_data.glob("clips/egoextra__*.mp4"))
    emag_here("prepare", *clips, "--split", "val", "--out", tmp_path, "--cores", 1)
    (val,) = evaluate([tmp_path], ["val"], ["default"], real_data / "reference")
    ours, hold = (np.nanmean(val.outcomes[name].own_frame.distance) for name in ("default", "hold"))
    assert ours < 0.97 * hold
