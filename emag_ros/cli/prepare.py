"""Turn recordings into the forecaster's training data, with no labels. Run it again to resume."""

import argparse
from dataclasses import fields
from pathlib import Path

from emag_ros.cli import options as shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    shared.add_clips(parser)
    parser.add_argument("--out", type=Path, required=True, help="a folder, new or to add to")
    parser.add_argument(
        "--every", type=shared.positive(int), default=1, metavar="N", help="keep one frame in N"
    )
    shared.add_perception(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Clips that are already there are left as they are."""
    from emag_ros.learning.clips import find_clips
    from emag_ros.learning.forecast.prepare import Options, prepare

    shared.use_own_threads()
    clips = find_clips(options.inputs, options.split)
    how = Options(**{field.name: getattr(options, field.name) for field in fields(Options)})
    prepare(clips, options.out, how, options.cores)
    print(f"{len(clips)} clips are prepared in {options.out}")
