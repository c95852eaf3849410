"""The published systems through train, export and evaluate, and then live."""

import json
from pathlib import Path

import numpy as np
import pytest
from commands import emag, emag_here
from scenes import waypoints

from emag_ros import EmagError, Pipeline
from emag_ros.core import homographies
from emag_ros.core.settings import read_yaml
from emag_ros.forecasting.frame_feed import FrameFeed
from emag_ros.forecasting.pictures import encode_pictures
from emag_ros.forecasting.prediction import load_forecast_model
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.preparation.windows import find_windows
from emag_ros.learning.published.batches import PublishedBatches, training_ends
from emag_ros.learning.scoring.outcomes import run_on_windows
from emag_ros.learning.training.recipes import PUBLISHED
from emag_ros.recordings.reader import open_recording

pytest.importorskip("torch")


@pytest.mark.parametrize("network", [recipe.network for recipe in PUBLISHED])
def test_each_learns_and_forecasts_live_as_it_is_scored(network, model_file, prepared, shifts):
    model, footage = load_forecast_model(model_file(network)), Footage([prepared], ["train"])
    windows = find_windows(footage)
    ours, mean = (run_on_windows(m, footage, windows) for m in (model, load_forecast_model("mean")))
    assert np.nanmean(ours.own_frame.distance) < 0.8 * np.nanmean(mean.own_frame.distance)

    with open_recording(shifts.parent / "shift1.mp4") as recording:
        frames = (frame for frame in recording if frame.index <= windows.keyframes[3])
        _, seen, live = zip(*Pipeline(forecast_model=model_file(network)).run(frames), strict=True)

    def before_jpeg(frame):
        stored = Footage.pictures(footage, frame)
        picture, flow = encode_pictures(seen[frame])
        assert np.abs(stored.picture - picture.astype(int)).mean() < 4
        assert np.array_equal(stored.flow, flow)
        return stored._replace(picture=picture)

    footage.pictures = before_jpeg
    positions = run_on_windows(model, footage, windows[:4]).prediction.positions
    scored = homographies.apply(footage.view(0).to_pixels, positions[3])
    assert waypoints(live[-1]) == pytest.approx(scored, abs=0.01)


def test_the_paper_preset_runs_in_the_forecast_node(model_file, sample):
    pytest.importorskip("emag_ros.msg")
    from rig import rig

    from emag_ros.messages.reading import read_forecast

    path, images = model_file("paper"), [frame.image for frame in sample[:12]]
    with rig(forecast_model=str(path)) as nodes:
        for model in str(path), "hold", str(path):
            assert nodes.set_parameter("forecast", "forecast_model", model).successful
            nodes.plug_in(images[0])
            got, pipeline = read_forecast(nodes.forecast(*images)), Pipeline(forecast_model=model)
            wanted = [pipeline.update(image, 1 + n / 30) for n, image in enumerate(images)][-1]
            assert waypoints(got) == pytest.approx(waypoints(wanted), abs=0.01)


def test_a_replay_with_the_paper_preset_starts_and_ends(model_file, sample_bag):
    pytest.importorskip("emag_ros.msg")
    done = emag("run", "--forecast-model", model_file("paper"), "--bag", sample_bag)
    assert "paper.onnx on cpu" in done.stderr


def test_the_full_recipe_trains_its_cnns_and_a_frozen_one_does_not(model_file, prepared, tmp_path):
    from emag_ros.learning.training.checkpoints import Checkpoint

    frozen = Checkpoint.load(model_file("paper").with_suffix("")).parts["average"]
    settings = "width=32", "depth=1", "side=32", "steps=1", "batch_size=2"
    emag_here("train", "paper", prepared, "--out", tmp_path, *(f"--set={s}" for s in settings))
    full = Checkpoint.load(tmp_path).parts["average"]
    for name in "stem.0.weight", "stem.1.running_mean":
        rgb, flow = f"architecture.rgb_cnn.{name}", f"architecture.flow_cnn.{name}"
        assert frozen[rgb].equal(frozen[flow])  # both are still ImageNet's
        assert not full[rgb].equal(frozen[rgb])
        assert not full[flow].equal(frozen[flow])
    assert full["standard.homographies.deviation"][8] == 1
    assert 0 < full["standard.homographies.deviation"][2] < 0.2


def test_evaluate_reports_the_loss_between_splits_and_the_time(model_file, prepared, tmp_path):
    model = str(model_file("seq2seq"))
    options = ("--splits", "train", "val", "--systems", model, "--out", tmp_path)
    emag_here("evaluate", "forecaster", prepared, *options)
    row = json.loads((tmp_path / "results.json").read_text())["tables"]["all splits"][model]
    assert row["relative loss on val"] == pytest.approx(row["val ADE"] / row["train ADE"] - 1)
    assert row["ms a forecast"] > 0
    with pytest.raises(EmagError, match="it is a seq2seq model"):
        emag_here("train", "forecaster", prepared, "--from", model, "--out", tmp_path / "run")


def test_an_epoch_has_every_window_once_and_reads_no_later_picture(prepared):
    footage = Footage([prepared], ["train"])
    ends = training_ends(footage)
    batch = PublishedBatches(footage, ends, None, seed=0)(None, range(len(ends)))
    assert len(np.unique(batch["steps"], axis=0)) == len(ends)

    feed = FrameFeed({"lags": [0, 0.25, 0.5], "encoding_length": 1}, footage)
    arrays = feed.inputs(np.array([30, 92]), footage.oldest[[30, 92]]).arrays
    for picked, frames in zip(arrays["picked"], ([30, 26, 23], [92, 90, 90]), strict=True):
        wanted = [footage.pictures(frame).picture for frame in frames]
        assert np.array_equal(arrays["pictures"][picked - len(arrays["encodings"])], wanted)


@pytest.mark.parametrize("recipe", PUBLISHED)
def test_each_has_a_valid_recipe_for_a_cpu(recipe):
    path = Path(__file__).parents[3] / "config" / "training" / f"{recipe.network}_cpu.yaml"
    assert recipe().updated(read_yaml(path)) != recipe()
