import shutil
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from commands import emag_here
from scenes import waypoints

from emag_ros import EmagError, Pipeline
from emag_ros.core.view import View
from emag_ros.forecasting import features
from emag_ros.forecasting.baselines import Hold
from emag_ros.forecasting.prediction import SHIPPED_FORECASTER, load_forecast_model
from emag_ros.learning.forecast import mirror
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.preparation.prepared import list_prepared, read_arrays
from emag_ros.learning.preparation.windows import find_windows
from emag_ros.learning.scoring.outcomes import run_on_windows
from emag_ros.learning.training.recipes import MODALITIES, ForecasterRecipe

torch = pytest.importorskip("torch")

from emag_ros.learning.export import check_agreement  # noqa: E402
from emag_ros.learning.forecast.batches import ForecastBatches  # noqa: E402
from emag_ros.learning.forecast.calibration import is_calibrated  # noqa: E402
from emag_ros.learning.forecast.losses import losses  # noqa: E402
from emag_ros.learning.forecast.network import CompactEmag  # noqa: E402
from emag_ros.learning.forecast.train import Splits  # noqa: E402
from emag_ros.learning.training.checkpoints import Checkpoint  # noqa: E402
from emag_ros.learning.training.loop import Task, fit  # noqa: E402
from emag_ros.learning.training.torch_model import TorchModel  # noqa: E402
from emag_ros.learning.training.weights import load_weights  # noqa: E402


def outcomes(model, prepared, split):
    footage = Footage([prepared], [split])
    return run_on_windows(model, footage, find_windows(footage)).own_frame


def test_fine_tuning_learns_the_footage_calibrates_and_exports(prepared, sample, tmp_path):
    run, model = tmp_path / "run", tmp_path / "mine.onnx"
    (tmp_path / "recipe.yaml").write_text("steps: 60\nbatch_size: 32\nlearning_rate: 1e-3\n")
    options = "--config", tmp_path / "recipe.yaml", "--out", run
    emag_here("train", "forecaster", prepared, "--from", "default", *options)
    emag_here("export", run, "--out", model)
    assert list(run.glob("events.out.tfevents.*"))

    mine, shipped = load_forecast_model(model), load_forecast_model("default")
    errors = [
        np.nanmean(outcomes(system, prepared, "train").distance)
        for system in (mine, shipped, Hold())
    ]
    assert errors[0] < 0.9 * min(errors[1:])
    assert np.mean(outcomes(mine, prepared, "val").mahalanobis_squared <= 4.605) == pytest.approx(
        0.9, abs=0.05
    )
    assert waypoints(Pipeline(forecast_model=model).update(sample[0].image, 0)).shape == (2, 4, 2)

    with pytest.raises(EmagError, match="a run with another recipe"):
        emag_here("train", "forecaster", prepared, "--from", "default", "--out", run)
    with pytest.raises(EmagError, match="a run with another --from"):
        emag_here("train", "forecaster", prepared, "--from", model, *options)
    with pytest.raises(EmagError, match="ONNX Runtime and torch differ"):
        check_agreement(mine, shipped, CompactEmag.example_inputs(2))


def test_an_interrupted_run_resumes_to_the_same_weights(prepared, tmp_path):
    recipe = ForecasterRecipe(steps=6, batch_size=8, checkpoint_every=2, width=16)
    batches = ForecastBatches(Footage([prepared]), recipe)

    def train(folder, interrupt_after=None):
        calls = []

        def loss(network, batch):
            if len(calls) == interrupt_after:
                raise KeyboardInterrupt
            calls.append(1)
            offsets = network.raw(batch["steps"], batch["appearance"], batch["extent"]).offsets
            return {"loss": (offsets - 0.1).square().mean()}

        torch.manual_seed(0)
        task = Task(CompactEmag(16, 1, dropout=0.1), batches, loss, lambda _: {}, asdict(recipe))
        return fit(task, recipe, folder).state_dict(), len(calls)

    straight, _ = train(tmp_path / "straight")
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "resumed", interrupt_after=3)
    assert Checkpoint.load(tmp_path / "resumed").step == 2
    resumed, steps_taken = train(tmp_path / "resumed")
    assert steps_taken == 4
    assert all(torch.equal(resumed[name], weights) for name, weights in straight.items())


@pytest.mark.parametrize(
    ("network", "settings"), [("forecaster", "width=16"), ("seq2seq", "width=16 hidden=8")]
)
def test_a_run_that_the_first_release_left_half_done_is_finished(
    network, settings, prepared, tmp_path
):
    run = shutil.copytree(
        Path(__file__).parents[2] / "stored/format-1/runs" / network, tmp_path / "r"
    )
    half = Checkpoint.load(run)
    with pytest.raises(EmagError, match="interrupted before calibrating"):
        emag_here("export", run, "--out", tmp_path / "model.onnx")
    options = [f"--set={s}" for s in f"{settings} steps=4 checkpoint_every=2 batch_size=8".split()]
    emag_here("train", network, prepared, "--out", run, *options)
    whole = Checkpoint.load(run)
    assert (half.step, whole.step, is_calibrated(whole)) == (2, 4, True)
    assert whole.record["description"] == half.record["description"]
    assert whole.parts["optimiser1"]["0/step"] == 4
    for name, weights in half.parts["network"].items():
        assert torch.allclose(whole.parts["network"][name], weights, atol=0.01)

    emag_here("train", network, prepared, "--out", run, *options)  # calibrates anew, and not twice
    again = Checkpoint.load(run).parts["average"]
    assert all(again[name].equal(weights) for name, weights in whole.parts["average"].items())


