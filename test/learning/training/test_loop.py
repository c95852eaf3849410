"""The training loop, on networks so small that the right weights are known."""

import math
from dataclasses import asdict, dataclass, replace

import numpy as np
import pytest

from emag_ros import EmagError
from emag_ros.core.settings import setting
from emag_ros.learning.training.recipes import Schedule

torch = pytest.importorskip("torch")

from emag_ros.learning.training.checkpoints import Checkpoint  # noqa: E402
from emag_ros.learning.training.loop import Task, fit  # noqa: E402

SHORT = Schedule(steps=4, learning_rate=0.01, weight_decay=0, optimiser="adamw")


def layers(*names, start=0.0):
    network = torch.nn.ModuleDict({name: torch.nn.Linear(16, 16) for name in names})
    for parameter in network.parameters():
        torch.nn.init.constant_(parameter, start)
    return network


def descend(network, schedule, folder, record=(), slowed=(), seen=None):
    """Every gradient is the same, so that AdamW lowers each weight by just the learning rate."""

    def losses(network, _):
        if seen is not None:
            seen.append(next(network.parameters())[0, 0].item())
        return {"sum": sum(parameter.sum() for parameter in network.parameters()) / 100}

    record = {"recipe": asdict(schedule), **dict(record)}
    task = Task(network, lambda *_: {"x": np.zeros(1)}, losses, lambda _: {}, record, dict(slowed))
    return fit(task, schedule, folder)


def test_the_rate_rises_in_a_line_and_falls_in_a_cosine(tmp_path):
    seen = []
    descend(layers("a"), replace(SHORT, steps=10, warm_up=0.2), tmp_path, seen=seen)
    falling = [(1 + math.cos(math.pi * (step + 0.5) / 8)) / 2 for step in range(7)]
    assert -np.diff(seen) / 0.01 == pytest.approx([0.25, 0.75, *falling], abs=1e-4)


@pytest.mark.parametrize(("fraction", "lags"), [(0, False), (0.5, True)])
def test_the_model_is_an_average_of_the_last_weights(fraction, lags, tmp_path):
    class Averaged(Schedule):
        averaged_share = fraction

    network, seen = layers("a"), []
    average = descend(network, Averaged(**asdict(SHORT) | {"steps": 8}), tmp_path, seen=seen)
    mean, last = average["a"].weight[0, 0].item(), network["a"].weight[0, 0].item()
    assert last < mean < seen[4] if lags else mean == pytest.approx(last)


def test_slowed_submodules_take_a_fraction_of_the_rate_without_muon_or_decay(tmp_path):
    network = layers("backbone", "frozen", "head", start=1.0)
    network["frozen"].requires_grad_(False)
    schedule = replace(SHORT, optimiser="muon", weight_decay=1.0)
    descend(network, schedule, tmp_path, slowed={"backbone": 0.1, "frozen": 0.5})
    moved = {name: 1 - weights.mean().item() for name, weights in network.state_dict().items()}
    assert moved["head.bias"] == pytest.approx(0.02, rel=0.05)
    for name in "backbone.weight", "backbone.bias":
        assert moved[name] == pytest.approx(0.1 * moved["head.bias"], rel=1e-3)
    assert moved["frozen.weight"] == 0
    assert "0/momentum" in Checkpoint.load(tmp_path).parts["optimiser0"]


def test_a_run_resumes_under_a_record_that_has_only_grown(tmp_path):
    @dataclass(frozen=True)
    class Later(Schedule):
        blur: float = setting(0.5, "A setting that the first release lacked.")

    first = {"description": {"kind": "detector"}, "data": 3}
    grown = {"description": {"kind": "detector", "backbone": "b"}, "data": 3, "content": "abc"}
    descend(layers("a"), SHORT, tmp_path, first)
    seen = []
    descend(layers("a"), Later(**asdict(SHORT)), tmp_path, grown, seen=seen)
    assert not seen
    with pytest.raises(EmagError, match="a run with another recipe;"):
        descend(layers("a"), Later(**asdict(SHORT), blur=0.1), tmp_path, grown)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"content": "new", "data": 4}, "other data"),
        ({"start": "model"}, "another --from"),
        ({"description": {"shape": {"width": 32}}}, "another description"),
    ],
)
def test_another_run_is_refused(change, cause, tmp_path):
    record = {"description": {"shape": {"width": 16}}, "data": 3, "content": "old", "start": None}
    descend(layers("a"), SHORT, tmp_path, record)
    with pytest.raises(EmagError, match=f"a run with {cause};"):
        descend(layers("a"), SHORT, tmp_path, record | change)
