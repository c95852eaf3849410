import numpy as np
import pytest

torch = pytest.importorskip("torch")

from emag_ros.learning.detection import heatmaps  # noqa: E402
from emag_ros.learning.detection.augment.blending import blend  # noqa: E402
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
def view(sample):
    return sample[0].image[16:], sample[0].hand_boxes - (0, 16, 0, 16)


def batch_of(image, boxes):
    arrays = heatmaps.encode(Example(image, boxes, np.arange(len(boxes))), FastNetwork.stride)
    return {name: torch.tensor(array[None]) for name, array in {"image": image, **arrays}.items()}


def taught(student, batch, **settings):
    torch.manual_seed(0)
    teacher = float_detector_path("accurate")
    return Distillation(student, teacher, DetectorRecipe(**settings)).losses(student, batch)


def test_the_teacher_softens_a_missing_label_and_one_on_nothing(student, view):
    image, boxes = view
    for batch in batch_of(image, boxes[:0]), batch_of(np.full_like(image, 100), boxes):
        untaught = heatmaps.losses(student.maps(batch["image"]), batch)["hand"]
        assert taught(student, batch, distilled_share=1)["hand"] < 0.3 * untaught


def test_blends_are_labelled_by_the_teacher_alone(student, view):
    image, boxes = view
    right, wrong = (batch_of(image, labelled) for labelled in (boxes, boxes[::-1]))

    def cost_of_swapped_sides(blends):
        losses = [taught(student, batch, blends=blends)["side"] for batch in (wrong, right)]
        return (losses[0] - losses[1]).item()

    assert cost_of_swapped_sides(3) == pytest.approx(cost_of_swapped_sides(0) / 4, rel=0.01)
    assert cost_of_swapped_sides(0) > 1


def test_a_network_that_imitates_itself_has_nothing_to_learn(student, view):
    maps = student.maps(torch.tensor(view[0][None])).detach().requires_grad_()
    targets = heatmaps.imitating(maps.detach())
    losses = heatmaps.losses(maps, targets)
    assert targets["box_weights"][0, 0].sum() == pytest.approx(1.5, abs=0.5)  # two hands
    assert losses["hand"] + losses["hand_box"] + losses["object_box"] < 1e-4
    losses["side"].backward()
    assert maps.grad.abs().max() < 1e-6


def test_blends_mix_two_views_and_leave_grey_grey():
    torch.manual_seed(0)
    views = torch.tensor([40, 200], dtype=torch.uint8)[:, None, None, None].expand(2, 32, 48, 3)
    blends = blend(views, 64).int()
    assert blends.shape == (64, 32, 48, 3)
    assert blends.min() >= 39
    assert blends.max() <= 200
    assert (blends.amax(3) - blends.amin(3)).max() <= 1
    assert 10 < (blends.amax((1, 2, 3)) - blends.amin((1, 2, 3)) > 100).sum() < 40
