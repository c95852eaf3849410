"""The one training loop: seeded, resumable, and the same for every network."""

import copy
import json
import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from emag_ros.arrays import Array
from emag_ros.errors import EmagError
from emag_ros.learning.checkpoints import FILE_NAME, Checkpoint
from emag_ros.learning.optimiser import make_optimisers
from emag_ros.learning.recipes import Schedule

Network = TypeVar("Network", bound=nn.Module)
Batches = Callable[[np.random.Generator], Mapping[str, Array]]

_log = logging.getLogger(__name__)
_LOADER_PROCESSES_FOR_A_GPU = 8  # on a CPU, they would only take cores from the network


@dataclass(frozen=True)
class Task(Generic[Network]):
    """What to train, on what, toward what."""

    network: Network
    batches: Batches
    losses: Callable[[Network, dict[str, Tensor]], dict[str, Tensor]]  # summed
    validate: Callable[[Network], dict[str, float]]
    record: dict[str, Any]  # the description, recipe and data; a run resumes only under the same


def fit(task: Task[Network], schedule: Schedule, folder: Path) -> Network:
    """Train, or go on from the checkpoint in `folder`. Returns the weights' moving average."""
    on_gpu = torch.cuda.is_available()
    device = torch.device("cuda" if on_gpu else "cpu")
    state = _State(task.network.to(device), schedule)
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / FILE_NAME).exists():
        state.restore(_checkpoint_to_resume(folder, task.record))

    loader = DataLoader(
        _BatchByStep(task.batches, schedule.seed),
        batch_size=None,
        sampler=range(state.step, schedule.steps),
        num_workers=_LOADER_PROCESSES_FOR_A_GPU if on_gpu else 0,
        multiprocessing_context="fork" if on_gpu else None,  # the workers share the mapped data
    )
    progress = tqdm(loader, "training", schedule.steps, initial=state.step, disable=None)
    with SummaryWriter(str(folder), purge_step=state.step + 1) as curves:
        for batch in progress:
            torch.manual_seed(schedule.seed * schedule.steps + state.step)  # dropout, on resuming
            with torch.autocast(device.type, torch.bfloat16, enabled=on_gpu):
                terms = task.losses(state.network, {k: v.to(device) for k, v in batch.items()})
            state.descend(torch.stack(list(terms.values())).sum())
            if state.step % 10 == 0:
                for name, term in terms.items():
                    curves.add_scalar(f"loss/{name}", term.item(), state.step)
            if state.step % schedule.checkpoint_every == 0 or state.step == schedule.steps:
                state.checkpoint(task.record).save(folder)
                scores = task.validate(state.average)
                for name, score in scores.items():
                    curves.add_scalar(f"validation/{name}", score, state.step)
                listed = "".join(f"  {name} {score:.3f}" for name, score in scores.items())
                _log.info("step %d of %d%s", state.step, schedule.steps, listed)
    return state.average.cpu()


def _checkpoint_to_resume(folder: Path, record: dict[str, Any]) -> Checkpoint:
    checkpoint = Checkpoint.load(folder)
    as_stored = json.loads(json.dumps(record))
    changed = [name for name in record if checkpoint.record.get(name) != as_stored[name]]
    if changed:
        raise EmagError(
            f"{folder}: it holds a run with another {' and '.join(changed)}; choose a new folder"
        )
    _log.info("resuming from step %d", checkpoint.step)
    return checkpoint


class _BatchByStep(Dataset[Mapping[str, Array]]):
    """A step's batch depends on the seed and the step alone, so a resumed run is the same run."""

    def __init__(self, batches: Batches, seed: int) -> None:
        self._batches, self._seed = batches, seed

    def __getitem__(self, step: int) -> Mapping[str, Array]:
        return self._batches(np.random.default_rng([self._seed, step]))


class _State(Generic[Network]):
    """The network, its moving average and its optimisers, at some step."""

    def __init__(self, network: Network, schedule: Schedule) -> None:
        self.step = 0
        self.network = network.train()
        self.average = copy.deepcopy(network).eval()
        self._schedule = schedule
        self._optimisers = make_optimisers(
            network, schedule.optimiser, schedule.learning_rate, schedule.weight_decay
        )

    def descend(self, loss: Tensor) -> None:
        if not loss.isfinite():
            raise EmagError(f"the loss is {loss.item()} at step {self.step}; lower learning_rate")
        self.network.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self.network.parameters(), 10.0)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = self._learning_rate()
            optimiser.step()
        self.step += 1

        newest_share = min(1.0, 30 / self.step)  # averages over the last thirtieth of the run
        for mean, value in zip(
            self.average.state_dict().values(), self.network.state_dict().values(), strict=True
        ):
            if mean.is_floating_point():
                mean.lerp_(value, newest_share)

    def _learning_rate(self) -> float:
        """Linear warm-up, then a cosine down to zero."""
        done, warm_up = (self.step + 0.5) / self._schedule.steps, self._schedule.warm_up
        if done < warm_up:
            return self._schedule.learning_rate * done / warm_up
        angle = math.pi * (done - warm_up) / (1 - warm_up)
        return self._schedule.learning_rate * (1 + math.cos(angle)) / 2

    def checkpoint(self, record: dict[str, Any]) -> Checkpoint:
        parts = {"network": self.network.state_dict(), "average": self.average.state_dict()}
        for number, optimiser in enumerate(self._optimisers):
            parts[f"optimiser{number}"] = {
                f"{index}/{name}": value
                for index, state in optimiser.state_dict()["state"].items()
                for name, value in state.items()
            }
        return Checkpoint(self.step, record, parts)

    def restore(self, checkpoint: Checkpoint) -> None:
        self.step = checkpoint.step
        self.network.load_state_dict(checkpoint.parts["network"])
        self.average.load_state_dict(checkpoint.parts["average"])
        for number, optimiser in enumerate(self._optimisers):
            saved = optimiser.state_dict()
            for key, value in checkpoint.parts[f"optimiser{number}"].items():
                index, name = key.split("/")
                saved["state"].setdefault(int(index), {})[name] = value
            optimiser.load_state_dict(saved)
