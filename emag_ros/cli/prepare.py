"""Turn recordings into the forecaster's training data, with no labels. Run it again to resume."""

import argparse
from dataclasses import fields
from pathlib import Path

from emag_ros.cli import options as shared
from emag_ros.core.errors import EmagError
from emag_ros.learning.preparation.clips import Clip, check_names, find_clips


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    shared.add_clips(parser)
    parser.add_argument("--out", type=Path, required=True, help="a folder, new or to add to")
    parser.add_argument(
        "--every", type=shared.positive(int), default=1, metavar="N", help="keep one frame in N"
    )
    parser.add_argument(
        "--pictures", action="store_true", help="keep them and the flow, for paper, oct and i3d"
    )
    shared.add_perception(parser)
    parser.add_argument("--dask", metavar="ADDRESS", help="a scheduler whose workers do the work")
    published = parser.add_argument_group("published data sets")
    published.add_argument(
        "--data-set",
        choices=("epic-kitchens", "ego4d"),
        help="the inputs are RULSTM's split lists, or Ego4D's fho_hands files",
    )
    published.add_argument("--videos", type=Path, help="the folder that holds its videos")
    published.add_argument(
        "--detections", type=Path, help="EPIC-KITCHENS' published boxes, in place of our detector"
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Prepare the clips. Those that are already there are checked, and not prepared again."""
    from emag_ros.learning.preparation.prepare import prepare
    from emag_ros.learning.preparation.prepare_clip import Options

    shared.use_own_threads()
    clips = _clips(options)
    how = Options(**{field.name: getattr(options, field.name) for field in fields(Options)})
    prepare(clips, options.out, how, options.cores, options.dask)
    print(f"{len(clips)} clips are prepared in {options.out}")


def _clips(options: argparse.Namespace) -> list[Clip]:
    if bool(options.data_set) != bool(options.videos):
        raise EmagError("--data-set and --videos go together")
    if options.detections and options.data_set != "epic-kitchens":
        raise EmagError("--detections is for --data-set epic-kitchens")
    if not options.data_set:
        return find_clips(options.inputs, options.split)

    from emag_ros.learning.preparation.annotations import split_of, videos_by_name
    from emag_ros.learning.preparation.ego4d import read_ego4d
    from emag_ros.learning.preparation.epic_kitchens import read_epic_kitchens, with_detections

    read = read_ego4d if options.data_set == "ego4d" else read_epic_kitchens
    videos = videos_by_name(options.videos)
    clips = [
        clip
        for path in options.inputs
        for clip in read(path, split_of(path, options.split), videos)
    ]
    check_names(clips)
    return with_detections(clips, options.detections) if options.detections else clips
