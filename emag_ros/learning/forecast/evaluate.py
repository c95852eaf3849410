"""Scores forecasters from pixels: they see each clip through our own perception."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np

from emag_ros.arrays import Array
from emag_ros.errors import EmagError
from emag_ros.forecasting.baselines import HORIZONS
from emag_ros.forecasting.prediction import load_forecast_model
from emag_ros.learning.forecast.footage import Footage
from emag_ros.learning.forecast.outcomes import Outcomes, run_on_windows
from emag_ros.learning.forecast.prepared import list_prepared
from emag_ros.learning.forecast.windows import Windows, find_windows


def held_out_splits(prepared: Path, wanted: Collection[str]) -> list[str]:
    """Those wanted; or else all but train; or else train, where that is all there is."""
    present = list(dict.fromkeys(clip.split for clip in list_prepared(prepared)))
    return [s.lower() for s in wanted] or sorted(set(present) - {"train"}, reverse=True) or present


def evaluate(
    prepared: Path,
    splits: Sequence[str],
    systems: Sequence[str],
    reference: Path | None = None,
    like: Path | None = None,
) -> Iterator[tuple[str, Footage, Windows, dict[str, Outcomes]]]:
    """For each split, every system's outcomes, and hold's, on the same windows.

    With `like`, only the windows that this other prepared folder has too.
    """
    models = {name: load_forecast_model(name) for name in dict.fromkeys([*systems, "hold"])}
    for name, model in models.items():
        if tuple(model.description["horizons"]) != HORIZONS:
            raise EmagError(f"{name}: scoring needs the horizons {HORIZONS}")
    for split in splits:
        footage = Footage([prepared], [split])
        windows = find_windows(footage, reference)
        if like:
            other = Footage([like], [split])
            shared = np.isin(_keys(footage, windows), _keys(other, find_windows(other, reference)))
            if not shared.any():
                raise EmagError(f"{like}: it has no window in common with {prepared}")
            windows = windows[shared]
        outcomes = {name: run_on_windows(model, footage, windows) for name, model in models.items()}
        if not outcomes["hold"].answered.any():
            raise EmagError(f"{split}: no hand was found where the reference has one")
        yield split, footage, windows, outcomes


def _keys(footage: Footage, windows: Windows) -> Array:
    clips = footage.clip_of[windows.frames]
    return np.array(
        [
            f"{footage.clips[clip].name}/{tick}"
            for clip, tick in zip(clips, windows.ticks, strict=True)
        ]
    )
