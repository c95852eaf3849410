"""Tables of figures, printed as Markdown and saved as JSON."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from emag_ros.core.files import new_file

FORMAT_VERSION = 1

_LINE_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")  # and other control characters
_MARKUP = re.compile(r"[\\|<&\[*`~$]|(?<![^\W_])_|_(?![^\W_])")  # in a word, _ is no markup


class Figure(NamedTuple):
    """A measurement with its 95% interval, whose ends are NaN where there is none."""

    value: float
    low: float
    high: float


@dataclass
class Table:
    """Rows by name, each with its cells by column."""

    title: str
    rows: dict[str, dict[str, Figure | float]] = field(default_factory=dict)

    def lines(self) -> list[list[str]]:
        """Return the heading and each row as unescaped text, with the row's name first."""
        columns = list(dict.fromkeys(column for row in self.rows.values() for column in row))
        lines = [["", *columns]]
        lines += [[name, *(_text(row.get(c)) for c in columns)] for name, row in self.rows.items()]
        return lines

    def markdown(self) -> str:
        """Return the table with its columns aligned, so that it reads in a terminal too."""
        lines = [list(map(_escaped, line)) for line in self.lines()]
        widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        body = ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines]
        return "\n".join([f"### {_escaped(self.title)}", "", *body, ""])


def save_tables(tables: Sequence[Table], folder: Path) -> None:
    """Write `results.md` and `results.json`."""
    numbers = {
        table.title: {
            name: {column: _json(cell) for column, cell in row.items()}
            for name, row in table.rows.items()
        }
        for table in tables
    }
    texts = {
        "results.md": "\n".join(table.markdown() for table in tables),
        "results.json": json.dumps({"format_version": FORMAT_VERSION, "tables": numbers}, indent=1),
    }
    for name, text in texts.items():
        with new_file(folder / name, overwrite=True, keep_partial=False) as path:
            path.write_text(text, encoding="utf-8")


def _escaped(text: str) -> str:
    """Names come from users' files, and must stay plain text on one line."""
    return _MARKUP.sub(r"\\\g<0>", _LINE_BREAKS.sub(" ", text))


def _text(cell: Figure | float | None) -> str:
    """Return a figure with as many digits as suit it, and its interval if it has one."""
    value = cell.value if isinstance(cell, Figure) else cell
    if value is None or math.isnan(value):
        return ""
    digits = 0 if isinstance(value, int) else 3 - (value >= 1.5) - (value >= 10) - (value >= 100)
    if isinstance(cell, Figure) and not math.isnan(cell.low):
        return f"{value:.{digits}f} ({cell.low:.{digits}f}–{cell.high:.{digits}f})"
    return f"{value:.{digits}f}"


def _json(cell: Figure | float) -> Any:
    if isinstance(cell, Figure):
        return {name: _json(value) for name, value in cell._asdict().items()}
    return cell if math.isfinite(cell) else None
