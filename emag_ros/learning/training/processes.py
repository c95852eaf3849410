"""Training in several processes under `torchrun`. Without it, there is one, and it is the first."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed

_PATIENCE = timedelta(days=1)  # the others wait while the first one validates or fills a cache


@contextmanager
def joined() -> Iterator[None]:
    """Be one of torchrun's processes, each on its own GPU where there are any."""
    if not distributed.is_torchelastic_launched():
        yield
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group(timeout=_PATIENCE)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def count() -> int:
    """Return the number of processes."""
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    """Return this process's number, from 0."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def device() -> torch.device:
    """Return the device that this process computes on."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def first_goes_first() -> Iterator[None]:
    """Let the first process fill a cache on disk. The others enter when it has left."""
    if rank() > 0:
        distributed.barrier()
    yield
    if rank() == 0 and count() > 1:
        distributed.barrier()
