"""Train a forecaster, the detector or the teacher's head. Run it again to resume."""

import argparse
from functools import partial
from pathlib import Path
from typing import TypeVar

import yaml

from emag_ros.core.errors import EmagError
from emag_ros.core.settings import read_yaml
from emag_ros.learning.detection.stills import TrainingData, read_backgrounds, with_masks
from emag_ros.learning.training.recipes import (
    PUBLISHED,
    DetectorRecipe,
    ForecasterRecipe,
    PublishedRecipe,
    Schedule,
    TeacherRecipe,
)

Recipe = TypeVar("Recipe", bound=Schedule)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    networks = parser.add_subparsers(required=True, metavar="NETWORK")

    forecaster = _add_network(networks, "forecaster", "the one that is shipped", ForecasterRecipe)
    forecaster.set_defaults(run=_train_forecaster)
    on_prepared = [forecaster]
    for recipe in PUBLISHED:
        on_prepared.append(_add_network(networks, recipe.network, str(recipe.__doc__), recipe))
        on_prepared[-1].set_defaults(run=partial(_train_published, recipe), start_from=None)
    for network in on_prepared:
        network.add_argument("prepared", nargs="+", type=Path, help="folders from emag prepare")
        network.add_argument(
            "--reference", type=Path, help="the truth of the val clips, if you have it"
        )

    detector = _add_network(networks, "detector", "on labelled stills", DetectorRecipe)
    detector.add_argument(
        "coco", nargs="+", type=Path, help="each file gets its share of a batch, whatever its size"
    )
    detector.add_argument("--val", type=Path, help="a COCO file to score at each checkpoint")
    detector.set_defaults(run=_train_detector)

    teacher = _add_network(networks, "teacher", "the head that emag label uses", TeacherRecipe)
    teacher.add_argument("coco", nargs="+", type=Path)
    teacher.set_defaults(run=_train_teacher, start_from=None)

    for network in forecaster, detector:
        network.add_argument(
            "--from",
            dest="start_from",
            metavar="MODEL",
            help="fine-tune an ONNX file, or `default`; for a detector, also `fast` or `accurate`",
        )
    for network in detector, teacher:
        network.add_argument(
            "--images", type=Path, help="their folder, if not beside the COCO file"
        )
        network.add_argument("--masks", type=Path, help="a folder of masks of hands and arms")
        network.add_argument("--photos", type=Path, help="a COCO file of photographs of hands")
        network.add_argument("--backgrounds", type=Path, help="a folder of pictures with no hand")


def _add_network(
    networks: "argparse._SubParsersAction[argparse.ArgumentParser]",
    name: str,
    summary: str,
    recipe: type[Schedule],
) -> argparse.ArgumentParser:
    settings = "".join(
        f"\n  {key} = {setting.default}\n      {setting.description}"
        for key, setting in recipe.declarations().items()
    )
    parser = networks.add_parser(
        name,
        help=summary,
        epilog=f"settings:{settings}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--out", type=Path, required=True, help="the run's folder")
    parser.add_argument("--config", type=Path, help="a YAML file of the settings below")
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="a setting, over --config"
    )
    return parser


def _recipe(defaults: Recipe, options: argparse.Namespace) -> Recipe:
    values = dict(defaults.for_fine_tuning) if options.start_from else {}
    if options.config:
        values |= read_yaml(options.config)
    for assignment in options.set:
        name, _, text = assignment.partition("=")
        try:
            values[name] = yaml.safe_load(text)
        except yaml.YAMLError as error:
            raise EmagError(f"--set {assignment}: the value is not valid YAML") from error
    return defaults.updated(values)


def _start(options: argparse.Namespace, shipped: Path) -> Path | None:
    if options.start_from is None:
        return None
    return shipped if options.start_from == "default" else Path(options.start_from)


def _train_forecaster(options: argparse.Namespace) -> None:
    recipe = _recipe(ForecasterRecipe(), options)
    from emag_ros.forecasting.prediction import SHIPPED_FORECASTER
    from emag_ros.learning.forecast.train import Splits, train_forecaster
    from emag_ros.learning.training import processes

    start = _start(options, SHIPPED_FORECASTER)
    with processes.joined():
        train_forecaster(Splits(options.prepared, options.reference), recipe, options.out, start)


def _train_published(defaults: type[PublishedRecipe], options: argparse.Namespace) -> None:
    recipe = _recipe(defaults(), options)
    from emag_ros.learning.forecast.train import Splits
    from emag_ros.learning.published.train import train_published
    from emag_ros.learning.training import processes

    with processes.joined():
        train_published(Splits(options.prepared, options.reference), recipe, options.out)


def _stills(options: argparse.Namespace) -> TrainingData:
    from emag_ros.learning.detection.coco import read_coco

    if options.photos and not options.masks:
        raise EmagError("--photos needs --masks, by which the hands are cut out")
    sources = [read_coco(path, options.images) for path in options.coco]
    photos = read_coco(options.photos, sided=False) if options.photos else []
    if options.masks:
        *sources, photos = (with_masks(stills, options.masks) for stills in (*sources, photos))
    backgrounds = read_backgrounds(options.backgrounds) if options.backgrounds else []
    return TrainingData(sources, photos, backgrounds)


def _train_detector(options: argparse.Namespace) -> None:
    from emag_ros.learning.detection.coco import read_coco

    recipe = _recipe(DetectorRecipe(), options)
    data = _stills(options)
    validation = read_coco(options.val, options.images) if options.val else []
    from emag_ros.learning.detection.train import train_detector
    from emag_ros.learning.training import processes
    from emag_ros.perception.shipped import float_detector_path

    start = options.start_from and float_detector_path(options.start_from)
    with processes.joined():
        train_detector(data, validation, recipe, options.out, start)


def _train_teacher(options: argparse.Namespace) -> None:
    recipe, data = _recipe(TeacherRecipe(), options), _stills(options)
    from emag_ros.learning.detection.teacher import train_teacher
    from emag_ros.learning.training import processes

    with processes.joined():
        train_teacher(data, recipe, options.out)
