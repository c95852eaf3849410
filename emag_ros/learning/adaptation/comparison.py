"""Holds each adapted model against the one that it would replace, on the held-out blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.tables import Figure, Table
from emag_ros.learning.adaptation.holdout import HELD_OUT
from emag_ros.learning.detection.augment.example import Example
from emag_ros.learning.detection.scoring import Finder, tally_hands
from emag_ros.learning.detection.stills import Still
from emag_ros.learning.scoring.bootstrap import Bootstrap
from emag_ros.learning.scoring.evaluate import evaluate
from emag_ros.learning.scoring.report import held_by_ellipses


@dataclass(frozen=True)
class Comparison:
    """The figures before and after, and the verdict."""

    table: Table
    is_recommended: bool


def compare_detectors(
    before: Finder | None, after: Finder, blocks: Sequence[Sequence[Still]]
) -> tuple[Comparison, list[Still]]:
    """Also gives the stills that `after` gets wrong, worst first."""
    stills = [still for block in blocks for still in block]
    bootstrap = Bootstrap(np.repeat(range(len(blocks)), list(map(len, blocks))))
    counts = {
        name: np.array([tally_hands(e, *find(e.image)) for e in map(Example.read, stills)], float)
        for name, find in {"before": before, "after": after}.items()
        if find
    }
    f1, table = {}, Table("Detector")
    for name, tallies in counts.items():
        hits, found, true = tallies.T
        f1[name] = bootstrap.ratio(2 * hits, found + true)
        table.rows[name] = {
            "hand F1": f1[name],
            "hands found": bootstrap.ratio(hits, true),
            "boxes that are right": bootstrap.ratio(hits, found),
        }
    mistakes: Array = counts["after"] @ (-2, 1, 1)
    worst = [stills[n] for n in np.argsort(-mistakes, kind="stable") if mistakes[n]]
    return Comparison(table, not before or f1["after"].value > f1["before"].value), worst


def compare_forecasters(before: str, after: Path, prepared: Path) -> Comparison:
    """`before` is `default` or `hold`. The truth is where the detector finds the hand later."""
    (scored,) = evaluate([prepared], [HELD_OUT], [before, str(after)])
    bootstrap = Bootstrap(scored.footage.clip_of[scored.windows.frames])
    errors = scored.outcomes[before].own_frame.distance
    names = {"hold": "a hand that stays still", "default": "before", str(after): "after"}
    table, ratios = Table("Forecaster"), dict[str, Figure]()
    for system in (system for system in names if system in scored.outcomes):
        misses = scored.outcomes[system].own_frame
        ratios[system] = bootstrap.ratio(misses.distance, errors)
        row = table.rows[names[system]] = {
            "mean error, px": bootstrap.mean(misses.distance),
            "error at 1 s, px": bootstrap.mean(misses.distance[..., -1]),
        }
        if system != before:
            row[f"mean error over that of “{names[before]}”"] = ratios[system]
        if system != "hold":
            held = held_by_ellipses(misses.mahalanobis_squared)
            row["held by the 90% ellipses"] = bootstrap.mean(held)
    return Comparison(table, ratios[str(after)].value < 1)
