from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import RATE, SIZE, observed

from emag_ros.core.boxes import centres
from emag_ros.core.camera import Camera
from emag_ros.core.errors import EmagError
from emag_ros.core.observation import ObservedHand
from emag_ros.core.pose import HeadPose, pose_matrix
from emag_ros.forecasting.forecast import Forecast, Hand, Status, Waypoint
from emag_ros.forecasting.locator import Locator
from emag_ros.planning.replay import Replay
from emag_ros.planning.settings import GovernorSettings
from emag_ros.spatial.sheet import Sheet
from emag_ros.spatial.tags import TagMap

CAMERA = Camera.from_fov(75, SIZE)
AHEAD = np.array([0, 0, 0.5])
DOWN = pose_matrix((0, 0, 0.55), (1, 0, 0, 0))  # a camera that looks straight at the bench
TAGS = TagMap("base_link", Sheet().tags(np.eye(4)))


class Wearer:
    """Shows a Locator a right hand, frame by frame. Its forecast is to stay put."""

    def __init__(self, **options):
        self.locator, self.frames = Locator(CAMERA, **options), 0
        self.head_motion = np.eye(3)

    def shows(self, point=AHEAD, size=0.135, depth=None, pose=None, frames=1, unseen_for=0.0):
        """`depth` is "hand" for a depth image that shows it, or a bare bench's distance."""
        (pixel,) = CAMERA.project(np.array([point]))
        half = (
            size
            / 2
            / np.linalg.norm(point)
            / np.linalg.norm(CAMERA.rays(pixel[None])[1][0], axis=0)
        )
        box = np.clip([*pixel - half, *pixel + half], 0, SIZE * 2)
        image = None if depth is None else np.full(SIZE[::-1], 1.1 if depth == "hand" else depth)
        if depth == "hand":
            x1, y1, x2, y2 = box.astype(int)
            image[y1:y2, x1:x2] = point[2] * (1 - 0.025 / np.linalg.norm(point))
        xy, spread = tuple(centres(box)), (4, 0, 4)
        path = tuple(Waypoint(dt, xy, spread, xy, spread, 1) for dt in (0.25, 1.0))
        hand = Hand(tuple(box), 1, xy, unseen_for, path)
        for _ in range(frames):
            self.frames += 1
            time = self.frames / RATE
            seen = replace(observed(time), hands=(None, ObservedHand(box, 1, unseen_for)))
            self.locator.measure(replace(seen, homography=self.head_motion), image, pose)
            forecast = Forecast(0, time, SIZE, Status.OK, None, (), None, hand, ())
            self.forecast = self.locator.locate(forecast, pose)
        return self.forecast.right


def distance(hand):
    return np.linalg.norm(hand.point.xyz)


def deviation(point):
    return np.sqrt(np.linalg.eigvalsh(np.reshape(point.cov, (3, 3))).max())


def squared_miss(point, truth):
    miss = np.subtract(point.xyz, truth)
    return miss @ np.linalg.solve(np.reshape(point.cov, (3, 3)), miss)


@pytest.mark.parametrize("point", [AHEAD, (0, 0, 0.3), (0.25, -0.1, 0.55)])
def test_a_hands_size_gives_its_point_from_the_first_frame(point):
    hand = Wearer().shows(np.array(point))
    assert hand.point.xyz == pytest.approx(point, abs=0.01)
    assert hand.radius == pytest.approx(0.135 / 2, abs=0.003)
    assert hand.range_source == "hand_size"
    assert 0.14 < deviation(hand.point) / distance(hand) < 0.2


def test_a_wearers_own_size_is_used_and_one_in_centimetres_refused():
    assert distance(Wearer().shows(size=0.11)) > 0.59
    assert distance(Wearer(hand_size=0.11).shows(size=0.11)) == pytest.approx(0.5, abs=0.01)
    with pytest.raises(EmagError, match="hand_size is 13"):
        Locator(CAMERA, 13)


def test_a_hand_that_closes_where_it_is_is_mostly_taken_to_have_closed():
    wearer = Wearer()
    wearer.shows(frames=60)
    for size in np.linspace(0.135, 0.105, 10):
        hand = wearer.shows(size=size)
    assert distance(hand) < 0.56  # its size alone says 0.64


@pytest.mark.parametrize(("depth", "tolerance"), [(None, 0.06), ("hand", 0.005)])
def test_a_reach_is_followed_without_lag(depth, tolerance):
    wearer, velocity = Wearer(), np.array([0, -0.6, 0.4])
    start = np.array([0, 0.15, 0.42])
    wearer.shows(start, depth=depth, frames=30)
    for index in range(1, 19):
        point = start + velocity * index / RATE
        hand = wearer.shows(point, depth=depth)
    assert hand.point.xyz == pytest.approx(point, abs=tolerance)
    assert hand.velocity == pytest.approx(velocity, abs=2 * tolerance + 0.02)
    assert np.linalg.norm(hand.waypoints[0].point.xyz) > distance(hand) + 0.03
    assert (np.diff([deviation(point) for point in hand.points]) > 0).all()


