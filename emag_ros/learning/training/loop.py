"""The one training loop: seeded, resumable, and the same for every network."""

import logging
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import cv2
import numpy as np
import torch
from timm.scheduler import CosineLRScheduler
from timm.utils import ModelEmaV3
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from emag_ros.core.arrays import Array
from emag_ros.core.cores import usable_cores
from emag_ros.core.errors import EmagError
from emag_ros.learning.training import processes
from emag_ros.learning.training.checkpoints import Checkpoint, check_resumable
from emag_ros.learning.training.optimiser import make_optimisers
from emag_ros.learning.training.recipes import Schedule

Network = TypeVar("Network", bound=nn.Module)
# Called with a random generator, and the running numbers of the examples that are wanted.
Batches = Callable[[np.random.Generator, range], Mapping[str, Array]]

_log = logging.getLogger(__name__)
_MOST_LOADERS = 16  # processes for one GPU


@dataclass(frozen=True)
class Task(Generic[Network]):
    """A network, its data and its losses.

    `record` says what the run is, and `check_resumable` describes it. `slowed` gives some
    submodules, by name, a fraction of the learning rate, as a pretrained backbone needs. AdamW
    optimises those without weight decay, whatever the recipe's optimiser.
    """

    network: Network
    batches: Batches
    losses: Callable[[Network, dict[str, Tensor]], dict[str, Tensor]]  # summed
    validate: Callable[[Network], dict[str, float]]
    record: dict[str, Any]
    slowed: Mapping[str, float] = field(default_factory=dict)


def fit(task: Task[Network], schedule: Schedule, folder: Path) -> Network:
    """Train, or go on from the checkpoint in `folder`. Returns the weights' moving average.

    Under torchrun the processes share each batch, and the first alone validates and writes.
    """
    rank, count, device = processes.rank(), processes.count(), processes.device()
    if schedule.batch_size < 2 * count:
        raise EmagError(f"batch_size is {schedule.batch_size}: {count} processes need 2 each")
    state = _State(task.network.to(device), schedule, task.slowed)
    folder.mkdir(parents=True, exist_ok=True)
    if checkpoint := check_resumable(folder, task.record, schedule):
        _log.info("resuming from step %d", checkpoint.step)
        state.restore(checkpoint)
    objective: nn.Module = _Objective(task)
    if count > 1:
        objective = DistributedDataParallel(objective)

    on_gpu = device.type == "cuda"
    loader = _loader(_BatchByStep(task.batches, schedule, rank, count), state.step, on_gpu)
    hidden = True if rank else None
    writer = nullcontext() if rank else SummaryWriter(str(folder), purge_step=state.step + 1)
    with writer as curves:
        for batch in tqdm(loader, "training", schedule.steps, initial=state.step, disable=hidden):
            # Seeded anew, so that dropout is the same after resuming.
            torch.manual_seed((schedule.seed * schedule.steps + state.step) * count + rank)
            moved = {name: values.to(device, non_blocking=True) for name, values in batch.items()}
            with torch.autocast(device.type, torch.bfloat16, enabled=on_gpu):
                terms = objective(moved)
            state.descend(torch.stack(list(terms.values())).sum())
            if curves is None:
                continue
            if state.step % 10 == 0:
                for name, term in terms.items():
                    curves.add_scalar(f"loss/{name}", term.item(), state.step)
            if state.step % schedule.checkpoint_every == 0 or state.step == schedule.steps:
                state.checkpoint(task.record).save(folder)
                _report(task.validate(state.average), curves, state.step, schedule.steps)
    return state.average


def _loader(batches: "_BatchByStep", first_step: int, on_gpu: bool) -> DataLoader[Any]:
    steps = range(first_step, len(batches))
    if not on_gpu:  # other processes would only take cores from the network
        return DataLoader(batches, batch_size=None, sampler=steps)
    spare_cores = usable_cores() // torch.cuda.device_count() - 1
    return DataLoader(
        batches,
        batch_size=None,
        sampler=steps,
        num_workers=min(max(1, spare_cores), _MOST_LOADERS),
        pin_memory=True,
        worker_init_fn=lambda _: cv2.setNumThreads(0),
        multiprocessing_context="fork",  # the workers share the mapped data
    )


def _report(scores: dict[str, float], curves: SummaryWriter, step: int, steps: int) -> None:
    for name, score in scores.items():
        curves.add_scalar(f"validation/{name}", score, step)
    listed = "".join(f"  {name} {score:.3f}" for name, score in scores.items())
    _log.info("step %d of %d%s", step, steps, listed)


class _Objective(nn.Module):
    """Makes a task's losses a module's forward pass, which torch can share between processes."""

    def __init__(self, task: Task[Any]) -> None:
        super().__init__()
        self.network, self._losses = task.network, task.losses

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        return self._losses(self.network, batch)


class _BatchByStep(Dataset[Mapping[str, Array]]):
    """A step's batch depends on the seed and the step alone, so a resumed run is the same run."""

    def __init__(self, batches: Batches, schedule: Schedule, rank: int, count: int) -> None:
        self._batches, self._schedule, self._rank, self._count = batches, schedule, rank, count

    def __len__(self) -> int:
        return self._schedule.steps

    def __getitem__(self, step: int) -> Mapping[str, Array]:
        size = self._schedule.batch_size
        examples = range(step * size + self._rank, (step + 1) * size, self._count)
        rng = np.random.default_rng([self._schedule.seed, step, self._rank])
        return self._batches(rng, examples)


class _State(Generic[Network]):
    """The network, its moving average and its optimisers, at some step."""

    def __init__(self, network: Network, schedule: Schedule, slowed: Mapping[str, float]) -> None:
        self.step = 0
        self.network = network.train()
        self._largest_gradient = schedule.largest_gradient
        # The average's memory grows with the run: it is always the same fraction of the steps.
        self._averages = schedule.averaged_share > 0
        slowness = 1 / schedule.averaged_share if self._averages else 1
        self._averager = ModelEmaV3(
            network, decay=1, use_warmup=True, warmup_gamma=slowness, warmup_power=1
        )
        self.average: Network = self._averager.module
        self._optimisers = make_optimisers(network, schedule, slowed)
        warm_up = schedule.warm_up * schedule.steps
        self._rates = [
            CosineLRScheduler(
                optimiser,
                schedule.steps - warm_up,
                warmup_t=warm_up,
                warmup_prefix=True,
                t_in_epochs=False,
            )
            for optimiser in self._optimisers
        ]

    def descend(self, loss: Tensor) -> None:
        if not loss.isfinite():
            raise EmagError(f"the loss is {loss.item()} at step {self.step}; lower learning_rate")
        self.network.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self.network.parameters(), self._largest_gradient)
        for optimiser, rate in zip(self._optimisers, self._rates, strict=True):
            rate.step_update(self.step + 0.5)  # the step's middle, so that no step has a rate of 0
            optimiser.step()
        self.step += 1
        if self._averages:
            self._averager.update(self.network, self.step)

    def checkpoint(self, record: dict[str, Any]) -> Checkpoint:
        if not self._averages:
            self._averager.set(self.network)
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
            for key, value in checkpoint.parts.get(f"optimiser{number}", {}).items():
                index, name = key.split("/")
                saved["state"].setdefault(int(index), {})[name] = value
            optimiser.load_state_dict(saved)
