"""`python -m emag_ros.bench.metres`: how well a plain camera and a sheet of tags give metres.

The scenes are rendered, and their truth is exact. `--rgbd` adds real frames, against their depth.
"""

import argparse
import itertools
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from emag_ros import Camera, Pipeline
from emag_ros.bench.footage import RATE, SIZES, back_and_forth
from emag_ros.bench.machine import pinned
from emag_ros.core.arrays import Array
from emag_ros.core.frame import Frame
from emag_ros.core.tables import Table
from emag_ros.core.task import SIDES
from emag_ros.forecasting.forecast import Forecast, Point
from emag_ros.forecasting.locator import Locator
from emag_ros.sample import Cell, Episode
from emag_ros.sample.geometry import project, transform
from emag_ros.spatial.resection import point_covariances
from emag_ros.spatial.tag_finder import TagFinder
from emag_ros.spatial.tag_pose import TagPose

_SECONDS = 9
_FIRST_SEED = 10  # the constants were chosen on the scenes before it
_BETWEEN_SEARCHES = 0.11  # seconds
_GLANCE = 7.3  # seconds; it takes the sheet out of view for about one more
_AHEAD = np.array([0, 0, 0.5, 1])
_NORMAL_90, _CHI_SQUARED_90 = 1.645, 6.251  # in one dimension, and in three

_RANGE, _POSE = "Range from the hand's size, error in %", "A point 0.5 m ahead, error in cm"
_POINT = "A hand's point in base_link, error in cm"


class Errors:
    """Each case's errors, and whether its 90% region held the truth."""

    def __init__(self) -> None:
        self._cases: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)

    def add_range(self, case: str, point: Point, truth: float) -> None:
        """`point` is in the optical frame."""
        distance = math.hypot(*point.xyz)
        ray = np.divide(point.xyz, distance)
        deviation = math.sqrt(ray @ np.reshape(point.cov, (3, 3)) @ ray)
        miss = abs(distance - truth)
        self._cases[_RANGE, case].append((100 * miss / truth, miss <= _NORMAL_90 * deviation))

    def add_point(self, title: str, case: str, xyz: Array, covariance: Array, truth: Array) -> None:
        """All in metres."""
        miss = xyz - truth
        held = miss @ np.linalg.solve(covariance, miss) <= _CHI_SQUARED_90
        self._cases[title, case].append((100 * math.hypot(*miss), held))

    def tables(self) -> list[Table]:
        """One for each kind of error."""
        tables = {title: Table(title) for title in (_RANGE, _POSE, _POINT)}
        for (title, case), rows in sorted(self._cases.items()):
            errors, held = np.array(rows).T
            tables[title].rows[case] = {
                "median": float(np.median(errors)),
                "90th percentile": float(np.quantile(errors, 0.9)),
                "% in the 90% region": 100 * held.mean(),
                "samples": len(rows),
            }
        return list(tables.values())


def score_cell(seed: int, errors: Errors) -> list[tuple[bool, bool]]:
    """Work, a reach and a glance aside. Returns whether each frame had a pose: as it was rendered,
    and with the tags painted out half of the time."""
    cell = Cell(seed, reaches=[Episode(3.5)], looks_away=[Episode(_GLANCE, stay=0.2, travel=0.6)])
    camera, posed = Camera(cell.camera_matrix), []
    plain, covered = (Pipeline(camera=camera, tags=cell.tags) for _ in range(2))
    by_size = Locator(camera)
    for index, hidden in enumerate(itertools.islice(_hiding(seed), _SECONDS * RATE)):
        now = index / RATE
        frame, truth = cell.render(now, now), cell.camera_pose(now)
        ((_, observation, forecast),) = plain.run([Frame(index, frame.image, round(now * 1e9), "")])
        if forecast.pose_age < _BETWEEN_SEARCHES:
            _score_pose("tags in view", forecast, truth, errors)
        _score_points(forecast, cell, errors)
        by_size.measure(observation)
        for side, hand in by_size.locate(forecast).hands.items():
            if hand.point:
                distance = math.dist(frame.hand_points[SIDES.index(side)], truth[:3, 3])
                errors.add_range("rendered", hand.point, distance)

        if hidden:
            for tag in cell.tags.tags.values():
                corners = project(cell.camera_matrix, transform(np.linalg.inv(truth), tag.corners))
                cv2.fillConvexPoly(frame.image, np.rint(corners).astype(np.int32), (200, 200, 200))
        carried = covered.update(frame.image, now)
        assert carried
        if abs(carried.pose_age - 0.5) < 0.5 / RATE:
            _score_pose("0.5 s without a tag", carried, truth, errors)
        posed.append((not forecast.transform_missing, not carried.transform_missing))
    return posed


