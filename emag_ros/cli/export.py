"""Write a training run's network as an ONNX model file, if ONNX Runtime agrees with torch."""

import argparse
from pathlib import Path

from emag_ros.cli import options as shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    parser.add_argument("folder", type=Path, help="the run's folder")
    parser.add_argument("--out", type=Path, required=True, help="an .onnx file")
    for name in "hand", "object":
        parser.add_argument(
            f"--{name}-threshold",
            type=shared.positive(float),
            help="a detector's, over its recipe's",
        )
    parser.add_argument(
        "--side", type=shared.positive(int), help="a detector's, over its recipe's; less is faster"
    )
    parser.add_argument(
        "--int8", type=Path, metavar="COCO", help="quantise a detector, calibrating on these stills"
    )
    shared.add_overwrite(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Export the moving average of the weights."""
    from emag_ros.learning.detection.coco import read_coco
    from emag_ros.learning.export import export
    from emag_ros.learning.training.recipes import DetectorRecipe

    thresholds = {name: getattr(options, name) for name in ("hand_threshold", "object_threshold")}
    changes = {name: value for name, value in thresholds.items() if value}
    if options.side:
        changes["area"] = DetectorRecipe(side=options.side).side ** 2  # which checks its range
    stills = read_coco(options.int8) if options.int8 else []
    export(options.folder, options.out, changes, stills, overwrite=options.overwrite)
    print(f"wrote {options.out}")