def test_a_run_knows_its_clips_by_their_content(prepared, tmp_path):
    settings = "--set=steps=1", "--set=batch_size=4", "--set=width=16", "--out", tmp_path / "run"
    emag_here("train", "forecaster", prepared, *settings)
    moved = shutil.copytree(prepared, tmp_path / "moved")
    emag_here("train", "forecaster", moved, *settings)
    arrays = read_arrays(part := moved / "shift2" / "part-000000.npz")
    arrays["rows"][50, features.CENTRE] += 0.01
    np.savez(part, **arrays)
    with pytest.raises(EmagError, match="a run with other data"):
        emag_here("train", "forecaster", moved, *settings)


def test_a_held_out_recording_is_not_trained_on_under_another_name(prepared, tmp_path):
    shutil.copytree(prepared / "shift0", tmp_path / "copy")
    replace(list_prepared(tmp_path)[0], split="train").save(tmp_path)
    with pytest.raises(
        EmagError, match="train clip copy is the same recording as the val clip shift0"
    ):
        Splits([prepared, tmp_path])


def test_the_shipped_file_is_this_network_in_standard_operators():
    graph = pytest.importorskip("onnx").load(SHIPPED_FORECASTER)
    assert [opset.domain for opset in graph.opset_import] == [""]
    shipped = load_forecast_model("default", "cpu")
    network = CompactEmag.described(shipped.description).eval()
    load_weights(network, SHIPPED_FORECASTER, "forecaster")
    check_agreement(TorchModel(network, {}), shipped, CompactEmag.example_inputs(2))


def test_a_mirrored_row_is_the_row_of_the_mirrored_scene(results):
    observation = results[40][0]
    in_mirror = replace(observation, view=View(320, 240, "mirrored"), hands=observation.hands[::-1])
    row, mirrored_row = map(features.encode, (observation, in_mirror))
    patches = features.encode_appearance(observation, row)
    mirrored_patches = features.encode_appearance(in_mirror, mirrored_row)
    assert row[mirror.ROW_ORDER] * mirror.ROW_SIGNS == pytest.approx(mirrored_row, abs=0.01)
    assert patches[mirror.PATCH_ORDER, :, ::-1] == pytest.approx(
        mirrored_patches.astype(int), abs=1
    )


@pytest.mark.parametrize("modality", [*MODALITIES, "scene_flow"])
def test_an_ablated_input_has_no_effect(modality):
    inputs, changed = CompactEmag.example_inputs(2), CompactEmag.example_inputs(2)
    steps = changed["steps"]
    hand_flow = np.arange(features.ROW_LENGTH)[features.HAND_FLOW].reshape(2, -1, 2)
    behind = hand_flow[:, features.BACKGROUND].ravel()
    columns = {
        "objects": np.r_[2 * features.BOX_FIELDS : features.BOXES.stop],
        "flow": np.r_[np.setdiff1d(hand_flow, behind), features.SCENE_FLOW],
        "ego_motion": np.r_[behind, features.EGO, features.EGO_KNOWN],
        "scene_flow": features.SCENE_FLOW,
    }
    if modality == "appearance":
        changed["appearance"] = 255 - changed["appearance"]
    else:
        steps[..., columns[modality]] += np.linspace(0, 0.2, steps.shape[1])[::-1, None]
    for without in (), [modality]:
        network = CompactEmag(16, 1, without).eval()
        torch.nn.init.normal_(network.hand_head[-1].weight)
        first, second = (TorchModel(network, {}).run(given)[0] for given in (inputs, changed))
        assert np.array_equal(first, second) == bool(without)


def a_batch(prepared, **settings):
    batches = ForecastBatches(Footage([prepared]), ForecasterRecipe(**settings))
    return batches(np.random.default_rng(0), range(64))


def test_box_noise_jolts_the_past_boxes_and_not_the_truth_or_the_flow(prepared):
    clean, noisy = a_batch(prepared), a_batch(prepared, box_noise=0.1)
    assert np.array_equal(clean["future"], noisy["future"])
    assert np.array_equal(*(batch["steps"][..., features.MOTIONS] for batch in (clean, noisy)))
    before, after = (features.hand_boxes(batch["steps"]) for batch in (clean, noisy))
    there = before[..., features.PRESENT] > 0
    assert not after[~there].any()
    jolts = np.abs(after - before)[there][:, features.CENTRE] / before[there][:, features.SIZE]
    assert 0.02 < np.median(jolts) < 0.1


def test_the_area_weight_shrinks_wide_ellipses_more_than_narrow_ones(prepared):
    batch = {name: torch.tensor(values) for name, values in a_batch(prepared).items()}
    outputs = CompactEmag(16, 1).raw(batch["steps"], batch["appearance"], batch["extent"])

    def pull(log_deviation):
        size = torch.tensor(log_deviation, requires_grad=True)
        sized = outputs._replace(ellipses=outputs.ellipses + size * torch.tensor([1, 1, 0]))
        weighted, plain = (
            losses(sized, batch["steps"], batch["future"], ForecasterRecipe(area_weight=weight))
            for weight in (0.1, 0)
        )
        return torch.autograd.grad(weighted["ellipse"] - plain["ellipse"], size)[0]

    assert pull(1.0) > 10 * pull(-1.0) > 0
