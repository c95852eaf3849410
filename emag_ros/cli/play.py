"""Replay a video, frame folder or bag onto topics, with /clock, once a subscriber is there.

A bag's CameraInfo, depth and TF go too, where their types are installed.
"""

import argparse
from contextlib import suppress
from pathlib import Path

from emag_ros.cli.options import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    parser.add_argument("input", type=Path)
    parser.add_argument(
        "--image-topic",
        help="where the images go. It also chooses among a bag's cameras. "
        "By default a bag's own topic, or /camera/image_raw",
    )
    parser.add_argument("--rate", type=positive(float), default=1.0, help="times real speed")
    parser.add_argument("--fps", type=positive(float), default=30.0, help="of a folder of frames")
    parser.add_argument("--loop", action="store_true")
    parser.add_argument(
        "--wait-for",
        action="append",
        default=[],
        metavar="TOPIC",
        help="to have a subscriber too; with commas, any one of several",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Until the end, or Ctrl-C."""
    from emag_ros.ros.tools.player import Player
    from emag_ros.ros.tools.session import command_node

    with suppress(KeyboardInterrupt), command_node("emag_play") as node:
        player = Player(node, options.input, options.image_topic, options.fps)
        player.wait_for_subscribers([topics.split(",") for topics in options.wait_for])
        player.play(options.rate)
        while options.loop:
            player.play(options.rate)
        player.finish()
