"""Which recordings to learn from: files, folders of them, or a clip list."""

import csv
import difflib
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from emag_ros.core.errors import EmagError
from emag_ros.recordings.paths import BAG_SUFFIXES, VIDEO_SUFFIXES
from emag_ros.recordings.reader import find_recordings

LABELS = ("split", "group", "activity")  # a clip list's optional columns

_OTHER_NAMES_FOR_SPLIT = {"set", "sets", "subset", "fold", "partition"}
_USUAL_SPLITS = {"train", "training", "val", "valid", "validation", "dev", "test", "testing"}


@dataclass(frozen=True)
class Clip:
    """One recording, and what it is for."""

    name: str
    path: Path
    split: str  # train fits a model, val calibrates it, and any other is only for reporting
    group: str  # clips of one person or place; a large group is sampled less
    activity: str = "unknown"
    # A published data set's windows: the time of each one's newest frame, in rising seconds.
    samples: tuple[float, ...] | None = None
    detections: Path | None = None  # published ones, in place of our detector's
    defaulted: tuple[str, ...] = ()  # the LABELS that the user didn't give


def find_clips(inputs: Sequence[Path], split: str | None = None) -> list[Clip]:
    """Find the clips in `inputs`. `split` picks a clip list's rows, and is given to other clips."""
    split = split and split.lower()
    clips: list[Clip] = []
    for path in inputs:
        if not path.exists():
            raise EmagError(f"{path}: no such file or folder")
        if path.suffix.lower() == ".csv":
            found = [clip for clip in read_clip_list(path) if split in (None, clip.split)]
        else:
            recordings = find_recordings(path) if path.is_dir() else [path]
            found = [_clip_below(path, recording, split) for recording in recordings]
        if not found:
            wanted = f" of the split {split}" if split and path.is_file() else ""
            raise EmagError(f"{path}: it holds no recordings{wanted}")
        clips += found
    check_names(clips)
    return clips


def check_names(clips: Sequence[Clip]) -> None:
    """Refuse two clips of one name, which would share a folder."""
    for name, count in Counter(clip.name for clip in clips).items():
        if count > 1:
            raise EmagError(f"{count} recordings are named {name}; rename all but one")


def _clip_below(root: Path, recording: Path, split: str | None) -> Clip:
    parts = recording.relative_to(root).parts or (root.resolve().name,)
    name = _name("/".join(parts))
    return Clip(name, recording, split or "train", name, defaulted=LABELS[1:] if split else LABELS)


def _name(relative_path: str) -> str:
    """Flatten a path, so that a/b.mp4 is a__b."""
    path = Path(relative_path)
    if path.suffix.lower() in VIDEO_SUFFIXES + BAG_SUFFIXES:
        path = path.with_suffix("")
    return "__".join(part for part in path.parts if part not in ("/", ".."))


def csv_readings(path: Path) -> Iterator[list[tuple[int, list[str]]]]:
    """Yield a CSV file's numbered rows that aren't blank, once for each usual delimiter."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise EmagError(f"{path}: it is not UTF-8 text; save it as CSV UTF-8") from error
    for delimiter in ",;\t":
        table = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [(number, [cell.strip() for cell in row]) for number, row in enumerate(table, 1)]
        yield [(number, row) for number, row in rows if any(row)]


def read_clip_list(path: Path) -> list[Clip]:
    """Read a CSV file with the column `clip`, and optionally `split`, `group` and `activity`."""
    for rows in csv_readings(path):
        for position, (_, row) in enumerate(rows):  # a title may stand above the header
            header = [cell.lower() for cell in row]
            if "clip" in header:
                _check_columns(path, header, [cells for _, cells in rows[position + 1 :]])
                return [
                    _listed_clip(path, number, dict(zip_longest(header, cells, fillvalue="")))
                    for number, cells in rows[position + 1 :]
                ]
    raise EmagError(f"{path}: a clip list needs a header row with a column named clip")


def _check_columns(listing: Path, header: list[str], rows: list[list[str]]) -> None:
    """Other columns are ignored, but passing over one of splits would train on held-out clips."""
    for name, *cells in zip_longest(header, *rows, fillvalue=""):
        if name in ("clip", *LABELS):
            if header.count(name) > 1:
                raise EmagError(f"{listing}: it has two columns named {name}")
        elif "split" not in header and (
            name in _OTHER_NAMES_FOR_SPLIT
            or "split" in name
            or difflib.get_close_matches(name, ["split"], cutoff=0.75)
            or _USUAL_SPLITS & {cell.lower() for cell in cells}
        ):
            raise EmagError(
                f"{listing}: the column {name!r} seems to hold the splits; name it split, "
                "or add a column of that name"
            )


def _listed_clip(listing: Path, row_number: int, cells: dict[str, str]) -> Clip:
    entry = cells.get("clip", "").replace("\\", "/")
    candidates = (
        listing.parent / folder / f"{entry}{suffix}"
        for folder in ("", "clips")
        for suffix in ("", *VIDEO_SUFFIXES, *BAG_SUFFIXES)
    )
    path = next((candidate for candidate in candidates if entry and candidate.exists()), None)
    if path is None:
        raise EmagError(
            f"{listing}, row {row_number}: there is no recording {entry!r} beside the list "
            "or in clips/"
        )
    if cells.get("split", "train") == "":  # a guess could put test footage into training
        raise EmagError(f"{listing}, row {row_number}: its split is empty")
    name = _name(entry)
    return Clip(
        name,
        path,
        cells.get("split", "train").lower(),
        (cells.get("group") or name).lower(),
        (cells.get("activity") or "unknown").lower(),
        defaulted=tuple(label for label in LABELS if not cells.get(label)),
    )
