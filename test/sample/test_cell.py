"""The cell's episodes happen, and the pipeline stops its robot in time."""

import math

import numpy as np
import pytest
from PIL import Image
from scenes import RATE

from emag_ros import Camera, Pipeline
from emag_ros.outputs.animation import AnimationWriter
from emag_ros.planning.replay import Replay
from emag_ros.planning.settings import GovernorSettings
from emag_ros.sample import Cell, Episode
from emag_ros.sample.geometry import transform


def is_in_zone(point):
    return np.array_equal(point, point.clip(*Cell.ZONE))


@pytest.mark.parametrize("seed", [0, 1])
def test_the_right_hand_is_in_the_zone_only_in_a_reach_and_never_jumps(seed):
    cell, times = Cell(seed, (64, 48), reaches=[Episode(1), Episode(6)]), np.arange(0, 10, 0.05)
    points = np.array([cell.hand_points(t)[1] for t in times])
    inside = np.array([is_in_zone(point) for point in points])
    assert times[np.flatnonzero(np.diff(inside))] == pytest.approx([1.8, 3.3, 6.8, 8.3], abs=0.12)
    assert np.linalg.norm(np.diff(points, axis=0), axis=1).max() < 0.06


def test_a_look_away_loses_a_hand_that_stays_in_the_zone():
    cell = Cell(0, (160, 120), [Episode(1, stay=math.inf)], [Episode(3, stay=math.inf)])
    for time, is_seen in (2.5, True), (9, False):
        frame, view = cell.render(time), np.linalg.inv(cell.camera_pose(time))
        assert is_in_zone(frame.hand_points[1])
        assert np.isfinite(frame.hand_boxes[1]).all() == is_seen
        assert Camera(cell.camera_matrix).sees(transform(view, frame.hand_points[1:])) == is_seen


def test_from_pixels_alone_the_robot_stands_before_the_hand_arrives():
    cell = Cell()
    pipeline = Pipeline(camera=Camera(cell.camera_matrix), tags=cell.tags)
    replay = Replay(GovernorSettings(zone_min=cell.ZONE[0], zone_max=cell.ZONE[1], recovery=99.0))
    scales, misses = [], []
    for time in np.arange(2, 5, 2 / RATE):
        frame = cell.render(time)
        if is_in_zone(frame.hand_points[1]):
            break
        forecast = pipeline.update(frame.image, time)
        scales.append(replay.update(forecast).scale)
        if forecast.right:
            misses.append(math.dist(forecast.right.point.xyz, frame.hand_points[1]))
    assert max(scales) == 1
    assert scales[-2:] == [0, 0]
    assert np.median(misses) < 0.08


def test_an_animation_keeps_ten_frames_a_second_in_their_colours(tmp_path):
    with AnimationWriter(tmp_path / "a.webp") as animation:
        for index in range(9):
            animation.write(np.full((48, 64, 3), (20 * index, 0, 200), np.uint8), index / RATE)
    with Image.open(tmp_path / "a.webp") as image:
        image.seek(2)
        assert image.n_frames == 3
        assert image.convert("RGB").getpixel((9, 9)) == pytest.approx((200, 0, 120), abs=8)
