import numpy as np
import pytest

torch = pytest.importorskip("torch")

from emag_ros.learning.detection import heatmaps  # noqa: E402
from emag_ros.learning.detection.augment.example import Example  # noqa: E402
from emag_ros.learning.detection.distillation import Distillation  # noqa: E402
from emag_ros.learning.detection.fast import FastNetwork  # noqa: E402
from emag_ros.learning.training.recipes import DetectorRecipe  # noqa: E402
from emag_ros.learning.training.weights import load_weights  # noqa: E402
from emag_ros.perception.shipped import float_detector_path  # noqa: E402


@pytest.fixture
def student():
    network = FastNetwork().eval()
    load_weights(network, float_detector_path("fast"), "detector")
    return network


@pytest.fixture
def distillation(student):
    return Distillation(student, float_detector_path("accurate"), DetectorRecipe(showings=2))


@pytest.fixture
def view(sample):
    return sample[0].image[16:], sample[0].hand_boxes - (0, 16, 0, 16)


def batch_of(image, boxes, scene, number):
    targets = heatmaps.encode(Example(image, boxes, np.arange(len(boxes))), FastNetwork.stride)
    arrays = {"image": image, "scene": scene, **targets}
    batch = {name: torch.tensor(array[None]) for name, array in arrays.items()}
    return {**batch, "number": torch.tensor(number)}


def test_the_teacher_softens_a_missing_label_and_one_on_nothing(student, distillation, view):
    image, boxes = view
    blank = np.full_like(image, 100)
    for batch in batch_of(image, boxes[:0], image, 0), batch_of(blank, boxes, blank, 1):
        untaught = heatmaps.losses(student.maps(batch["image"]), batch)["hand"]
        assert distillation.losses(student, batch)["hand"] < 0.3 * untaught


def test_the_teacher_sees_a_scene_once_and_never_the_view(student, distillation, view):
    image, boxes = view
    blank = np.full_like(image, 100)

    def loss(scene, number):
        return distillation.losses(student, batch_of(image, boxes, scene, number))["hand"].item()

    agreeing = loss(image, 0)
    assert loss(blank, 1) > 2 * agreeing
    assert loss(blank, 0) == agreeing
