"""Convert a bag of an earlier release's messages, so that today's nodes can take it."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    parser.add_argument("old", type=Path, help="a ROS 2 bag: its folder, or an .mcap or .db3 file")
    parser.add_argument("new", type=Path, help="the folder or file to write")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Write the copy, and say how much of it was converted."""
    from emag_ros.outputs.upgrade import upgrade_bag

    converted = upgrade_bag(options.old, options.new)
    print(f"{options.new}: converted {converted} messages, and copied the rest")
