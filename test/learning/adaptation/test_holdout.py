from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from emag_ros.core.errors import EmagError
from emag_ros.learning.adaptation.holdout import cut_blocks
from emag_ros.learning.detection.stills import Still
from emag_ros.learning.preparation.clips import Clip


def blocks_of(seconds, splits=None, hands=1):
    clips = [
        Clip(str(n), Path(), splits[n] if splits else "train", "") for n in range(len(seconds))
    ]
    boxes, labels = np.ones((hands, 4)), np.zeros(hands, int)
    stills = {
        clip.name: [Still(Path(f"a-b-{15 * n}.jpg"), boxes, labels) for n in range(2 * length)]
        for clip, length in zip(clips, seconds, strict=True)
    }
    return cut_blocks(clips, stills, rate=2)


@settings(max_examples=20)
@given(st.lists(st.integers(0, 120), min_size=1, max_size=4))
def test_every_frame_has_one_use_and_most_are_trained_on(seconds):
    assume(sum(length // 4 for length in seconds) >= 10)
    blocks = blocks_of(seconds)
    for number, length in enumerate(seconds):
        own = [block for block in blocks if block.clip == str(number)]
        for frame in range(0, 30 * length, 15):
            (block,) = (block for block in own if frame in block.frames)
            assert f"a-b-{frame}.jpg" in [still.path.name for still in block.stills]
    lengths = {
        split: sum(len(block.stills) for block in blocks if block.split == split) / 2 / sum(seconds)
        for split in ("train", "val", "test")
    }
    assert lengths["train"] > 0.5
    assert min(lengths.values()) > 0.03


def test_a_clip_lists_own_held_out_clips_are_the_only_ones():
    blocks = blocks_of([60, 10], ["train", "friday"])
    assert {block.clip for block in blocks if block.split == "test"} == {"1"}
    assert {block.split for block in blocks if block.clip == "1"} == {"test"}


@pytest.mark.parametrize(("seconds", "hands"), [([15], 1), ([3] * 20, 1), ([600], 0)])
def test_too_little_footage_with_hands_is_refused(seconds, hands):
    with pytest.raises(EmagError, match="too little to learn from"):
        blocks_of(seconds, hands=hands)
