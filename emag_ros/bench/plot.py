"""The benchmark's plot: our stages stacked, beside the peer, at each image size."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from emag_ros.core.tables import Table


def plot_timings(table: Table, stages: Sequence[str], peer: str, path: Path) -> None:
    """`table` has a row for each size, with milliseconds under `stages`, and perhaps `peer`."""
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    rows, places = list(table.rows.values()), np.arange(len(table.rows))
    reached = np.zeros(len(rows))
    for stage in stages:
        times = np.array([row[stage] for row in rows])
        axes.barh(places - 0.2, times, 0.36, reached, label=stage)
        reached = reached + times
    if peer in rows[0]:
        times = np.array([row[peer] for row in rows])
        axes.barh(places + 0.2, times, 0.36, color="0.7", label=f"{peer} (detection only)")
    axes.set_yticks(places, list(table.rows))
    axes.invert_yaxis()
    axes.set_xlabel("mean milliseconds a frame, one core")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False, fontsize="small")
    figure.savefig(path, dpi=110)
