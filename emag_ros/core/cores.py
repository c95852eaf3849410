"""How many cores this process may use."""

import os


def usable_cores() -> int:
    """Those that `taskset` or a container leaves it, where the system can tell."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
