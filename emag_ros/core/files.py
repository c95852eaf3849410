"""Output files that are never left half-written, and never overwritten unasked."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from emag_ros.core.errors import EmagError

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


@contextmanager
def new_file(path: Path, overwrite: bool, *, keep_partial: bool = True) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and move it into place at the end.

    An error discards it. Ctrl-C keeps what was written, unless `keep_partial` is false.
    """
    temporary = path.parent / f".emag-{uuid.uuid4().hex[:8]}{path.suffix}"
    with _reporting_write_errors(path):
        if path.exists() and not path.is_file():
            raise EmagError(f"{path}: exists and is not a regular file")
        if path.exists() and not overwrite:
            raise EmagError(f"{path}: already exists; pass --overwrite to replace it")
        temporary.touch(exist_ok=False)  # fail now, not after the work
    try:
        yield temporary
    except KeyboardInterrupt:
        if keep_partial and temporary.exists() and temporary.stat().st_size:
            _move_into_place(temporary, path)
        raise
    except OSError as error:
        if error.errno not in _DISK_ERRORS:  # perhaps about another file altogether
            raise
        raise _write_error(path, error) from error
    else:
        _move_into_place(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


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
