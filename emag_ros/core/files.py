"""Output files that are never left half-written, and never overwritten unasked."""

import errno
import itertools
import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from emag_ros.core.errors import EmagError

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)

_log = logging.getLogger(__name__)


@contextmanager
def new_file(path: Path, overwrite: bool, *, keep_partial: bool = True) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and move it into place at the end.

    An error discards it. Ctrl-C keeps what was written, unless `keep_partial` is false: under
    another name if a file is there already, since a part never replaces a whole.
    """
    temporary = path.parent / f".emag-{uuid.uuid4().hex[:8]}{path.suffix}"
    with _reporting_write_errors(path):
        _check_free(path, overwrite)
        temporary.touch(exist_ok=False)  # fail now, not after the work
    try:
        yield temporary
    except KeyboardInterrupt:
        if keep_partial and temporary.exists() and temporary.stat().st_size:
            kept = _move_to_free_name(temporary, path, "partial")
            if kept != path:
                _log.warning("stopped early: %s is unchanged, and the new part is %s", path, kept)
        raise
    except OSError as error:
        if error.errno not in _DISK_ERRORS:  # perhaps about another file altogether
            raise
        raise _write_error(path, error) from error
    else:
        if overwrite:
            _move_into_place(temporary, path)
        elif (kept := _move_to_free_name(temporary, path, "new")) != path:
            _log.warning("%s appeared during the work, so the result is %s", path, kept)
    finally:
        temporary.unlink(missing_ok=True)


def _check_free(path: Path, overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise EmagError(f"{path}: exists and is not a regular file")
    if path.exists() and not overwrite:
        raise EmagError(f"{path}: already exists; pass --overwrite to replace it")


def _move_to_free_name(temporary: Path, path: Path, label: str) -> Path:
    """Move it to a.csv or, if that is taken, to a.LABEL.csv, a.LABEL2.csv and so on."""
    labels = itertools.chain(["", f".{label}"], (f".{label}{n}" for n in itertools.count(2)))
    names = (path.with_stem(path.stem + each) for each in labels)
    free = next(name for name in names if not name.exists())
    _move_into_place(temporary, free)
    return free


def _move_into_place(temporary: Path, path: Path) -> None:
    with _reporting_write_errors(path):
        # Or a power loss could leave an empty file where the old one was.
        with temporary.open("rb") as file:
            os.fsync(file.fileno())
        temporary.replace(path)


@contextmanager
def _reporting_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _write_error(path, error) from error


def _write_error(path: Path, error: OSError) -> EmagError:
    return EmagError(f"{path}: can't be written: {error.strerror}")
