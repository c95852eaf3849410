"""What the names of a folder's files say: which series each is of, and when it was taken."""

import re
import statistics
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timezone
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import numpy as np

from emag_ros.core.limits import MAX_RATE

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:e[-+]\d\d)?")
_DATE = re.compile(
    r"(?<!\d)(20\d\d)\D?(\d\d)\D?(\d\d)\D?(\d\d)\D?(\d\d)\D?(\d\d)(?:\D?(\d{1,9}))?(?!\d)"
)
_SECONDS_AND_PART = re.compile(r"(?<!\d)(\d{10})[-_.](\d{1,9})(?![\de])")
_WITH_UNIT = re.compile(r"(?<![\d.,])(\d+)_?(ns|us|ms)(?![a-z])")
_UNITS_NS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
_THIS_CENTURY_NS = (10**18, 41 * 10**17)
_SHORTEST_INTERVAL_NS = 4 * 10**6  # only one unit puts an interval between this and 4 s


def split_series(files: Sequence[Path]) -> dict[str, list[Path]]:
    """The files by the pattern of their names, such as frame-*.color.jpg."""
    alike: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        alike[_NUMBER.sub("*", file.stem.lower()) + file.suffix.lower()].append(file)
    series: dict[str, list[Path]] = defaultdict(list)
    for pattern, members in alike.items():
        rows = [numbers_in(file) for file in members]
        # Beside a frame's number, a lone digit is a camera's, as in cam0_0042.png.
        columns = [set(column) for column in zip(*rows, strict=True)]
        widest = max(columns, key=len, default=None)
        is_label = [each is not widest and all(len(n) == 1 for n in each) for each in columns]
        for file, row in zip(members, rows, strict=True):
            parts = (number if label else "*" for number, label in zip(row, is_label, strict=True))
            first, *rest = pattern.split("*", len(row))
            series[first + "".join(map(str.__add__, parts, rest))].append(file)
    return dict(series)


def numbers_in(file: Path) -> list[str]:
    """The numbers in a file's name, as they are written."""
    return _NUMBER.findall(file.stem.lower())


def stamps_in_names(files: Sequence[Path]) -> list[int] | None:
    """Each file's stamp in nanoseconds, or None if the names only count the frames."""
    stems = [file.stem for file in files]
    if len(stems) < 2:
        return None
    rows = [numbers_in(file) for file in files]
    columns = zip(*rows, strict=True) if len({len(row) for row in rows}) == 1 else ()
    readings = [_dates(stems)]
    if not readings[0]:
        readings = [_with_units(stems), *map(_as_stamps, columns), _seconds_and_parts(stems)]
    usable = [stamps for stamps in readings if stamps and _could_be_a_cameras(stamps)]
    # 1700000000.66666666 may be a decimal, or ROS's two fields without the leading zero.
    return min(usable, key=lambda stamps: np.diff(sorted(stamps)).std(), default=None)


def _could_be_a_cameras(stamps: Sequence[int]) -> bool:
    """Most differ, and by more than a counter in their last digits would make them."""
    step = _usual_step(stamps)
    return len(set(stamps)) > len(stamps) / 2 and step >= 10**9 // MAX_RATE and step != 10**9


def _with_units(stems: Sequence[str]) -> list[int] | None:
    """Whole numbers such as 1250ms."""
    matches = [match for stem in stems if (match := _WITH_UNIT.search(stem))]
    stamps = [int(match[1]) * _UNITS_NS[match[2]] for match in matches]
    return stamps if len(stamps) == len(stems) else None


def _dates(stems: Sequence[str]) -> list[int] | None:
    """2024-05-17_14-03-59.250 and the like, taken as UTC."""
    matches = [match for stem in stems if (match := _DATE.search(stem))]
    try:
        dates = [datetime(*map(int, m.groups()[:6]), tzinfo=timezone.utc) for m in matches]  # type: ignore[misc, arg-type]
    except ValueError:
        return None
    parts = [match[7] or "" for match in matches]
    is_decimal = all(match.string[match.start(7) - 1] == "." for match in matches if match[7])
    if is_decimal:
        parts = [part.ljust(9, "0") for part in parts]
    seconds = [int(date.timestamp()) for date in dates]
    return _joined(seconds, parts) if len(matches) == len(stems) else None


def _seconds_and_parts(stems: Sequence[str]) -> list[int] | None:
    """A ROS stamp's two fields, as in 1700000000_33333333."""
    matches = [match for stem in stems if (match := _SECONDS_AND_PART.search(stem))]
    if len(matches) < len(stems):
        return None
    return _joined([int(match[1]) for match in matches], [match[2] for match in matches])


def _joined(seconds: Sequence[int], parts: Sequence[str]) -> list[int] | None:
    """Seconds and their thousandths, millionths or billionths. A counter in their place is None."""
    digits = max(map(len, parts))
    if digits not in (0, 3, 6, 9):
        return None
    values = [int(part or 0) for part in parts]
    if digits and _usual_step(values) == 1 and max(values) - min(values) < 2 * len(values):
        return None
    return [s * 10**9 + v * 10 ** (9 - digits) for s, v in zip(seconds, values, strict=True)]


def _as_stamps(texts: Sequence[str]) -> list[int] | None:
    values = [Decimal(text.replace(",", ".")) for text in texts]
    step = _usual_step(values)
    if step in (0, 1):
        return None
    low, high = _THIS_CENTURY_NS
    units = [unit for unit in _UNITS_NS.values() if low <= values[0] * unit < high]
    # Small whole numbers may as well count every tenth frame, or a video's ticks.
    if not units and (step >= 4000 or not all(text.isdecimal() for text in texts)):
        units = [unit for unit in _UNITS_NS.values() if step * unit >= _SHORTEST_INTERVAL_NS]
    return [round(value * units[0]) for value in values] if units else None


def _usual_step(values: Sequence[int] | Sequence[Decimal]) -> Decimal:
    ordered = sorted(set(map(Decimal, values)))
    return statistics.median_low([b - a for a, b in pairwise(ordered)] or [Decimal(0)])
