"""Run the nodes on a rendered cell, in which a hand reaches for a robot and the robot stops.

It prints the hand's position in metres and the robot's speed scale, and writes an overlay video.
"""

import argparse
import itertools
from pathlib import Path

from emag_ros.cli import options as shared
from emag_ros.core.errors import EmagError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    parser.add_argument(
        "--out",
        type=Path,
        help="an .mp4, or a small .webp; emag_demo.mp4 or the next free name by default",
    )
    parser.add_argument("--seconds", type=shared.positive(float), default=7.0)
    shared.add_overwrite(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Run the demo, which needs no camera, data or network."""
    from emag_ros.core.files import new_file
    from emag_ros.outputs.animation import AnimationWriter
    from emag_ros.outputs.video_writer import VideoWriter
    from emag_ros.ros.tools.demo import run_demo

    names = (Path(f"emag_demo{f'_{n}' if n > 1 else ''}.mp4") for n in itertools.count(1))
    path = options.out or next(name for name in names if options.overwrite or not name.exists())
    if path.suffix.lower() not in (".mp4", ".webp"):
        raise EmagError(f"{path}: the video's name must end in .mp4 or .webp")
    shared.use_own_threads()
    writer = VideoWriter if path.suffix.lower() == ".mp4" else AnimationWriter
    with new_file(path, options.overwrite) as temporary, writer(temporary) as video:
        received = run_demo(video.write, options.seconds)
    print(f"received {received} forecasts of a rendered scene, and drew them in {path}")
