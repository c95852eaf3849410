from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import observed

from emag_ros import EmagError
from emag_ros.core import homographies
from emag_ros.core.task import PAPER_LAGS
from emag_ros.core.view import View
from emag_ros.forecasting import features
from emag_ros.forecasting.frame_feed import LiveFeed
from emag_ros.forecasting.pictures import encode_pictures

DESCRIPTION = {"lags": PAPER_LAGS, "encoding_length": 1}


def frame(number, time, interval):
    """Its picture's grey level is its number, and the head pans at 24 pixels a second."""
    pan = np.array([[1, 0, 24 * interval], [0, 1, 0], [0, 0, 1]]) if interval else None
    picture = np.full((8, 8, 3), number, np.uint8)
    return replace(observed(time, interval=interval), picture=picture, homography=pan)


def feed_one(feed, observation):
    """As a model whose encoding of a frame is its grey level. Returns that of each step."""
    arrays, keep = feed.append(observation, features.encode(observation))
    new = arrays["pictures"][:, :1, 0, 0].astype(np.float32)
    keep(new)
    return np.concatenate([arrays["encodings"], new])[arrays["picked"][0], 0], arrays


@given(st.lists(st.floats(0.01, 0.4), min_size=1, max_size=40))
def test_each_step_has_the_nearest_frame_and_each_frame_is_encoded_once(intervals):
    feed, times = LiveFeed(DESCRIPTION), np.cumsum([0, *intervals])
    for number, interval in enumerate([0, *intervals]):
        steps, arrays = feed_one(feed, frame(number, times[number], interval))
        assert len(arrays["pictures"]) == 1
        gaps = np.abs(times[: number + 1, None] - (times[number] - np.array(PAPER_LAGS)))
        assert gaps[steps.astype(int), range(8)] == pytest.approx(gaps.min(axis=0), abs=2e-4)


@pytest.mark.parametrize("arriving", [1, 5])
def test_a_steps_homography_spans_it_even_when_frames_are_dropped(arriving):
    feed = LiveFeed(DESCRIPTION)
    for number in range(0, 61, arriving):
        _, arrays = feed_one(feed, frame(number, number / 20, 1 / 20 if number else 0))
    moved = homographies.apply(arrays["homographies"][0], np.zeros((1, 2)))
    assert moved[:, 0] == pytest.approx(np.tile([6 / 240, 0], (8, 1)), abs=1e-6)


def test_pictures_and_flow_are_upright_whatever_the_mounting(results):
    upright = results[40][0]
    turned = replace(
        upright,
        view=View(240, 320, "turned_clockwise"),
        picture=np.ascontiguousarray(np.rot90(upright.picture, -1)),
        flow=np.ascontiguousarray(np.rot90(upright.flow, -1)[..., ::-1] * np.float32([-1, 1])),
    )
    (picture, flow), (turned_picture, turned_flow) = map(encode_pictures, (upright, turned))
    assert turned_picture == pytest.approx(picture.astype(int), abs=2)
    assert turned_flow == pytest.approx(flow, abs=2e-3)
    with pytest.raises(EmagError, match="this observation has none"):
        encode_pictures(replace(upright, picture=None))
