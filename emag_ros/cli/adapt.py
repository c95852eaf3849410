"""Learn a workstation from unlabelled recordings of it. Run it again to resume."""

import argparse
from pathlib import Path

from emag_ros.cli import options as shared
from emag_ros.core.devices import DEVICES
from emag_ros.core.errors import EmagError
from emag_ros.learning.training.recipes import AdaptRecipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    shared.add_clips(parser)
    parser.add_argument(
        "--out", type=Path, required=True, help="a folder for the models, the labels and the report"
    )
    parser.add_argument(
        "--open-terms",
        action="store_true",
        help="start from none of our weights but the teacher's head, whose sources have open terms",
    )
    for name, setting in AdaptRecipe.declarations().items():
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type=type(setting.default),
            default=setting.default,
            help=setting.description,
        )
    parser.add_argument("--device", choices=DEVICES, default="auto", help="what runs the teacher")
    shared.add_cores(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Adapt, and print the figures and the verdicts."""
    from emag_ros.learning.preparation.clips import find_clips

    recipe = AdaptRecipe(**{name: getattr(options, name) for name in AdaptRecipe.declarations()})
    if options.open_terms and recipe.teacher != AdaptRecipe().teacher:
        raise EmagError("--open-terms has a teacher of its own, so leave out --teacher")
    clips = find_clips(options.inputs, options.split)
    if any(options.out.resolve().is_relative_to(path.resolve()) for path in options.inputs):
        raise EmagError(
            f"{options.out}: its stills would be taken for a recording; put it elsewhere"
        )
    from emag_ros.learning.adaptation.adapt import Adaptation
    from emag_ros.learning.adaptation.folder import OutputFolder
    from emag_ros.learning.preparation.prepare_clip import Options

    shared.use_own_threads()
    reading = Options(None, options.device, options.mounting, options.topic, options.fps)
    folder = OutputFolder(options.out)
    report = Adaptation(folder, recipe, reading, options.cores, options.open_terms).run(clips)
    print(report.detector.table.markdown(), report.forecaster.table.markdown(), sep="\n")
    print(*report.verdicts(), f"The report is {folder.report}", sep="\n")
