"""Windows and their truth, on clips of made-up rows."""

from dataclasses import replace

import numpy as np
import pytest
from made_up import RATE, prepare_rows, write_reference

from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.preparation.prepared import list_prepared
from emag_ros.learning.preparation.windows import find_windows, frames_at

STILL = np.tile([0.1, 0.1], (6 * RATE, 1))


def keyframes(root, reference=None):
    return find_windows(Footage([root]), reference).keyframes.tolist()


def test_a_window_needs_its_whole_past_and_future_in_one_history(tmp_path):
    prepare_rows(tmp_path / "whole", "a", STILL)
    assert keyframes(tmp_path / "whole") == list(range(35, 96, 5))
    prepare_rows(tmp_path / "cut", "a", STILL, starts=[0, 60])
    assert keyframes(tmp_path / "cut") == [35, 95]


def test_a_reference_gives_no_window_beyond_the_footage_or_at_a_thinned_frame(tmp_path):
    write_reference(tmp_path, "a", STILL)
    prepare_rows(root := tmp_path / "prepared", "a", STILL[:71])
    assert keyframes(root, tmp_path) == [35, 40, 45, 50]
    (clip,) = list_prepared(root)
    replace(clip, made_from=clip.made_from | {"every": 2}).save(root)
    assert keyframes(root, tmp_path) == [40, 50]


def test_a_sample_needs_its_whole_future(tmp_path):
    prepare_rows(tmp_path, "a", STILL, samples=(-0.5, 1, 4.9, 5.5))
    assert keyframes(tmp_path) == [20, 98]


def test_a_frame_that_was_left_out_is_never_stood_in_for_by_a_later_one(tmp_path):
    prepare_rows(tmp_path, "a", STILL[:4])
    footage = Footage([tmp_path])
    footage.frame = np.array([0, 1, 4, 5])
    assert frames_at(footage, 0, np.arange(6)).tolist() == [0, 1, 1, 1, 2, 3]


def test_there_is_no_anchored_truth_across_an_unknown_homography(tmp_path):
    prepare_rows(tmp_path, "a", STILL)
    footage = Footage([tmp_path])
    footage.homography[48] = np.nan
    anchored = find_windows(footage).anchored[0, 0, :, 0]  # from frame 35 to 40, 45, 50 and 55
    assert anchored == pytest.approx([0.1, 0.1, np.nan, np.nan], nan_ok=True)
