import json

import numpy as np
import pytest
from commands import emag_here

from emag_ros import Pipeline
from emag_ros.core.boxes import iou
from emag_ros.learning.detection import augment
from emag_ros.learning.detection.coco import Still, coco_text, read_coco
from emag_ros.learning.detection.rendered import render_stills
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


@pytest.mark.parametrize("seed", range(12))
def test_a_reframed_box_stays_on_its_hand_and_a_flip_swaps_its_side(seed):
    image = np.zeros((240, 320, 3), np.uint8)
    image[100:140, 140:160], image[100:140, 160:180] = (255, 0, 0), (0, 0, 255)
    hand, rng = np.array([[140.0, 100, 180, 140]]), np.random.default_rng(seed)
    view, (box,), (label,) = augment.reframe(image, hand, np.array([0]), (416, 416), 240 * 320, rng)
    blue, red = (
        np.argwhere(view[..., channel] > 128).mean(axis=0)[::-1] + 0.5 for channel in (0, 2)
    )
    assert (blue + red) / 2 == pytest.approx((box[:2] + box[2:]) / 2, abs=0.7)
    assert label == int(blue[0] > red[0])


def test_fitting_the_targets_decodes_to_the_boxes():
    from emag_ros.learning.detection import heatmaps

    boxes, labels = np.array([[10.0, 30, 50, 80], [70, 20, 120, 60]]), np.array([1, 3])
    arrays = heatmaps.encode(Still(None, boxes, labels), boxes, labels, (128, 96), 8)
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


def test_fine_tuning_the_shipped_detector_gives_a_model_that_runs(labels, sample, tmp_path):
    run, model = tmp_path / "run", tmp_path / "mine.onnx"
    settings = ["--set=steps=3", "--set=batch_size=4", "--set=rendered_share=0.2"]
    emag_here(
        "train", "detector", labels, "--val", labels, "--from", "default", "--out", run, *settings
    )
    emag_here("export", run, "--out", model, "--hand-threshold", 0.31, "--int8", labels)
    pipeline = Pipeline(detector_model=model)
    assert pipeline.perception.detector.hand_threshold == 0.31
    assert (
        iou(np.array(pipeline.update(sample[0].image, 0).left.box), sample[0].hand_boxes[0]) > 0.5
    )

    emag_here(
        "evaluate", "detector", labels, "--models", "default", model, "--out", tmp_path / "scores"
    )
    rows = json.loads((tmp_path / "scores" / "results.json").read_text())["tables"][str(labels)]
    assert min(row["hand F1"] for row in rows.values()) > 0.8


@pytest.mark.usefixtures("dinov2")
def test_the_shipped_teacher_labels_a_video(shifts, tmp_path):
    emag_here("label", shifts, "--split", "val", "--rate", 0.5, "--out", tmp_path)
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
