"""The `emag` command."""

import argparse
import importlib
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from emag_ros.core.errors import REFUSED, EmagError

_COMMANDS = (
    *("demo", "run", "play", "rviz", "forecast", "tags", "upgrade", "doctor"),
    *("adapt", "label", "prepare", "train", "export", "evaluate", "bench"),
)
_INTERRUPTED = 130
_NEEDS_ROS = "ROS 2 and our messages: source your workspace, or pip install ./pip_ros"
_NEEDS_TRAINING = "the training libraries: pip install '.[train]'"
_MISSING = {
    **dict.fromkeys(("rclpy", "emag_ros.msg", "sensor_msgs", "std_msgs"), _NEEDS_ROS),
    "distributed": "Dask for --dask: pip install '.[cluster]'",
    "matplotlib": "matplotlib for its plot: pip install '.[bench]'",
    **dict.fromkeys(("torch", "timm", "transformers", "onnx", "safetensors"), _NEEDS_TRAINING),
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return the exit status."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are tiny, and idle pools spin
    _stop_on_signals()
    _log_to_stderr()
    try:
        arguments = sys.argv[1:] if arguments is None else arguments
        # Importing every subcommand would add half a second to each start.
        named = [name for name in arguments[:1] if name in _COMMANDS]
        options = parser(named or _COMMANDS).parse_args(arguments)
        return int(options.run(options) or 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except EmagError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except ModuleNotFoundError as error:
        if error.name not in _MISSING:
            raise
        message = f"this command needs {_MISSING[error.name]}"
    print(f"emag: {message}", file=sys.stderr)
    return REFUSED


def parser(names: Sequence[str] = _COMMANDS) -> argparse.ArgumentParser:
    """Build the parser for those subcommands. Each sets `run`, a function of the options."""
    root = argparse.ArgumentParser(
        prog="emag", description="Forecast where a camera wearer's hands will be."
    )
    commands = root.add_subparsers(required=True, metavar="COMMAND")
    for name in names:
        module = importlib.import_module(f"emag_ros.cli.{name}")
        summary = str(module.__doc__)
        command = commands.add_parser(name, help=summary.splitlines()[0], description=summary)
        module.add_arguments(command)
    return root


def _stop_on_signals() -> None:
    """A kill or a lost terminal closes the outputs, as Ctrl-C does."""
    numbers = [signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)

    def stop(*_: object) -> None:
        for number in numbers:  # these often come twice, and the second would spoil the closing
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    # A shell script's background job starts with SIGINT ignored, so it is set too.
    for number in signal.SIGINT, *numbers:
        signal.signal(number, stop)


def _log_to_stderr() -> None:
    log = logging.getLogger("emag_ros")
    log.setLevel(logging.INFO)
    log.propagate = False
    log.handlers = [_AboveProgressBars()]


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        with suppress(OSError):  # the terminal has gone, which must not cost the results
            tqdm.write(prefix + record.getMessage(), sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
