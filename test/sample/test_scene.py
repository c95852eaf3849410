"""The sample's truth agrees with its pixels."""

import cv2
import numpy as np
import pytest

from emag_ros.sample import Scene
from emag_ros.sample.geometry import project, transform

SIZE = (320, 240)


def test_a_frame_depends_only_on_seed_size_and_time() -> None:
    used = Scene(3, SIZE)
    used.render(1.0)
    image = used.render(7200.5).image
    assert np.array_equal(image, Scene(3, SIZE).render(7200.5).image)
    assert cv2.absdiff(image, Scene(4, SIZE).render(7200.5).image).mean() > 10


def test_the_homography_aligns_the_bench() -> None:
    scene = Scene(0, SIZE)
    before, after = scene.render(1.0).image, scene.render(1.6).image
    warped = cv2.warpPerspective(before, scene.homography(1.0, 1.6), SIZE)
    far_bench = np.s_[20:100, 40:280]  # clear of the arms and their shadows
    aligned, unaligned = (np.median(cv2.absdiff(i, after)[far_bench]) for i in (warped, before))
    assert aligned <= 3
    assert unaligned >= 8


@pytest.mark.parametrize(("seed", "size"), [(0, SIZE), (1, (456, 256)), (2, (240, 420))])
def test_hand_points_agree_with_boxes_and_depth(seed: int, size: tuple[int, int]) -> None:
    scene = Scene(seed, size)
    frame = scene.render(2.0)
    assert frame.image.shape == (size[1], size[0], 3)
    assert frame.depth.dtype == np.float32
    assert 0.1 < frame.depth.min() < frame.depth.max() < 4
    points = transform(np.linalg.inv(scene.camera_pose(2.0)), frame.hand_points)
    pixels = project(scene.camera_matrix, points)
    assert (frame.hand_boxes[:, :2] < pixels).all()
    assert (pixels < frame.hand_boxes[:, 2:]).all()
    columns, rows = np.rint(pixels).astype(int).T
    assert frame.depth[rows, columns] == pytest.approx(points[:, 2] - 0.02, abs=0.025)


def test_depth_puts_the_bench_at_height_zero() -> None:
    scene = Scene(0, SIZE)
    point = np.linalg.inv(scene.camera_matrix) @ (5, 5, 1) * scene.render(0.0).depth[5, 5]
    assert transform(scene.camera_pose(0.0), point)[2] == pytest.approx(0, abs=1e-4)


def test_the_demo_keeps_both_hands_in_view_and_sometimes_holding() -> None:
    scene = Scene(0, (160, 120))
    frames = [scene.render(t) for t in np.arange(0, 30, 1.3)]
    boxes = np.array([frame.hand_boxes for frame in frames])
    assert np.mean(boxes[..., 3] - boxes[..., 1]) / 120 == pytest.approx(0.2, abs=0.04)
    assert 0.3 < np.isfinite([frame.held_boxes for frame in frames]).mean() < 0.7


def test_hands_move_without_jumps() -> None:
    scene = Scene(0, SIZE)
    points = np.array([scene.hand_points(t) for t in np.arange(0, 14, 1 / 30)])
    speeds = 30 * np.linalg.norm(np.diff(points, axis=0), axis=2)
    assert 0.3 < speeds.max() < 1.2


def test_a_frame_without_hands_shows_what_they_hid_and_has_no_box() -> None:
    scene = Scene(0, SIZE)
    whole, bare = scene.render(0.0), scene.render_without_hands(0.0)
    assert np.isnan([bare.hand_boxes, bare.held_boxes]).all()
    assert np.isfinite(whole.held_boxes).any()
    for left, top, right, bottom in whole.hand_boxes.astype(int):
        assert (bare.depth > whole.depth)[top:bottom, left:right].mean() > 0.3
