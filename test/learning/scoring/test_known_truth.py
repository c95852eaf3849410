"""Scoring, on clips of made-up rows whose right figures can be worked out by hand."""

import numpy as np
import pytest
from made_up import RATE, prepare_rows, write_reference

from emag_ros.core.task import HORIZONS
from emag_ros.forecasting.baselines import Hold
from emag_ros.forecasting.features import CENTRE, hand_boxes
from emag_ros.forecasting.forecast import CHI_SQUARED_90
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.preparation.windows import find_windows
from emag_ros.learning.scoring.evaluate import Scored, evaluate
from emag_ros.learning.scoring.outcomes import group_weights, run_on_windows
from emag_ros.learning.scoring.report import split_tables, summary
from emag_ros.learning.scoring.tracking import score_tracking

TIMES = np.arange(6 * RATE) / RATE
AHEAD = np.array(HORIZONS)
STILL = np.tile([0.1, 0.1], (len(TIMES), 1))


def moving(speed):
    return STILL + TIMES[:, None] * [speed, 0]


class Told:
    """A model that gives `offsets` (F, 2), or a function of the hands' centres (B, 2, 2)."""

    description = Hold.description

    def __init__(self, offsets=0.0, deviations=(0.01, 0.01), in_view=1.0, corners=0.0):
        self._told = offsets, deviations, in_view, corners

    def run(self, inputs):
        offsets, (across, down), in_view, corners = self._told
        now = hand_boxes(inputs["steps"][:, 0])[..., CENTRE]
        shape = len(now), 2, len(HORIZONS)
        return [
            np.broadcast_to(offsets(now) if callable(offsets) else offsets, (*shape, 2)),
            np.broadcast_to([across**2, 0, down**2], (*shape, 2, 3)),
            np.broadcast_to(in_view, shape),
            np.broadcast_to(corners, (len(now), len(HORIZONS), 4, 2)),
        ]


def score(root, model, name="val"):
    footage = Footage([root], [name])
    windows = find_windows(footage)
    systems = {"told": model, "hold": Hold()}
    outcomes = {key: run_on_windows(system, footage, windows) for key, system in systems.items()}
    return Scored(name, footage, windows, outcomes)


def figures(root, model, system="told"):
    rows = (table.rows[system] for table in split_tables(score(root, model)))
    return {column: cell.value for row in rows for column, cell in row.items()}


def test_errors_are_in_pixels_by_horizon_activity_and_reach(tmp_path):
    prepare_rows(tmp_path, "slow", moving(0.1), activity="wiring")
    prepare_rows(tmp_path, "fast", moving(0.2), activity="packing")  # 51 px in the second
    half_way = Told(AHEAD[:, None] * [0.05, 0])
    hold, told = (figures(tmp_path, half_way, system) for system in ("hold", "told"))
    wanted = {
        "ADE": 0.15 * 0.625,
        "FDE": 0.15,
        "0.25 s": 0.15 * 0.25,
        "wiring": 0.1 * 0.625,
        "ADE of reaches": 0.2 * 0.625,
        "FDE of reaches": 0.2,
    }
    assert {name: hold[name] / 256 for name in wanted} == pytest.approx(wanted, rel=1e-4)
    assert told["ADE / hold's"] == pytest.approx(2 / 3, rel=1e-4)
    assert hold["the first row's ADE / this"] == pytest.approx(2 / 3, rel=1e-4)


def test_pixels_are_those_of_an_image_256_high_even_in_portrait(tmp_path):
    prepare_rows(tmp_path, "tall", moving(0.1), size=(300, 600))
    assert figures(tmp_path, Hold())["FDE"] == pytest.approx(0.1 * 300 * 256 / 600, rel=1e-4)


def test_the_summary_has_the_rise_from_the_first_split(tmp_path):
    prepare_rows(tmp_path, "a", moving(0.1))
    prepare_rows(tmp_path, "b", moving(0.15), split="test")
    row = summary([score(tmp_path, Hold(), s) for s in ("val", "test")], {"hold": 1.0}).rows["hold"]
    assert (row["test FDE"], row["relative loss on test"]) == pytest.approx((38.4, 0.5), rel=1e-4)


def test_a_hand_that_only_moves_with_the_head_is_still_when_anchored(tmp_path):
    prepare_rows(tmp_path, "pan", moving(0.1), pan=0.1)
    shift = AHEAD[:, None] * [0.1, 0]
    hold, right = figures(tmp_path, Hold()), figures(tmp_path, Told(shift, corners=shift[:, None]))
    assert (hold["ADE"], hold["head's corner error"]) == pytest.approx((16, 16), rel=1e-4)
    for name in "ADE", "anchored ADE", "anchored FDE", "head's corner error", "over a still head's":
        assert right[name] == pytest.approx(0, abs=1e-3)
    assert hold["anchored ADE"] == pytest.approx(0, abs=1e-3)
    assert figures(tmp_path, Told(shift))["anchored FDE"] == pytest.approx(25.6, rel=1e-4)


