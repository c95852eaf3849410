"""Names data by its content, so that a run or a cache can tell when its data has changed."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

_BLOCK_BYTES = 1 << 22


def digest(*items: Any) -> str:
    """Return 16 hexadecimal digits that change when the content of any item does.

    An item is a path, an array, a plain value, or a list, tuple, mapping or dataclass of items.
    A path stands for its file's bytes, or its folder's visible files, wherever they now are.
    """
    hashed = hashlib.sha256()
    for block in _blocks(items):
        hashed.update(block)
    return hashed.hexdigest()[:16]


def _blocks(item: Any) -> Iterator[bytes | memoryview]:
    """Each item begins with its size, so that no two sequences of items give the same bytes."""
    if isinstance(item, Path) and item.is_dir():
        yield from _blocks({path.name: path for path in item.glob("[!.]*")})
    elif isinstance(item, Path):
        yield f"file {item.stat().st_size}:".encode()
        with item.open("rb") as file:
            yield from iter(lambda: file.read(_BLOCK_BYTES), b"")
    elif isinstance(item, np.ndarray):
        yield f"array {item.dtype} {item.shape}:".encode()
        yield np.ascontiguousarray(item).reshape(-1).data
    elif dataclasses.is_dataclass(item):
        yield from _blocks({f.name: getattr(item, f.name) for f in dataclasses.fields(item)})
    elif isinstance(item, Mapping):
        yield from _blocks([(key, item[key]) for key in sorted(item)])
    elif isinstance(item, list | tuple):
        yield f"list {len(item)}:".encode()
        for entry in item:
            yield from _blocks(entry)
    elif isinstance(item, str | bytes | int | float | np.generic | None):
        yield f"{item.item() if isinstance(item, np.generic) else item!r};".encode()
    else:
        raise TypeError(f"a {type(item).__name__} has no content to digest")
