"""Where the clips are prepared: on this machine's cores, or on a Dask cluster.

Each function gives, as the jobs end, what went wrong in each, or None.
"""

import multiprocessing
import signal
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from pathlib import Path

import cv2

from emag_ros.core.errors import EmagError
from emag_ros.learning.preparation.prepare_clip import Job

_CONNECTION_SECONDS = 10


def on_this_machine(jobs: Sequence[Job], cores: int) -> Iterator[str | None]:
    """Use a process for each core, or where there are fewer jobs, threads as well."""
    processes = min(cores, len(jobs))
    if processes <= 1:
        yield from (job.run(cores, show_progress=True) for job in jobs)
        return
    spawn, others = multiprocessing.get_context("spawn"), set(multiprocessing.active_children())
    with ProcessPoolExecutor(
        processes, spawn, signal.signal, (signal.SIGINT, signal.SIG_IGN)
    ) as pool:
        try:
            for done in as_completed([pool.submit(_run, job, cores // processes) for job in jobs]):
                yield done.result()
        except BrokenExecutor as error:
            raise EmagError(
                "a worker was killed, perhaps for want of memory; run this again to resume, "
                "with fewer --cores if need be"
            ) from error
        except BaseException:  # after Ctrl-C, the pool would wait for whole recordings
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


def on_dask(jobs: Sequence[Job], address: str, root: Path) -> Iterator[str | None]:
    """Make each job a task. Dask gives a dead worker's job to another, which resumes it."""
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