def test_ellipses_hold_what_lies_within_them(tmp_path):
    prepare_rows(tmp_path, "a", moving(0.1))
    across = 0.06 / CHI_SQUARED_90**0.5  # the ellipse reaches 0.06 along the hand's way
    got = figures(tmp_path, Told(deviations=(across, across / 4)))
    assert [got[f"held at {seconds:g} s"] for seconds in HORIZONS] == [1, 1, 0, 0]
    assert got["held by 90% ellipses"] == 0.5
    assert got["area, px²"] == pytest.approx(np.pi * 0.06 * 0.015 * 256**2)
    circles = np.pi * np.mean((0.1 * AHEAD * 256) ** 2)
    assert got["area / fixed circle's"] == pytest.approx(got["area, px²"] / circles, rel=1e-4)


def test_a_bridged_hand_is_no_truth_and_counts_as_out_of_view(tmp_path):
    path = moving(0.1)
    path[TIMES >= 5.7] += 0.3  # the last keyframe, which is the last window's last horizon
    prepare_rows(tmp_path, "a", path, bridged=TIMES >= 5.7)
    got = figures(tmp_path, Told(in_view=0.9))
    assert got["FDE"] == pytest.approx(25.6, rel=1e-4)
    assert got["Brier score"] == pytest.approx((51 * 0.1**2 + 0.9**2) / 52)
    assert got["Brier / best constant's"] == pytest.approx((51 * 0.1**2 + 0.9**2) / (12 / 13))


@pytest.mark.parametrize("notice", [0, 1, 3, 4])
def test_seconds_of_warning_and_entries_missed(notice, tmp_path):
    # The hand creeps along below the zones, whose edge is at y = 0.5, and at 4 s jumps into one.
    times = np.arange(40 * RATE) / RATE
    path = np.column_stack([0.1 + times / 1000, np.where(times < 4, 0.55, 0.4)])
    prepare_rows(tmp_path, "a", path, size=(300, 600))

    def foresight(now):
        """It sees the jump `notice` quarter seconds ahead. Otherwise it is sure of no entry."""
        time = (now[..., 0] - 0.1) * 1000
        coming = (time > 4 - 0.25 * notice - 0.1) & (time < 3.9)
        return np.where(coming[..., None, None], [0, -0.15], 0) * np.ones((4, 1))

    got = figures(tmp_path, Told(foresight, deviations=(0.001, 0.001)))
    assert got["seconds of warning"] == pytest.approx(0.25 * notice)
    assert got["entries missed"] == (notice == 0)
    assert got["false alarms"] == pytest.approx(0.05, abs=0.002)


def test_only_hands_that_the_truth_and_perception_both_have_are_scored(tmp_path):
    ours, true = moving(0.1), moving(0.1) + np.array([0, 0.05])
    ours[35:45], true[50] = np.nan, np.nan
    prepare_rows(tmp_path / "prepared", "a", ours)
    write_reference(tmp_path, "a", true)
    (scored,) = evaluate([tmp_path / "prepared"], [], ["cvm"], tmp_path)
    outcomes = scored.outcomes["cvm"]
    assert (outcomes.asked.sum(), outcomes.answered.sum()) == (12, 10)
    assert "10 hand windows (83.3%)" in split_tables(scored)[0].title
    assert np.nanmedian(outcomes.own_frame.distance) == pytest.approx(0.05 * 256, rel=1e-3)


def test_train_is_not_scored_unasked_and_nothing_else_is_trained_on(tmp_path):
    for split in "train", "val", "test":
        prepare_rows(tmp_path, split, STILL, split=split)
    assert [scored.name for scored in evaluate([tmp_path], [], ["hold"])] == ["val", "test"]
    splits = pytest.importorskip("emag_ros.learning.forecast.train").Splits([tmp_path])
    assert [clip.name for clip in splits.training.clips + splits.held_out.clips] == ["train", "val"]


def test_like_keeps_the_windows_that_both_folders_have(tmp_path):
    prepare_rows(tmp_path / "long", "a", STILL)
    prepare_rows(tmp_path / "long", "b", STILL)
    prepare_rows(tmp_path / "short", "a", STILL[:70])
    (scored,) = evaluate([tmp_path / "long"], [], ["hold"], like=tmp_path / "short")
    assert scored.windows.frames.tolist() == [35, 40, 45]


def test_a_group_counts_by_the_root_of_its_size(tmp_path):
    for name in "abcde":
        prepare_rows(tmp_path, name, STILL, group="ann" if name == "a" else "bob")
    footage = Footage([tmp_path])
    weights = group_weights(footage, find_windows(footage))
    assert weights[13:].sum() == pytest.approx(2 * weights[:13].sum())


def test_tracking_counts_hits_wrong_sides_and_boxes_where_there_is_no_hand(tmp_path):
    ours, left, right = STILL.copy(), STILL.copy(), np.full_like(STILL, np.nan)
    right[:10], left[:10] = STILL[:10], np.nan  # two keyframes on the wrong side
    left[100:], ours[105:] = np.nan, np.nan  # four without a hand, and one of those has a box
    left[50] += 0.08  # one far off
    prepare_rows(tmp_path / "prepared", "a", ours)
    write_reference(tmp_path, "a", left, right)
    assert score_tracking(Footage([tmp_path / "prepared"]), tmp_path) == pytest.approx(
        {
            "keyframes": 24,
            "hand F1": 2 * 17 / (21 + 20),
            "keyframes without hands": 4,
            "of those, with a box": 1 / 4,
            "boxes on the wrong side": 2 / 21,
            "frames with a box": np.isfinite(ours[:, 0]).mean(),
            "side swaps a minute": 0,
            "drop-outs a minute": 0,
        }
    )
