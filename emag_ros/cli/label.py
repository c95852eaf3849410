"""Label recordings into a COCO file with the teacher, to adapt the detector to new footage."""

import argparse
from pathlib import Path

from emag_ros.cli import options as shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    shared.add_clips(parser)
    parser.add_argument(
        "--out", type=Path, required=True, help="a folder for labels.json and images/"
    )
    parser.add_argument("--rate", type=shared.positive(float), default=1.0, help="stills a second")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--teacher", type=Path, help="a teacher's head, in place of the shipped one"
    )
    source.add_argument(
        "--reference", type=Path, help="take the boxes from this folder's .npz files"
    )
    shared.add_overwrite(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """The labels are a model's, and the file says so."""
    from emag_ros.learning.detection import label
    from emag_ros.learning.preparation.clips import find_clips
    from emag_ros.perception.detector import Detector

    clips = find_clips(options.inputs, options.split)
    labeller: label.Labeller
    if options.reference:
        labeller = label.ReferenceLabeller(options.reference)
    else:
        from emag_ros.learning.detection.teacher import TeacherModel

        teacher = Detector(TeacherModel(options.teacher))
        labeller = label.TeacherLabeller(teacher, options.rate, options.mounting)
    count = label.label(
        clips, labeller, options.out, options.topic, options.fps, overwrite=options.overwrite
    )
    print(f"labelled {count} stills in {options.out / label.COCO_FILE}")