def test_a_turn_of_the_head_is_not_taken_for_the_hands_own_travel():
    wearer, turn = Wearer(), cv2.Rodrigues(np.array([0, 0.08, 0]))[0]
    point = np.array([-0.2, 0, 0.458])
    wearer.shows(point, frames=60)
    wearer.head_motion = CAMERA.matrix @ turn @ np.linalg.inv(CAMERA.matrix)
    for size in np.linspace(0.135, 0.105, 10):
        point = turn @ point
        hand = wearer.shows(point, size)
    assert distance(hand) < 0.56


def test_a_hand_that_slides_over_the_bench_keeps_its_height():
    wearer, point = Wearer(tags=TAGS), np.array([0, 0, 0.45])
    wearer.shows(point, pose=DOWN, frames=30)
    heights = [wearer.shows((x, 0, 0.45), pose=DOWN).point.xyz[2] for x in np.arange(15) / 55]
    assert heights == pytest.approx([0.1] * 15, abs=0.008)


def test_a_box_cut_by_the_pictures_edge_keeps_its_range_and_admits_its_doubt():
    whole, cut = (Wearer().shows(0.5 * np.array([0, np.sin(a), np.cos(a)])) for a in (0.3, 0.52))
    assert distance(cut) == pytest.approx(0.5, abs=0.04)  # its area alone says 0.7
    assert deviation(cut.point) > 1.3 * deviation(whole.point)


def test_a_box_that_suddenly_shrinks_moves_the_point_little_and_widens_it():
    wearer = Wearer()
    before, after = wearer.shows(frames=30), wearer.shows(size=0.07)
    assert distance(after) == pytest.approx(0.5, abs=0.02)
    assert deviation(after.point) > 1.5 * deviation(before.point)


def test_a_hand_that_appears_elsewhere_does_not_inherit_the_last_ones_range():
    wearer, other = Wearer(), np.array([-0.15, 0, 0.35])
    wearer.shows(np.array([0.3, 0, 0.65]), frames=10)
    assert wearer.shows(other).point.xyz == pytest.approx(other, abs=0.01)


def test_a_fist_is_not_put_under_the_bench_but_a_hand_well_below_its_edge_is():
    assert Wearer().shows(size=0.105, pose=DOWN).point.xyz[2] < -0.05
    assert 0 < Wearer(tags=TAGS).shows(size=0.105, pose=DOWN).point.xyz[2] < 0.08
    assert Wearer(tags=TAGS).shows(2 * AHEAD, pose=DOWN).point.xyz[2] < -0.25


def test_a_hand_raised_high_over_the_bench_stays_there():
    hand = Wearer(tags=TAGS).shows(AHEAD / 2, pose=DOWN)
    assert hand.point.xyz[2] == pytest.approx(0.3, abs=0.04)


def test_depth_teaches_the_hands_size_which_then_fills_its_holes():
    wearer = Wearer()
    assert wearer.shows(size=0.1, depth="hand", frames=5 * RATE).range_source == "depth"
    hand = wearer.shows(size=0.1, depth=np.nan, frames=4 * RATE)
    assert hand.range_source == "hand_size"
    assert distance(hand) == pytest.approx(0.5, abs=0.04)  # an adult's would be at 0.68


def test_one_frame_without_depth_changes_nothing_but_the_covariance():
    wearer = Wearer()
    before, after = wearer.shows(size=0.11, depth="hand", frames=10), wearer.shows(size=0.11)
    assert after.point.xyz == pytest.approx(before.point.xyz, abs=0.002)
    assert deviation(before.point) < deviation(after.point) < 1.3 * deviation(before.point)
    assert after.range_source == "depth"


@pytest.mark.parametrize("frames_with_the_hand", [0, 10])
def test_depth_that_shows_the_bench_where_the_hand_is_is_passed_over(frames_with_the_hand):
    wearer = Wearer()
    if frames_with_the_hand:
        wearer.shows(depth="hand", frames=frames_with_the_hand)
    for size in (0.135, 0.135, 0.11):  # then it closes, and looks further away
        hand = wearer.shows(size=size, depth=0.7, frames=RATE)
        assert hand.range_source == "hand_size"
        assert distance(hand) == pytest.approx(0.5, abs=0.07)


def test_depth_that_shows_a_thing_lying_under_the_hand_is_passed_over():
    wearer = Wearer()
    wearer.shows(depth="hand", frames=10)
    hand = wearer.shows(1.46 * AHEAD, size=1.46 * 0.135, depth="hand")  # the same box as before
    assert (hand.range_source, distance(hand)) == ("hand_size", pytest.approx(0.5, abs=0.01))


def scales_for(depths, low, high):
    """The speed scales for a zone, with a hand that stays half a metre below the camera."""
    wearer = Wearer()
    replay = Replay(GovernorSettings(zone_min=low, zone_max=high, recovery=99.0))
    for depth in depths:
        wearer.shows(depth=depth, pose=DOWN)
        yield replay.update(replace(wearer.forecast, point_frame="base_link")).scale


