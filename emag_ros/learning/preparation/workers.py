"""Where the clips are prepared: on this machine's cores, or on a Dask cluster.

Each function gives, as the jobs end, what went wrong in each, or None.
"""

import multiprocessing
import signal
import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2

from emag_ros.core.errors import EmagError
from emag_ros.learning.preparation.prepare_clip import Job

_CONNECTION_SECONDS = 10


def on_this_machine(jobs: Sequence[Job], cores: int) -> Iterator[str | None]:
    """A process for each core, or where there are fewer jobs, threads as well."""
    processes = min(cores, len(jobs))
    if processes <= 1:
        yield from (job.run(cores, show_progress=True) for job in jobs)
        return
    ignore_interrupts = signal.SIGINT, signal.SIG_IGN  # the parent ends the workers
    with multiprocessing.get_context("spawn").Pool(
        processes, signal.signal, ignore_interrupts
    ) as pool:
        yield from pool.imap_unordered(partial(_run, cores=cores // processes), jobs)


def on_dask(jobs: Sequence[Job], address: str, root: Path) -> Iterator[str | None]:
    """A task for each job. Dask gives a dead worker's job to another, which resumes it."""
    import distributed

    try:
        client = distributed.Client(address, timeout=_CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EmagError(f"--dask {address}: no Dask scheduler answers there: {error}") from error
    # A worker that can't see this file would write to a disk of its own, where the work is lost.
    proof = root / f".emag-{uuid.uuid4().hex}"
    root.mkdir(parents=True, exist_ok=True)
    proof.touch()
    try:
        with client:
            names = {
                client.submit(
                    _run_if_shared, job, proof, pure=False, priority=-place
                ): job.clip.name
                for place, job in enumerate(jobs)
            }
            for future in distributed.as_completed(names, loop=client.loop):
                if future.status == "cancelled":
                    raise EmagError(f"--dask {address}: the scheduler was lost; run this again")
                failure = future.exception()
                yield f"{names[future]}: {failure}" if failure else future.result()
    finally:
        proof.unlink()


def _run(job: Job, cores: int = 1) -> str | None:
    cv2.setNumThreads(1)
    return job.run(cores)


def _run_if_shared(job: Job, proof: Path) -> str | None:
    if not proof.exists():
        return f"{job.clip.name}: its worker doesn't share the folder {proof.parent}"
    return _run(job)
