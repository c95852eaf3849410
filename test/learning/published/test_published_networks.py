"""EMAG as published and its baselines, against their descriptions."""

import numpy as np
import pytest

from emag_ros.core import homographies
from emag_ros.forecasting.features import BOX_FIELDS, CENTRE, IN_HISTORY, PRESENT, SCORE, UNSEEN_FOR
from emag_ros.learning.training.recipes import MODALITIES, PaperRecipe

torch = pytest.importorskip("torch")

from emag_ros.learning.catalogue import described  # noqa: E402
from emag_ros.learning.published.i3d import I3d  # noqa: E402
from emag_ros.learning.published.layers import Encoder, StepDecoder  # noqa: E402
from emag_ros.learning.published.oct import ObjectCentricTransformer  # noqa: E402
from emag_ros.learning.published.paper import PaperEmag  # noqa: E402
from emag_ros.learning.published.resnet import ResNet  # noqa: E402
from emag_ros.learning.published.task import Published, Window  # noqa: E402


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def paper():
    return Published(PaperEmag(32, 2, 32, ego_weight=1), from_last_position=False).eval()


def random_window(encoding_length):
    present, known = torch.ones(1, 8, 4, dtype=torch.bool), torch.ones(1, 8, 1, dtype=torch.bool)
    encodings, homographies = torch.randn(1, 8, encoding_length), torch.randn(1, 8, 9)
    return Window(torch.randn(1, 8, 4, 4), present, encodings, homographies, known, known)


def inputs_of(network, count=3):
    return {name: torch.tensor(array) for name, array in network.example_inputs(count).items()}


def test_the_paper_preset_has_the_published_size_and_schedule():
    recipe = PaperRecipe()
    sizes = {name: p.numel() for name, p in PaperEmag(**recipe.shape()).named_parameters()}
    in_cnns = sum(size for name, size in sizes.items() if "_cnn." in name)
    assert in_cnns == 2 * 11_176_512  # ResNet-18 without its classifier
    assert sum(sizes.values()) - in_cnns == pytest.approx(24.5e6, rel=0.05)
    assert (recipe.optimiser, recipe.learning_rate, recipe.weight_decay) == ("adamw", 2e-4, 1e-3)
    assert (recipe.batch_size, recipe.epochs, recipe.epochs * recipe.warm_up) == (64, 30, 5)
    assert (recipe.side, recipe.freeze, recipe.ego_weight) == (224, False, 1)


def test_the_losses_are_the_papers(paper):
    batch, rng = inputs_of(paper), np.random.default_rng(0)
    batch["extent"][:] = torch.tensor([16 / 9, 1])
    offsets = paper(**batch)[0].detach().numpy()
    now = batch["steps"][:, 0, : 2 * BOX_FIELDS].reshape(3, 2, 1, -1)[..., CENTRE].numpy()
    misses = rng.normal(0, 8, (3, 4, 2, 2))  # pixels
    misses[0, 1:, 0] = np.nan
    batch["later"] = torch.tensor((now + offsets).swapaxes(1, 2) + misses / 256).float()
    batch["later_homographies"] = torch.rand(3, 4, 3, 3)
    batch["later_homographies"][1, 2] = torch.nan  # an unknown one is no target
    batch["recorded"] = torch.ones(3, 4, dtype=torch.bool)
    losses = paper.losses(batch)

    size = np.abs(misses)
    smooth = np.where(size < 5, size**2 / 10, size - 2.5)
    assert losses["hand"].item() == pytest.approx(np.nansum(smooth) / (3 * 4 * 4), rel=1e-3)
    estimate = paper.architecture(paper._window(batch["steps"], batch["extent"], batch)[0])
    squares = (estimate.homographies - batch["later_homographies"].flatten(2)).square()
    assert losses["ego_motion"].item() == pytest.approx(squares.nansum().item() / (3 * 9 * 4))


def test_the_forecast_homographies_are_composed(paper):
    steps = homographies.from_corner_offsets(np.random.default_rng(0).normal(0, 0.03, (4, 4, 2)))
    corners = paper._corners(torch.tensor(steps).float().reshape(1, 4, 9))[0, -1].numpy()
    whole = steps[3] @ steps[2] @ steps[1] @ steps[0]
    wanted = homographies.apply(whole, homographies.CORNERS) - homographies.CORNERS
    assert corners == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(
    "make",
    [lambda: PaperEmag(32, 2, 32, 1), lambda: ObjectCentricTransformer(32, 2, 1, "resnet18", 32)],
)
def test_a_missing_box_is_masked_and_a_present_one_is_read(make):
    network = make().eval()
    window = random_window(network.encoding_length)
    window.present[:, 3, 2] = False
    for box in 2, 3:
        moved = window.boxes.clone()
        moved[:, 3, box] += 5
        same = torch.equal(network(window).hands, network(window._replace(boxes=moved)).hands)
        assert same == (box == 2)


@pytest.mark.parametrize("modality", MODALITIES)
def test_an_ablated_input_has_no_effect(modality):
    window = random_window(1024)
    changed = Window(*(part.clone() for part in window))
    {
        "objects": changed.boxes[:, :, 2:],
        "appearance": changed.encodings[..., :512],
        "flow": changed.encodings[..., 512:],
        "ego_motion": changed.homographies,
    }[modality].normal_()
    for without in (), [modality]:
        network = PaperEmag(16, 1, 32, 1, without).eval()
        pairs = zip(network(window)[:2], network(changed)[:2], strict=True)
        assert all(torch.equal(*pair) for pair in pairs) == bool(without)