def _hiding(seed: int) -> Iterator[bool]:
    """Shown and then hidden for equally long, in runs of one frame to one second."""
    rng = np.random.default_rng(seed)
    while True:
        frames = int(rng.integers(1, RATE + 1))
        yield from [False] * frames + [True] * frames


def _score_pose(case: str, forecast: Forecast, truth: Array, errors: Errors) -> None:
    if forecast.head_pose and forecast.head_pose_cov:
        matrix = np.reshape(forecast.head_pose, (4, 4))
        spread = np.reshape(forecast.head_pose_cov, (6, 6))
        (covariance,) = point_covariances(spread, (matrix[:3, :3] @ _AHEAD[:3])[None])
        errors.add_point(_POSE, case, matrix[:3] @ _AHEAD, covariance, truth[:3] @ _AHEAD)


def _score_points(forecast: Forecast, cell: Cell, errors: Errors) -> None:
    for side, hand in forecast.hands.items():
        for ahead, point in (0, hand.point), *((w.dt, w.point) for w in hand.waypoints):
            if point:
                truth = cell.hand_points(forecast.stamp + ahead)[SIDES.index(side)]
                xyz, covariance = np.array(point.xyz), np.reshape(point.cov, (3, 3))
                errors.add_point(_POINT, f"{ahead:.2f} s ahead", xyz, covariance, truth)


def score_rgbd(folder: Path, fov: float, errors: Errors) -> None:
    """Each frame alone, against the range that its depth gives."""
    pipeline = Pipeline(fov=fov)
    for path in sorted((folder / "rgb").iterdir()):
        image = cv2.imread(str(path))
        depth = cv2.imread(str(folder / "depth" / f"{path.stem}.png"), cv2.IMREAD_UNCHANGED)
        if image is None or depth is None:
            raise SystemExit(f"{path}: it or its depth image can't be read")
        pipeline.reset()
        by_size = pipeline.update(image, 0)
        pipeline.reset()
        by_depth = pipeline.update(image, 0, depth)
        assert by_size
        assert by_depth
        for side, hand in by_depth.hands.items():
            if hand.range_source == "depth" and hand.point and (point := by_size.hands[side].point):
                errors.add_range("real", point, math.hypot(*hand.point.xyz))


def time_tags(size: tuple[int, int]) -> dict[str, float]:
    """Mean milliseconds of processor time a frame, for one second of the cell."""
    cell, pipeline = Cell(_FIRST_SEED, size), Pipeline()
    camera, finder, source = Camera(cell.camera_matrix), TagFinder(cell.tags), TagPose(cell.tags)
    images = [cell.render(index / RATE).image for index in range(RATE)]
    frames = itertools.islice(back_and_forth(images), 4 * RATE)
    update = tags = 0.0
    for index, image in enumerate(frames):
        began = time.process_time()
        ((_, observation, _),) = pipeline.run([Frame(index, image, index * 10**9 // RATE, "")])
        between = time.process_time()
        source.update(replace(observation, tags=finder.find(image, observation)), camera)
        update, tags = update + between - began, tags + time.process_time() - between
    scale = 1000 / (4 * RATE)
    return {"tags": scale * tags, "Pipeline.update": scale * update, "ratio": tags / update}


def main() -> None:
    """Print the tables of docs/cell.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=6, help=f"of {_SECONDS} seconds each")
    parser.add_argument(
        "--rgbd", type=Path, metavar="DIR", help="holds rgb/NAME.jpg and depth/NAME.png in mm"
    )
    parser.add_argument("--fov", type=float, default=85.6, help="of those frames, in degrees")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    errors = Errors()
    if options.rgbd:
        score_rgbd(options.rgbd, options.fov, errors)
    seeds = tqdm(range(_FIRST_SEED, _FIRST_SEED + options.scenes), unit="scene", disable=None)
    posed = 100 * np.mean([score_cell(seed, errors) for seed in seeds], axis=0)  # (frames, 2)
    working, glancing = (part.mean(axis=0) for part in np.split(posed, [round(_GLANCE * RATE)]))
    available = Table("Frames with a pose, in %")
    for index, case in enumerate(("as rendered", "tags painted out half of the time")):
        available.rows[case] = {"at work": working[index], "in a glance aside": glancing[index]}
    cost = Table("Milliseconds a frame")
    with pinned(1):
        cost.rows.update({name: {**time_tags(SIZES[name])} for name in ("VGA", "1080p")})
    for table in *errors.tables(), available, cost:
        print(table.markdown())


if __name__ == "__main__":
    main()
