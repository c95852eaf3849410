import cv2
import numpy as np
import pytest
from scenes import RATE, SIZE, camera_info

from emag_ros.core.camera import Camera
from emag_ros.core.pose import pose_matrix
from emag_ros.forecasting.locator import Locator
from emag_ros.spatial.depth import RangeTrack, read_hand_depth

BOX = np.array([0.4, 0.4, 0.6, 0.6])


def bench_with_hand(hand_depth, holes=0.0):
    """A tilted bench near 0.8 m, behind a forearm and a hand with gaps between its fingers."""
    depth = np.tile(np.linspace(0.9, 0.7, 200, dtype=np.float32)[:, None], 200)
    depth[100:, 90:110] = hand_depth
    depth[80:100, 84:116][:, np.arange(32) % 8 < 5] = hand_depth
    depth[np.random.default_rng(0).random(depth.shape) < holes] = np.nan
    return depth


@pytest.fixture
def locator(scene):
    return Locator(Camera.from_info(camera_info(scene.camera_matrix, SIZE), SIZE))


@pytest.mark.parametrize("holes", [0, 0.3, 0.7])
def test_depth_is_the_hands_and_not_the_benchs(holes):
    assert read_hand_depth(bench_with_hand(0.5, holes), BOX) == pytest.approx(0.5)


@pytest.mark.parametrize("holes", [0, 0.3])
def test_the_bench_behind_a_hand_too_near_to_measure_is_not_its_depth(holes):
    assert read_hand_depth(bench_with_hand(np.nan, holes), BOX) is None


def test_a_hand_that_rests_on_the_bench_has_its_depth():
    assert read_hand_depth(bench_with_hand(0.78), BOX) == pytest.approx(0.79, abs=0.02)


def test_nothing_beyond_an_arms_reach_is_a_hand():
    assert read_hand_depth(bench_with_hand(0.5) * 4, BOX) is None


def test_a_rendered_hand_partly_too_near_gives_its_own_depth_or_none(scene, sample):
    for index, frame in list(enumerate(sample))[::10]:
        camera = scene.camera_pose(index / RATE)
        for box, centre in zip(frame.hand_boxes / np.tile(SIZE, 2), frame.hand_points, strict=True):
            true = (centre - camera[:3, 3]) @ camera[:3, 2]
            clipped = np.where(frame.depth < true, np.nan, frame.depth)
            assert read_hand_depth(clipped, box) in (None, pytest.approx(true, abs=0.06))


def test_extrapolated_depth_follows_the_hand_a_little_and_admits_its_doubt():
    track = RangeTrack()
    for index in range(10):
        track.add(index / RATE, 0.4 + 0.5 * index / RATE)
    distances, deviations = track.extrapolate(0.3, np.array([0, 0.25, 1.0]))
    assert distances == pytest.approx([0.55, 0.62, 0.65], abs=0.005)
    assert deviations[2] > deviations[1] > 2 * deviations[0]
    assert track.extrapolate(0.9, np.array([0])) is None


def test_points_in_the_benchs_frame_are_where_the_hands_are_and_will_be(
    scene, sample, results, locator
):
    errors, inside = [], []
    for index, (frame, (observation, forecast)) in enumerate(zip(sample, results, strict=True)):
        now = index / RATE
        locator.measure(observation, frame.depth[::2, ::2])
        located = locator.locate(forecast, scene.camera_pose(now))
        for side, hand in enumerate((located.left, located.right)):
            errors.append(np.linalg.norm(hand.point.xyz - frame.hand_points[side]))
            for waypoint in hand.waypoints:
                miss = waypoint.point.xyz - scene.hand_points(now + waypoint.dt)[side]
                inside.append(
                    miss @ np.linalg.solve(np.reshape(waypoint.point.cov, (3, 3)), miss) < 6.25
                )
    assert np.median(errors) < 0.03
    assert max(errors) < 0.07
    assert np.mean(inside) > 0.75  # nominally 0.9; these hands reach far more often than real ones


def test_rays_point_through_the_anchored_waypoints_without_depth(scene, results, locator):
    hand = locator.locate(results[40][1]).right
    assert hand.point is None
    for waypoint in hand.waypoints:
        x, y, z = scene.camera_matrix @ waypoint.ray
        assert np.linalg.norm(waypoint.ray) == pytest.approx(1)
        assert (x / z + 0.5, y / z + 0.5) == pytest.approx(waypoint.anchored, abs=0.02)
        assert waypoint.point is None


def test_points_stop_soon_after_depth_does(sample, results, locator):
    locator.measure(results[0][0], sample[0].depth)
    located = locator.locate(results[10][1])
    assert located.right.point
    assert locator.locate(results[20][1]).right.point is None


def test_a_pose_from_a_quaternion():
    turn = np.array([0.3, -0.5, 0.8])
    angle = np.linalg.norm(turn)
    pose = pose_matrix(
        np.array([1, 2, 3]), np.array([*turn / angle * np.sin(angle / 2), np.cos(angle / 2)])
    )
    assert pose[:3, :3] == pytest.approx(cv2.Rodrigues(turn)[0])
    assert pose[:, 3].tolist() == [1, 2, 3, 1]
