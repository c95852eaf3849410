"""The node executables. `python -m emag_ros.ros.main NAME` runs one too."""

import importlib
import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence
from typing import Any

from emag_ros.core.errors import REFUSED, EmagError
from emag_ros.ros.dds import NODE_ROOM, own_profile


def preprocess() -> int:
    """Run the preprocess node."""
    return _run(["preprocess"])


def forecast() -> int:
    """Run the forecast node."""
    return _run(["forecast"])


def both() -> int:
    """Run the two in one process, which saves memory and a hop between processes."""
    return _run(["preprocess", "forecast"])


def speed_scale() -> int:
    """Run the speed governor."""
    return _run(["speed_scale"])


def adapters() -> int:
    """Run the node that speaks other packages' messages."""
    return _run(["adapters"])


def _run(names: Sequence[str]) -> int:
    # Before the slow imports, and in place of rclpy's handlers, which end the context mid-callback.
    stop = threading.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stop.set())
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle pools spin on the robot's cores

    try:
        _spin(names, stop)
    except (EmagError, ImportError) as error:
        hint = f" (in {sys.executable})" if isinstance(error, ImportError) else ""
        print(f"{' and '.join(names)}: {error}{hint}", file=sys.stderr)
        return REFUSED
    return 0


def _spin(names: Sequence[str], stop: threading.Event) -> None:
    import cv2
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    cv2.setNumThreads(1)
    logging.getLogger("emag_ros").addHandler(_ToRosLog(rclpy.logging.get_logger(names[0])))
    with own_profile(NODE_ROOM):
        try:
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:  # such as a parameter file that doesn't parse
            raise EmagError(" ".join(str(error).split())) from error
        nodes = [_node(name) for name in names]
    executor = SingleThreadedExecutor()
    try:
        for node in nodes:
            executor.add_node(node)
            node.start()
        while not stop.is_set():
            try:
                executor.spin_once(timeout_sec=0.25)
            except RuntimeError as error:
                # rclpy lets anyone end a node by asking for a transition that it can't make.
                if "lifecycle" not in str(error):
                    raise
                rclpy.logging.get_logger(names[0]).error(f"{error}; set autostart to false")
    finally:
        for node in nodes:
            node.while_active.close()
            node.destroy_node()
        rclpy.try_shutdown()


def _node(name: str) -> Any:
    """Make a node, importing only its own libraries."""
    module = importlib.import_module(f"emag_ros.ros.{name}_node")
    return getattr(module, f"{name.title().replace('_', '')}Node")()


class _ToRosLog(logging.Handler):
    """The core logs through Python, and only to warn."""

    def __init__(self, logger: Any) -> None:
        super().__init__(logging.WARNING)
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        self._logger.warning(record.getMessage())


if __name__ == "__main__":
    executables = preprocess, forecast, both, speed_scale, adapters
    sys.exit({run.__name__: run for run in executables}[sys.argv[1]]())
