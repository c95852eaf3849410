"""Options that several subcommands share."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import cv2

from emag_ros.core.cores import usable_cores
from emag_ros.core.devices import DEVICES
from emag_ros.core.errors import EmagError
from emag_ros.core.view import MOUNTINGS

Number = TypeVar("Number", int, float)


def positive(kind: Callable[[str], Number]) -> Callable[[str], Number]:
    """An argument type for numbers above zero."""

    def number(text: str) -> Number:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not above 0")
        return value

    return number


def add_reading(parser: argparse.ArgumentParser) -> None:
    """Add the options for how recordings are read."""
    parser.add_argument(
        "--topic",
        help="where there are several: a bag's image topic, a video's track from 1, or a "
        "pattern such as 'left_*.png' for a folder's files",
    )
    add_fps(parser)
    parser.add_argument(
        "--mounting",
        choices=MOUNTINGS,
        default="upright",
        metavar="HOW",
        help=f"how the picture lies: {', '.join(MOUNTINGS)}",
    )


def add_fps(parser: argparse.ArgumentParser) -> None:
    """Add the rate for recordings without times."""
    parser.add_argument(
        "--fps",
        type=positive(float),
        default=30.0,
        help="the rate of frames that have no times of their own",
    )


def add_clips(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose the recordings to learn from."""
    parser.add_argument(
        "inputs", nargs="+", type=Path, help="recordings, folders of them, or a CSV clip list"
    )
    parser.add_argument(
        "--split", help="take only this split of a clip list; give it to other inputs (train)"
    )
    add_reading(parser)


def add_perception(parser: argparse.ArgumentParser) -> None:
    """Add the options for the detector, the device and the cores."""
    parser.add_argument(
        "--detector-model",
        type=Path,
        help="fast, accurate or an ONNX file; by default fast on a CPU and accurate on a GPU",
    )
    parser.add_argument(
        "--device", choices=DEVICES, default="auto", help="what runs the networks; auto by default"
    )
    add_cores(parser)


def add_cores(parser: argparse.ArgumentParser) -> None:
    """Add the option for how much of the machine is used."""
    cores = usable_cores()
    parser.add_argument(
        "--cores", type=positive(int), default=cores, help="how many cores to use; all by default"
    )


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    """Add --overwrite, without which no output is replaced."""
    parser.add_argument("--overwrite", action="store_true", help="replace outputs that exist")


def add_results_folder(parser: argparse.ArgumentParser) -> None:
    """Add the folder in which tables and pictures are saved."""
    parser.add_argument(
        "--out", type=Path, help="a folder for results.md, results.json and pictures"
    )
    add_overwrite(parser)


def make_results_folder(options: argparse.Namespace) -> None:
    """Make that folder before the work begins, so that a refusal wastes none."""
    if options.out:
        if options.out.is_dir() and any(options.out.iterdir()) and not options.overwrite:
            raise EmagError(f"{options.out}: it is not empty; pass --overwrite to write into it")
        options.out.mkdir(parents=True, exist_ok=True)


def use_own_threads() -> None:
    """Turn off OpenCV's pool, which would only compete with our threads for whole frames."""
    cv2.setNumThreads(1)
