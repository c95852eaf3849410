"""Check ROS, the devices and the cameras, and say what to change."""

import argparse
import os
import platform
import sys
from collections.abc import Iterator

import cv2
import numpy as np
import onnxruntime

from emag_ros.cli.options import positive
from emag_ros.core.devices import DEVICES
from emag_ros.core.errors import EmagError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    parser.add_argument(
        "--seconds", type=positive(float), default=2.0, help="listen to each camera for this long"
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Print a line for each finding."""
    print(
        f"Python {platform.python_version()} at {sys.executable}, NumPy {np.__version__}, "
        f"OpenCV {cv2.__version__}, ONNX Runtime {onnxruntime.__version__}"
    )
    for findings in _devices(), _ros(options.seconds):
        for line in findings:
            print(line, flush=True)


def _devices() -> Iterator[str]:
    from emag_ros.pipeline import Pipeline

    for device in DEVICES:
        try:  # being listed as available doesn't mean that it runs
            pipeline = Pipeline(device=device)
            pipeline.update(np.zeros((480, 640, 3), np.uint8), 0.0)
        except EmagError as error:
            yield str(error)
        else:
            chosen = f", on {pipeline.perception.detector.model.device}" if device == "auto" else ""
            yield f"device {device}: runs both models{chosen}"


def _ros(seconds: float) -> Iterator[str]:
    try:
        from emag_ros.ros.tools.survey import describe_cameras, describe_ros
    except ImportError as error:
        yield (
            f"ROS: not usable ({error}). Source your ROS 2, or pip install ./pip_ros. "
            "emag forecast and the Python API work without it."
        )
        return
    yield from describe_ros(os.environ)
    yield from describe_cameras(seconds)
