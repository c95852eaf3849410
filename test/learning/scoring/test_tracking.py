import numpy as np
import pytest

from emag_ros.learning.scoring.tracking import steadiness

LEFT, RIGHT = [1, -0.2, 0, 0.1, 0.1, 0.9, 0], [1, 0.2, 0, 0.1, 0.1, 0.9, 0]


def test_swaps_and_drop_outs_are_counted_once_and_not_across_a_cut():
    hands = np.array([[LEFT, RIGHT]] * 602, float)  # two histories of 30 s, at 10 Hz
    hands[50:60] = RIGHT, LEFT  # there and back
    hands[100:105, 0] = 0
    hands[150:200, 1] = 0  # it left
    hands[299:301, 1] = 0  # at the cut
    hands[301:] = RIGHT, LEFT
    counts = steadiness(hands, np.arange(602) / 10, np.repeat([0, 301], 301))
    assert counts == pytest.approx({"side swaps a minute": 2, "drop-outs a minute": 1})
