"""Scores forecasters from pixels: they see each clip through our own perception."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.task import HORIZONS
from emag_ros.forecasting.prediction import load_forecast_model
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.preparation.prepared import list_prepared
from emag_ros.learning.preparation.windows import Windows, find_windows
from emag_ros.learning.scoring.outcomes import Outcomes, run_on_windows


def _held_out_splits(prepared: Path, wanted: Collection[str]) -> list[str]:
    """Choose the wanted splits, or else all but train, or else train where that is all there is."""
    present = list(dict.fromkeys(clip.split for clip in list_prepared(prepared)))
    return [s.lower() for s in wanted] or sorted(set(present) - {"train"}, reverse=True) or present


@dataclass(frozen=True)
class Scored:
    """Every system's outcomes, and hold's, on the same windows of one split."""

    name: str
    footage: Footage
    windows: Windows
    outcomes: dict[str, Outcomes]


def evaluate(
    prepared: Sequence[Path],
    splits: Sequence[str],
    systems: Sequence[str],
    reference: Path | None = None,
    like: Path | None = None,
    unseen: bool = False,
) -> Iterator[Scored]:
    """Score each split of each folder. `like` keeps the windows that this other folder has too.

    With `unseen`, hands count that are out of view at a window's newest frame.
    """
    models = {name: load_forecast_model(name) for name in dict.fromkeys([*systems, "hold"])}
    for name, model in models.items():
        if tuple(model.description["horizons"]) != HORIZONS:
            raise EmagError(f"{name}: scoring needs the horizons {HORIZONS}")
    wanted = [(root, split) for root in prepared for split in _held_out_splits(root, splits)]
    for root, split in wanted:
        footage = Footage([root], [split])
        windows = find_windows(footage, reference, unseen)
        if like:
            other = Footage([like], [split])
            theirs = _keys(other, find_windows(other, reference, unseen))
            if not (shared := np.isin(_keys(footage, windows), theirs)).any():
                raise EmagError(f"{like}: it has no window in common with {root}")
            windows = windows[shared]
        outcomes = {
            name: run_on_windows(model, footage, windows, unseen=unseen)
            for name, model in models.items()
        }
        if not outcomes["hold"].answered.any():
            raise EmagError(f"{split}: no hand was found where the reference has one")
        yield Scored(f"{root} {split}" if len(prepared) > 1 else split, footage, windows, outcomes)


def _keys(footage: Footage, windows: Windows) -> Array:
    clips = footage.clip_of[windows.frames]
    return np.array(
        [
            f"{footage.clips[clip].name}/{keyframe}"
            for clip, keyframe in zip(clips, windows.keyframes, strict=True)
        ]
    )
