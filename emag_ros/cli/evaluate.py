"""Score forecasters on prepared clips, or detectors on labelled stills."""

import argparse
from contextlib import ExitStack
from pathlib import Path

import cv2
from tqdm import tqdm

from emag_ros.cli import options as shared
from emag_ros.core.tables import Table, save_tables
from emag_ros.forecasting.baselines import BASELINES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    kinds = parser.add_subparsers(required=True, metavar="WHAT")

    forecaster = kinds.add_parser("forecaster", help="ADE, FDE and the rest, with 95%% intervals")
    forecaster.add_argument("prepared", nargs="+", type=Path, help="folders from emag prepare")
    forecaster.add_argument(
        "--systems",
        nargs="+",
        default=["default", *BASELINES],
        help=f"default, ONNX files, and any of {', '.join(BASELINES)}",
    )
    forecaster.add_argument("--splits", nargs="+", default=[], help="all but train by default")
    forecaster.add_argument("--reference", type=Path, help="true boxes, in place of the detector's")
    forecaster.add_argument("--like", type=Path, help="only the windows that this folder has too")
    forecaster.add_argument(
        "--unseen-hands",
        action="store_true",
        help="also count hands that are out of view at the last frame, as the paper does",
    )
    forecaster.set_defaults(run=_evaluate_forecasters)

    detector = kinds.add_parser(
        "detector", help="F1, also by tag and hand size, and in harder pictures"
    )
    detector.add_argument("coco", nargs="+", type=Path)
    detector.add_argument("--images", type=Path, help="their folder, if not beside the COCO file")
    detector.add_argument(
        "--models",
        nargs="+",
        default=["default"],
        help="default, fast, accurate, teacher, or ONNX files",
    )
    detector.add_argument(
        "--mediapipe", type=Path, metavar="PYTHON", help="an interpreter that has it"
    )
    detector.set_defaults(run=_evaluate_detectors)

    for kind in forecaster, detector:
        shared.add_results_folder(kind)


def _evaluate_forecasters(options: argparse.Namespace) -> None:
    from emag_ros.bench.forecast_models import time_forecasts
    from emag_ros.learning.scoring.evaluate import evaluate
    from emag_ros.learning.scoring.examples import draw_examples
    from emag_ros.learning.scoring.report import split_tables, summary
    from emag_ros.learning.scoring.tracking import score_tracking

    shared.make_results_folder(options)
    tables, tracking = [], Table("tracked hands against the reference")
    splits = list(
        evaluate(
            options.prepared,
            options.splits,
            options.systems,
            options.reference,
            options.like,
            options.unseen_hands,
        )
    )
    for scored in splits:
        tables += split_tables(scored)
        if options.reference:
            tracking.rows[scored.name] = score_tracking(scored.footage, options.reference)
        if options.out:
            outcomes = scored.outcomes[options.systems[0]]
            sheet = draw_examples(scored.footage, scored.windows, outcomes)
            name = "".join(letter if letter.isalnum() else "_" for letter in scored.name)
            (options.out / f"examples-{name}.jpg").write_bytes(
                cv2.imencode(".jpg", sheet)[1].tobytes()
            )
    tables += [tracking, summary(splits, time_forecasts(splits[0].outcomes))]
    _report(tables, options.out)


def _evaluate_detectors(options: argparse.Namespace) -> None:
    from emag_ros.bench.mediapipe_peer import interpreter, mediapipe
    from emag_ros.learning.detection.coco import read_coco
    from emag_ros.learning.detection.conditions import CONDITIONS
    from emag_ros.learning.detection.scoring import finder, score_stills
    from emag_ros.learning.detection.teacher_labels import load_teacher
    from emag_ros.learning.scoring.known_warps import score_known_warps
    from emag_ros.perception.perception import Perception

    files = {path: read_coco(path, options.images) for path in options.coco}
    shared.make_results_folder(options)
    perceptions = {name: Perception(name) for name in options.models if name != "teacher"}
    finders = {name: finder(perception.detector) for name, perception in perceptions.items()}
    if "teacher" in options.models:
        finders["teacher"] = finder(load_teacher("teacher"))
    tables = [Table(str(path)) for path in files]
    with ExitStack() as stack:
        if python := interpreter(options.mediapipe):
            finders["MediaPipe"] = stack.enter_context(mediapipe(python, tracking=False)).find
        for table, stills in zip(
            tqdm(tables, "scoring", disable=None), files.values(), strict=True
        ):
            for name, find in finders.items():
                row = table.rows[name] = {**score_stills(find, stills)}
                if name in perceptions:  # the others are slow, and only for comparison
                    for condition in CONDITIONS:
                        row[f"hand F1, {condition}"] = score_stills(find, stills, condition)[
                            "hand F1"
                        ]
                    row |= score_known_warps(perceptions[name], stills)
    _report(tables, options.out)


def _report(tables: list[Table], folder: Path | None) -> None:
    tables = [table for table in tables if table.rows]
    if folder:  # first, since a pipe's reader may stop reading
        save_tables(tables, folder)
    print("\n".join(table.markdown() for table in tables))
