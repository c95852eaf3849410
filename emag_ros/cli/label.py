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
        "--teacher",
        default="accurate",
        help="accurate, teacher, or the ONNX file of a detector or a teacher's head",
    )
    source.add_argument(
        "--reference", type=Path, help="take the boxes from this folder's .npz files"
    )
    parser.add_argument(
        "--student",
        help="the frames that this detector gets wrong count for more (default: fast, or none with"
        " --reference)",
    )
    shared.add_overwrite(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """The labels are a model's, and the file says so."""
    from emag_ros.learning.detection import label
    from emag_ros.learning.detection.scoring import finder
    from emag_ros.learning.detection.teacher_labels import TeacherLabeller, load_teacher
    from emag_ros.learning.preparation.clips import find_clips

    clips = find_clips(options.inputs, options.split)
    shared.use_own_threads()
    labeller: label.Labeller
    student = options.student or (None if options.reference else "fast")
    if options.reference:
        labeller = label.ReferenceLabeller(options.reference)
    else:
        labeller = TeacherLabeller(load_teacher(options.teacher), options.rate, options.mounting)
    count = label.label(
        clips,
        labeller,
        options.out,
        options.topic,
        options.fps,
        finder(load_teacher(student)) if student else None,
        overwrite=options.overwrite,
    )
    print(f"labelled {count} stills in {options.out / label.COCO_FILE}")