def test_the_robot_stops_for_a_hand_in_its_zone_that_depth_puts_23_cm_below_it():
    scales = scales_for([0.73] * 20, (-0.1, -0.1, 0.04), (0.1, 0.1, 0.2))
    assert set(scales) == {0}


def test_one_frame_without_depth_does_not_slow_the_robot_for_a_hand_far_from_its_zone():
    depths = ["hand"] * 2 * RATE + [None] + ["hand"] * 5
    assert set(list(scales_for(depths, (-0.1, -0.1, -0.62), (0.1, 0.1, -0.45)))[-8:]) == {1}


def test_flat_depth_is_taken_where_the_hands_size_agrees_with_it():
    wearer = Wearer()
    hand = wearer.shows(depth=0.53, frames=5)
    assert (hand.range_source, distance(hand)) == ("depth", pytest.approx(0.555, abs=0.005))
    # Once it has shown the bench, it must agree better.
    sources = [wearer.shows(depth=depth).range_source for depth in (0.7, 0.53, 0.5)]
    assert sources == ["hand_size", "hand_size", "depth"]


def test_a_bridged_hand_keeps_its_range_whatever_is_behind_its_box():
    wearer = Wearer()
    before = wearer.shows(depth="hand", frames=5)
    after = wearer.shows(size=0.08, depth=0.4, frames=9, unseen_for=0.3)
    assert distance(after) == pytest.approx(0.5, abs=0.01)
    assert deviation(after.point) > 2 * deviation(before.point)


def test_the_poses_covariance_reaches_the_points():
    exact = Wearer().shows(pose=DOWN)
    wearer = Wearer()
    loose = wearer.shows(pose=HeadPose(DOWN, np.diag([0, 0, 1e-4, 0.01, 0, 0]), "tags"))
    added = np.subtract(loose.point.cov, exact.point.cov).reshape(3, 3)
    assert added == pytest.approx(np.diag([0, 0.0025, 1e-4]), abs=1e-4)
    assert (wearer.forecast.camera, wearer.forecast.head_pose) == (CAMERA, tuple(DOWN.flat))


@settings(max_examples=30)
@given(
    st.lists(
        st.tuples(
            st.floats(-0.38, 0.38), st.floats(0.005, 1), st.sampled_from([None, "hand", 0, 0.3, 9])
        ),
        min_size=1,
        max_size=6,
    )
)
def test_any_boxes_and_depths_give_points_within_reach_with_proper_covariances(frames):
    wearer = Wearer(tags=TAGS)
    for x, size, depth in frames:
        for point in wearer.shows(np.array([x, 0.2, 0.5]), size, depth, DOWN).points:
            assert np.linalg.norm(point.xyz - DOWN[:3, 3]) <= 1.2001
            assert np.linalg.eigvalsh(np.reshape(point.cov, (3, 3))).min() > 1e-4


@pytest.mark.parametrize(("with_depth", "median"), [(True, 0.035), (False, 0.08)])
def test_points_in_the_benchs_frame_are_where_the_hands_are_and_will_be(
    scene, sample, results, with_depth, median
):
    locator, errors, inside = Locator(Camera(scene.camera_matrix)), [], []
    for index, (frame, (observation, forecast)) in enumerate(zip(sample, results, strict=True)):
        now = index / RATE
        locator.measure(observation, frame.depth[::2, ::2] if with_depth else None)
        located = locator.locate(forecast, scene.camera_pose(now))
        for side, hand in enumerate((located.left, located.right)):
            if hand:
                errors.append(np.linalg.norm(hand.point.xyz - frame.hand_points[side]))
                inside += [
                    squared_miss(w.point, scene.hand_points(now + w.dt)[side]) < 6.25
                    for w in hand.waypoints[index % 4 :: 4]
                ]
    assert np.median(errors) < median
    assert np.mean(inside) > 0.8


def test_a_forecast_that_was_not_measured_has_only_rays(scene, results):
    locator = Locator(Camera(scene.camera_matrix))
    locator.measure(results[0][0])
    hand = locator.locate(results[40][1]).right
    assert hand.points == []
    for waypoint in hand.waypoints:
        x, y, z = scene.camera_matrix @ waypoint.ray
        assert np.linalg.norm(waypoint.ray) == pytest.approx(1)
        assert (x / z + 0.5, y / z + 0.5) == pytest.approx(waypoint.anchored, abs=0.02)


def test_a_pose_from_a_quaternion():
    turn = np.array([0.3, -0.5, 0.8])
    angle = np.linalg.norm(turn)
    pose = pose_matrix(
        np.array([1, 2, 3]), np.array([*turn / angle * np.sin(angle / 2), np.cos(angle / 2)])
    )
    assert pose[:3, :3] == pytest.approx(cv2.Rodrigues(turn)[0])
    assert pose[:, 3].tolist() == [1, 2, 3, 1]
