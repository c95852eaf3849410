"""Replay a video, frame folder or bag onto topics, with /clock, once a subscriber is there.

A bag's CameraInfo, depth and TF go too, where their types are installed.
"""

import argparse
from contextlib import suppress
from pathlib import Path

from emag_ros.cli.options import add_fps, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    parser.add_argument("input", type=Path)
    parser.add_argument(
        "--image-topic",
        help="where the images go. It also chooses among a bag's cameras. "
        "By default a bag's own topic, or /camera/image_raw",
    )
    parser.add_argument(
        "--rate", type=positive(float), default=1.0, help="multiply the speed by this"
    )
    parser.add_argument(
        "--topic",
        help="choose a bag's topic, a video's track from 1, or a folder's files by a pattern",
    )
    add_fps(parser)
    parser.add_argument("--loop", action="store_true", help="start again at the end")
    parser.add_argument(
        "--wait-for",
        action="append",
        default=[],
        metavar="TOPIC",
        help="wait for a subscriber to this too; with commas, to any one of several",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Play until the end, or until Ctrl-C."""
    from emag_ros.ros.tools.player import Player
    from emag_ros.ros.tools.session import command_node

    with suppress(KeyboardInterrupt), command_node("emag_play") as node:
        player = Player(node, options.input, options.image_topic, options.fps, options.topic)
        player.wait_for_subscribers([topics.split(",") for topics in options.wait_for])
        player.play(options.rate)
        while options.loop:
            player.play(options.rate)
        player.finish()
