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
    """How many there are."""
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    """This one's number, from 0."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def device() -> torch.device:
    """What this one computes on."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def first_goes_first() -> Iterator[None]:
    """For filling a cache on disk: the others enter when the first has left, and find it full."""
    if rank() > 0:
        distributed.barrier()
    yield
    if rank() == 0 and count() > 1:
        distributed.barrier()