@pytest.mark.parametrize(
    ("hidden", "changed"),
    [
        ({UNSEEN_FOR: 0.1}, ("steps", (0, 3, CENTRE))),  # a bridged hand
        ({2 * BOX_FIELDS + SCORE: 0.45}, ("steps", (0, 3, 2 * BOX_FIELDS + 1))),
        ({IN_HISTORY: 0}, ("encodings", 3)),
    ],
)
def test_what_was_not_observed_is_masked(paper, hidden, changed):
    inputs = inputs_of(paper)
    inputs["picked"][0] = torch.tensor([0, 0, 0, 3, 0, 0, 0, 0])
    for box in 0, 2:
        inputs["steps"][0, 3, box * BOX_FIELDS + PRESENT] = 1
        inputs["steps"][0, 3, box * BOX_FIELDS + SCORE] = 0.9
    inputs["steps"][0, 0, PRESENT] = 1
    for fields in {}, hidden:
        for field, value in fields.items():
            inputs["steps"][0, 3, field] = value
        before = paper(**inputs)[0][0]
        inputs[changed[0]][changed[1]] += 1
        assert torch.equal(paper(**inputs)[0][0], before) == bool(fields)


def test_an_unknown_homography_is_masked_and_is_not_a_still_head(paper):
    inputs, windows = inputs_of(paper), []
    for homography in torch.eye(3), torch.full((3, 3), torch.nan):
        inputs["homographies"][:, 3] = homography
        windows.append(paper._window(inputs["steps"], inputs["extent"], inputs)[0])
    for window, masked in zip(windows, (False, True), strict=True):
        moved = window.homographies.clone()
        moved[:, 3] += 1
        estimates = (
            paper.architecture(w).hands for w in (window, window._replace(homographies=moved))
        )
        assert torch.equal(*estimates) == masked


def test_the_transformers_are_the_authors_unless_the_weights_are_older():
    shape = {"width": 64, "depth": 2, "side": 32, "ego_weight": 1}
    first = {"network": "paper", "shape": shape, "from_last_position": False}
    for description, kind in (first, "ReLU"), (first | {"activation": "gelu"}, "GELU"):
        encoder = described(description).architecture.encoder
        assert {type(block.mlp[2]).__name__ for block in encoder} == {kind}
    assert [block.drop.drop_prob for block in encoder] == [0, 0.1]
    assert encoder[0].mlp[1].weight.std().item() == pytest.approx(0.02, rel=0.05)


def test_a_hand_that_is_never_seen_is_still_forecast(paper):
    inputs = inputs_of(paper)
    inputs["steps"][..., PRESENT] = inputs["steps"][..., BOX_FIELDS + PRESENT] = 0
    assert all(output.isfinite().all() for output in paper(**inputs))


def test_sparing_the_unread_tokens_changes_nothing():
    encoder, tokens = Encoder(16, 2).eval(), torch.randn(2, 9, 16)
    assert torch.allclose(encoder(tokens, None, 3), encoder(tokens, None, 9)[:, :3], atol=1e-5)


def test_a_decoder_step_attends_to_the_steps_before_it():
    decoder, (memory, last) = StepDecoder(16, 2).eval(), torch.randn(2, 1, 1, 16)
    outputs = []
    for first in torch.randn(2, 1, 1, 16):
        earlier = []
        decoder(first, earlier, memory, None)
        outputs.append(decoder(last, earlier, memory, None))
    assert not torch.allclose(*outputs, atol=1e-3)


@pytest.mark.parametrize("backbone", ["resnet18", "resnet50"])
def test_an_inflated_stage_sees_a_still_clip_as_the_flat_one_sees_the_picture(backbone, downloaded):
    pretrained = backbone == "resnet18"  # an untrained block starts as the identity
    if pretrained:
        downloaded("timm/resnet18.a1_in1k")
    flat = ResNet(backbone, 64, pretrained).eval()
    torch.manual_seed(0)
    network, picture = I3d(backbone, 64, 4, pretrained).eval(), torch.randn(1, 3, 64, 64)
    clip = network.cnn(picture)[:, :, None].expand(-1, -1, 16, -1, -1)
    assert torch.allclose(network.inflated(clip)[:, :, 3], flat(picture), atol=1e-3)


def test_oct_pools_the_features_under_each_box():
    network = ObjectCentricTransformer(16, 1, 1, "resnet18", 64).eval()
    picture, boxes = torch.randn(1, 3, 64, 64), torch.zeros(1, 4, 4)
    boxes[0, 0] = torch.tensor([0.6, 0.1, 0.9, 0.4])  # inside the top right cell
    features, crops = network.cnn(picture)[0], network.encode(picture, None, boxes).reshape(5, -1)
    assert torch.allclose(crops[0], features[:, 0, 1], atol=1e-5)
    assert torch.allclose(crops[4], features.mean((1, 2)), atol=1e-5)
    assert not crops[1].any()
