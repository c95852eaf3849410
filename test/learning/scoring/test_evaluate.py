import json
import os
from contextlib import redirect_stdout, suppress

import numpy as np
import pytest
from commands import emag_here

from emag_ros import Pipeline
from emag_ros.core.boxes import centres
from emag_ros.forecasting.baselines import Hold, Mean
from emag_ros.forecasting.features import BOX_FIELDS, CENTRE, hand_boxes
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.preparation.windows import find_windows
from emag_ros.learning.scoring.bootstrap import Bootstrap, blocks_of
from emag_ros.learning.scoring.evaluate import evaluate
from emag_ros.learning.scoring.outcomes import run_on_windows
from emag_ros.recordings.reader import open_recording
from emag_ros.sample import Scene

KEYFRAMES = np.round(np.arange(24) * 15 / 4).astype(int)


@pytest.fixture(scope="module")
def truth():
    scene = Scene(0, (256, 192))
    return np.array([scene.render(keyframe / 15).hand_boxes for keyframe in KEYFRAMES])


@pytest.fixture(scope="module")
def reference(truth, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    np.savez(
        folder / "shift0.npz", frame=KEYFRAMES, hands=truth, scores=np.ones((len(KEYFRAMES), 4))
    )
    return folder


def test_ade_and_fde_are_those_of_the_live_pipeline(prepared, shifts, reference, truth, tmp_path):
    emag_here("evaluate", "forecaster", prepared, "--reference", reference, "--out", tmp_path)
    tables = json.loads((tmp_path / "results.json").read_text())["tables"]
    errors = next(rows for title, rows in tables.items() if title.startswith("val: errors"))
    assert list(errors) == ["default", "hold", "mean", "cvm", "kf"]
    assert (tmp_path / "examples-val.jpg").stat().st_size > 20_000
    assert tables["all splits"]["kf"]["val ADE"] == pytest.approx(errors["kf"]["ADE"]["value"])
    assert tables["tracked hands against the reference"]["val"]["hand F1"] > 0.9

    for system in "default", "hold":
        with open_recording(shifts.parent / "shift0.mp4") as recording:
            live = [forecast for _, _, forecast in Pipeline(forecast_model=system).run(recording)]
        misses = [
            [waypoint.xy for waypoint in hand.waypoints]
            - centres(truth[keyframe + 1 : keyframe + 5, side])
            for keyframe in range(7, len(KEYFRAMES) - 4)
            for side, hand in enumerate(
                (live[KEYFRAMES[keyframe]].left, live[KEYFRAMES[keyframe]].right)
            )
        ]
        distances = np.linalg.norm(misses, axis=-1) * 256 / 192
        assert errors[system]["ADE"]["value"] == pytest.approx(distances.mean(), rel=1e-3)
        assert errors[system]["FDE"]["value"] == pytest.approx(distances[:, -1].mean(), rel=1e-3)


def test_the_anchored_truth_is_the_truth_carried_back_with_the_bench(prepared, reference):
    from emag_ros.core.homographies import apply

    footage, scene = Footage([prepared], ["val"]), Scene(0, (256, 192))
    windows, view = find_windows(footage, reference), footage.view(0)
    gaps = [
        apply(scene.homography(then / 15, now / 15), apply(view.to_pixels, later[:, 1]))
        - apply(view.to_pixels, anchored[:, 1])
        for now, then, later, anchored in zip(
            windows.keyframes, KEYFRAMES[9:], windows.later, windows.anchored, strict=False
        )
    ]
    assert np.abs(gaps).mean() < 1


def test_unseen_hands_count_only_when_asked_for(prepared, truth, tmp_path):
    hands = truth.copy()
    hands[7:9, 0] = np.nan  # the left hand is unseen at the last frame of two windows
    np.savez(tmp_path / "shift0.npz", frame=KEYFRAMES, hands=hands)
    for unseen, count in (False, 24), (True, 26):
        (scored,) = evaluate([prepared], [], ["hold"], tmp_path, unseen=unseen)
        assert scored.outcomes["hold"].answered.sum() == count


def test_a_hand_that_perception_has_lost_is_held_where_it_was(prepared):
    footage = Footage([prepared], ["val"])
    windows = find_windows(footage)[:1]
    footage.totals = footage.totals.copy()
    now = windows.frames[0]
    was = hand_boxes(footage.totals[now - 15])[0, CENTRE].copy()  # a second before
    footage.totals[now - 13 : now + 1, :BOX_FIELDS] = 0
    for system, wanted in (Hold(), was), (Mean(), Mean.positions[0]):
        positions = run_on_windows(system, footage, windows, unseen=True).prediction.positions
        assert positions[0, 0] == pytest.approx(np.tile(wanted, (4, 1)), abs=1e-5)


def test_intervals_resample_whole_clips():
    values = np.repeat(np.random.default_rng(0).normal(10, 1, 25), 400)
    figure = Bootstrap(np.repeat(np.arange(25), 400)).mean(values)
    assert figure.value == pytest.approx(values.mean())
    assert figure.high - figure.low == pytest.approx(2 * 1.96 * values.std() / 5, rel=0.15)


def test_one_recording_has_a_real_interval_or_none():
    times = np.arange(0, 500, 0.25)
    values = np.repeat(np.random.default_rng(0).normal(10, 1, 25), 80)  # alike for 20 s
    figure = Bootstrap(blocks_of(np.zeros(2000), times)).mean(values)
    assert figure.high - figure.low == pytest.approx(2 * 1.96 * values.std() / 5, rel=0.15)
    short = Bootstrap(blocks_of(np.zeros(200), times[:200])).mean(values[:200])
    assert short == pytest.approx((values[:200].mean(), np.nan, np.nan), nan_ok=True)

    clips = np.repeat(np.arange(5), 400)
    assert blocks_of(clips, times).tolist() == clips.tolist()
    assert np.isnan(Bootstrap(clips).mean(np.where(clips == 0, values, np.nan)).low)


def test_the_files_are_written_when_nobody_reads_the_pipe(prepared, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with suppress(BrokenPipeError), os.fdopen(writer, "w", 1) as pipe, redirect_stdout(pipe):
        emag_here("evaluate", "forecaster", prepared, "--systems", "hold", "--out", tmp_path)
    assert "all splits" in json.loads((tmp_path / "results.json").read_text())["tables"]
