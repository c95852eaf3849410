import json

import cv2
import numpy as np
import pytest
from commands import emag_here

from emag_ros import Pipeline
from emag_ros.core.boxes import iou
from emag_ros.learning.detection.augment.example import Example
from emag_ros.learning.detection.coco import coco_text, read_coco
from emag_ros.learning.detection.rendered import render_stills
from emag_ros.learning.detection.stills import LEFT_HAND, UNSIDED_HAND, TrainingData
from emag_ros.learning.training.recipes import DetectorRecipe
from emag_ros.perception.shipped import detector_path
from emag_ros.sample import Scene

torch = pytest.importorskip("torch")


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stills")
    (folder / "labels.json").write_text(coco_text(render_stills(folder, 6), folder))
    return folder / "labels.json"


@pytest.fixture(scope="module")
def dinov2(downloaded):
    downloaded("facebook/dinov2-small")


def test_fitting_the_targets_decodes_to_the_boxes():
    from emag_ros.learning.detection import heatmaps

    boxes, labels = np.array([[10.0, 30, 50, 80], [70, 20, 120, 60]]), np.array([1, 3])
    arrays = heatmaps.encode(Example(np.zeros((96, 128, 3), np.uint8), boxes, labels), 8)
    targets = {name: torch.tensor(array[None]) for name, array in arrays.items()}
    maps = torch.zeros(1, heatmaps.CHANNELS, 12, 16, requires_grad=True)
    optimiser = torch.optim.Adam([maps], 0.05)
    for _ in range(150):
        optimiser.zero_grad()
        sum(heatmaps.losses(maps, targets).values()).backward()
        optimiser.step()
    hands, objects = (found[0, 0].detach().numpy() for found in heatmaps.decode(maps, 8))
    assert iou(np.array([hands[:4], objects[:4]]), boxes).min() > 0.9
    assert hands[5] > 0.9


def test_scenes_come_round_again_in_new_colours(labels):
    from emag_ros.learning.detection.batches import DetectorBatches

    recipe = DetectorRecipe(steps=6, batch_size=4, showings=2)
    batches = DetectorBatches(TrainingData([read_coco(labels)]), [1], recipe, 32, 8)
    first, second, again, other_process = (
        batches(np.random.default_rng(start), range(start, start + 4, 2)) for start in (0, 4, 12, 1)
    )
    for name in first:
        assert np.array_equal(first[name], again[name]) == (name != "image")
    assert first["number"] != second["number"]
    assert not np.array_equal(first["scene"], second["scene"])
    assert not np.array_equal(first["scene"], other_process["scene"])


@pytest.mark.parametrize(("start", "distil"), [("default", True), ("accurate", False)])
def test_fine_tuning_a_shipped_detector_gives_a_model_that_runs(
    labels, sample, tmp_path, start, distil
):
    run, model = tmp_path / "run", tmp_path / "mine.onnx"
    settings = ["--set=steps=3", "--set=batch_size=4", "--set=rendered_share=0.2"]
    settings += [f"--set=distil={distil}", "--set=showings=2"]
    emag_here(
        "train", "detector", labels, "--val", labels, "--from", start, "--out", run, *settings
    )
    emag_here(
        "export", run, "--out", model, "--hand-threshold", 0.31, "--side", 236, "--int8", labels
    )
    assert model.stat().st_size == pytest.approx(detector_path(start, "cpu").stat().st_size, 0.2)
    pipeline = Pipeline(detector_model=model)
    assert pipeline.perception.detector.hand_threshold == 0.31
    assert pipeline.perception.detector.model.description["area"] == 236**2
    assert (
        iou(np.array(pipeline.update(sample[0].image, 0).left.box), sample[0].hand_boxes[0]) > 0.5
    )

    emag_here(
        "evaluate", "detector", labels, "--models", "default", model, "--out", tmp_path / "scores"
    )
    rows = json.loads((tmp_path / "scores" / "results.json").read_text())["tables"][str(labels)]
    assert min(row["hand F1"] for row in rows.values()) > 0.8


def test_a_hand_of_unknown_side_teaches_nothing_about_the_side():
    from emag_ros.learning.detection import heatmaps

    def side_loss(label):
        example = Example(np.zeros((64, 64, 3)), np.array([[10.0, 10, 50, 50]]), np.array([label]))
        targets = {name: torch.tensor(a[None]) for name, a in heatmaps.encode(example, 8).items()}
        return heatmaps.losses(torch.zeros(1, heatmaps.CHANNELS, 8, 8), targets)["side"]

    assert side_loss(UNSIDED_HAND) == 0 < side_loss(LEFT_HAND)


@pytest.mark.usefixtures("dinov2")
def test_the_accurate_backbone_is_dinov2_as_published(sample):
    from transformers import AutoModel

    from emag_ros.learning.detection.accurate import BACKBONE, WIDTH, Dinov2, standardised

    image = torch.tensor(cv2.resize(sample[0].image, (252, 252)))[None]
    with torch.no_grad():
        ours = Dinov2((1, 2), pretrained=True)(image)[0, ..., WIDTH:].flatten(0, 1)
        published = AutoModel.from_pretrained(BACKBONE)
        tokens = published(standardised(image), output_hidden_states=True).hidden_states[2][0, 1:]
    assert torch.allclose(ours, torch.nn.functional.layer_norm(tokens, [WIDTH]), atol=1e-3)


@pytest.mark.usefixtures("dinov2")
@pytest.mark.parametrize("teacher", [[], ["--teacher", "teacher"]], ids=["accurate", "open"])
def test_the_shipped_teachers_label_a_video(shifts, tmp_path, teacher):
    emag_here("label", shifts, "--split", "val", "--rate", 0.5, "--out", tmp_path, *teacher)
    stills, scene = read_coco(tmp_path / "labels.json"), Scene(0, (256, 192))
    assert stills
    for still in stills:
        truth = scene.render(int(still.path.stem.rpartition("-")[2]) / 15).hand_boxes
        assert iou(still.boxes[still.labels < 2], truth).min() > 0.4


@pytest.mark.usefixtures("dinov2")
def test_a_teachers_head_trains_on_cached_views(labels, tmp_path):
    from emag_ros.learning.training.checkpoints import Checkpoint

    emag_here(
        "train",
        "teacher",
        labels,
        "--out",
        tmp_path,
        "--set=steps=3",
        "--set=views=1",
        "--set=batch_size=2",
    )
    assert len(list(tmp_path.glob("views-*/*.npz"))) == 6
    assert Checkpoint.load(tmp_path).step == 3
