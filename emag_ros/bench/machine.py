"""What the benchmarks ask of the machine, which must run Linux."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from emag_ros.ros.launching import stay_on_this_machine


@contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Hold this thread, and the processes that it starts, to that many cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def megabytes(process_id: int) -> float:
    """A process's resident memory."""
    pages = int(Path(f"/proc/{process_id}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def isolate_dds() -> None:
    """Keep made-up images from any robot: on loopback, and in a domain of this process's own."""
    stay_on_this_machine()
    os.environ["ROS_DOMAIN_ID"] = str(50 + os.getpid() % 50)
