"""EPIC-KITCHENS-55, in the splits of RULSTM (Furnari and Farinella, 2019)."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from emag_ros.core.errors import EmagError
from emag_ros.core.task import HORIZONS
from emag_ros.learning.preparation.annotations import check_found
from emag_ros.learning.preparation.clips import Clip, csv_readings

_RATE = 30  # of the lists' frame numbers, whatever the video's own
_COLUMNS = 7  # annotation, video, start frame, end frame, verb, noun, action


def read_epic_kitchens(path: Path, split: str, videos: Mapping[str, Path]) -> list[Clip]:
    """Make a clip of each video in `training.csv` or `validation.csv`.

    Each action is a sample, whose last horizon is the action's start.
    """
    rows = max(csv_readings(path), key=lambda rows: sum(len(cells) for _, cells in rows))
    samples = defaultdict(list)
    for position, (number, cells) in enumerate(rows):
        if len(cells) >= _COLUMNS and cells[2].isdecimal():
            samples[cells[1].upper()].append(int(cells[2]) / _RATE - HORIZONS[-1])
        elif position > 0:  # the first may be a header that someone added
            raise EmagError(
                f"{path}, row {number}: not a row of RULSTM's training.csv or validation.csv, "
                f"which has {_COLUMNS} columns with the start frame third"
            )
    missing = {video for video in samples if video.lower() not in videos}
    clips = [
        Clip(
            f"{split}__{video}",
            videos[video.lower()],
            split,
            group=video.partition("_")[0].lower(),
            activity="cooking",
            samples=tuple(sorted(times)),
        )
        for video, times in samples.items()
        if video not in missing
    ]
    check_found(path, len(clips), missing)
    return clips


def with_detections(clips: list[Clip], folder: Path) -> list[Clip]:
    """Give each clip its published detections. All must have them, or the truth would be mixed."""
    files = {path.stem.lower(): path for path in folder.rglob("*.pkl")}
    for clip in clips:
        if clip.path.stem.lower() not in files:
            raise EmagError(f"{folder}: there is no {clip.path.stem}.pkl in or below it")
    return [replace(clip, detections=files[clip.path.stem.lower()]) for clip in clips]
