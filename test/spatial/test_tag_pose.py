"""The head's pose from tags: on exact corners, and on the rendered cell."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import RATE, observed

from emag_ros.core.camera import Camera
from emag_ros.core.observation import TagSighting
from emag_ros.core.view import View
from emag_ros.sample import Cell
from emag_ros.sample.geometry import transform
from emag_ros.spatial.odometry import deviation_ahead
from emag_ros.spatial.pose import GivenPose, PoseUnknown
from emag_ros.spatial.resection import change_between, moved, point_covariances
from emag_ros.spatial.tag_finder import TagFinder
from emag_ros.spatial.tag_pose import TagPose

CELL = Cell()
CAMERA = Camera(CELL.camera_matrix)
ALL = range(6)


def frame(index, ids=ALL, camera=CAMERA, noise=0.0, **fields):
    """The observation of a frame of the cell, with its true motion and corners."""
    time, rng = index / RATE, np.random.default_rng(index)
    view = np.linalg.inv(CELL.camera_pose(time))
    corners = [camera.project(transform(view, CELL.tags.tags[i].corners)) for i in ids]
    tags = tuple(map(TagSighting, ids, rng.normal(corners, noise)))
    fields = {"tags": tags, "homography": CELL.homography(time - 1 / RATE, time)} | fields
    return replace(observed(time, None, view=View(*CELL.size)), **fields)


def error_ahead(pose, index):
    return np.linalg.norm((pose.matrix - CELL.camera_pose(index / RATE)) @ (0, 0, 0.5, 1))


def with_changed(ids, shift=(0, 0, 0), size=0.072):
    tags = dict(CELL.tags.tags)
    for i in ids:
        tags[i] = replace(
            tags[i], size=size, pose=moved(tags[i].pose, np.array([*shift, 0, 0, 0.0]))
        )
    return replace(CELL.tags, tags=tags)


@pytest.mark.parametrize(
    "camera",
    [
        CAMERA,
        Camera(CELL.camera_matrix, np.array([-0.3, 0.1, 0.002, 0.001])),
        Camera(CELL.camera_matrix, np.array([0.05, -0.01]), fisheye=True),
    ],
)
def test_exact_corners_give_the_true_pose_through_any_lens(camera):
    pose = TagPose(CELL.tags).update(frame(5, camera=camera), camera)
    assert pose.matrix == pytest.approx(CELL.camera_pose(5 / RATE), abs=2e-4)
    assert (pose.source, pose.age) == ("tags", 0)


@pytest.mark.parametrize("ids", [ALL, [1, 4], [2]])
def test_the_covariance_holds_the_error_of_noisy_corners(ids):
    distances = []
    for index in range(60):
        try:
            pose = TagPose(CELL.tags).update(frame(index, ids, noise=0.7), CAMERA)
        except PoseUnknown:  # a lone tag whose two solutions fit about equally
            assert len(ids) == 1
            continue
        change = change_between(pose.matrix, CELL.camera_pose(index / RATE))
        distances.append(change @ np.linalg.solve(pose.covariance, change))
    assert len(distances) > 30
    assert 1.5 < np.mean(distances) < 8  # 6 but for the allowance for systematic errors


def test_a_lone_tag_too_small_to_tell_its_two_solutions_apart_needs_a_pose_to_start_from():
    small = with_changed([0], size=0.03)
    view = np.linalg.inv(CELL.camera_pose(1 / RATE))
    lone = frame(1, tags=(TagSighting(0, CAMERA.project(transform(view, small.tags[0].corners))),))
    source = TagPose(small)
    with pytest.raises(PoseUnknown, match="too few or too small"):
        source.update(lone, CAMERA)
    source.update(frame(0, [1, 2, 3]), CAMERA)
    pose = source.update(lone, CAMERA)
    assert pose.age == 0
    assert error_ahead(pose, 1) < 0.002


@pytest.mark.parametrize("wrong", ALL)
def test_a_misplaced_tag_is_passed_over_named_and_not_believed_alone(wrong, monkeypatch):
    warnings = []
    monkeypatch.setattr("emag_ros.spatial.tag_pose._log.warning", lambda *a: warnings.append(a[1]))
    source = TagPose(with_changed([wrong], shift=(0.03, 0.01, 0)))
    assert max(error_ahead(source.update(frame(i), CAMERA), i) for i in range(12)) < 0.001
    assert warnings == [wrong]
    source.reset()
    with pytest.raises(PoseUnknown, match=f"tags {wrong} disagrees with the tags file"):
        source.update(frame(12, [wrong]), CAMERA)


def test_a_misplaced_tag_that_is_only_ever_seen_alone_does_not_overrule_the_others():
    source = TagPose(with_changed([5], shift=(0.3, 0, 0)))
    source.update(frame(0, [0, 1]), CAMERA)
    assert error_ahead(source.update(frame(1, [5]), CAMERA), 1) < 0.002


def test_a_wrong_size_gives_its_cause_and_no_pose():
    source = TagPose(with_changed(ALL, size=0.06))
    for index, ids in enumerate([ALL, [3], [0, 1]]):
        with pytest.raises(PoseUnknown, match=r"disagrees with the tags file: check each size"):
            source.update(frame(index, ids), CAMERA)


def test_the_pose_is_carried_through_a_reach_with_growing_doubt_until_it_is_too_poor():
    source, start = TagPose(CELL.tags), 3 * RATE
    first = source.update(frame(start), CAMERA)
    poses = [source.update(frame(start + i, []), CAMERA) for i in range(1, RATE + 1)]
    assert error_ahead(first, start + RATE) > 0.1
    assert error_ahead(poses[-1], start + RATE) < 0.01
    assert poses[-1].age == pytest.approx(1)
    assert (np.diff([deviation_ahead(pose) for pose in poses]) > 0).all()
    with pytest.raises(PoseUnknown, match=r"none of the tags file's tags .* is in view"):
        [source.update(frame(start + i, []), CAMERA) for i in range(RATE + 1, 4 * RATE)]


def test_without_measured_motion_the_pose_lasts_only_a_blink():
    source = TagPose(CELL.tags)
    source.update(frame(0), CAMERA)
    assert source.update(frame(1, [], homography=None), CAMERA).age > 0
    with pytest.raises(PoseUnknown):
        [source.update(frame(i, [], homography=None), CAMERA) for i in range(2, 8)]


def test_a_given_pose_is_carried_over_a_short_gap_and_no_further():
    source, start = GivenPose(), 100
    source.add(start / RATE, CELL.camera_pose(start / RATE))
    given, *carried = (source.update(frame(start + i), CAMERA) for i in range(9))
    assert error_ahead(carried[-1], start + 8) < 0.02 < 0.05 < error_ahead(given, start + 8)
    assert deviation_ahead(given) == 0 < deviation_ahead(carried[0]) < 0.01
    with pytest.raises(PoseUnknown):
        source.update(frame(start + 10), CAMERA)


def test_the_head_coasts_through_a_frame_whose_motion_is_unknown():
    source = TagPose(CELL.tags)
    *_, last = (source.update(frame(i), CAMERA) for i in (102, 103))
    coasted = source.update(frame(104, [], homography=None), CAMERA)
    assert error_ahead(coasted, 104) < error_ahead(last, 104) / 3


def test_a_lost_observation_widens_the_covariance():
    def after(indices):
        source = TagPose(CELL.tags)
        source.update(frame(0), CAMERA)
        return deviation_ahead([source.update(frame(i, []), CAMERA) for i in indices][-1])

    assert after([2]) > 2 * after([1, 2])


def test_a_turn_of_the_head_moves_far_points_more():
    covariance = np.diag([0, 0, 0, 0, 0, 0.01])
    covariance[1, 1] = covariance[1, 5] = covariance[5, 1] = 0.01  # it steps left as it turns left
    ahead, behind = point_covariances(covariance, np.array([(1.0, 0, 0), (-1.0, 0, 0)]))
    assert ahead == pytest.approx(np.diag([0, 0.04, 0]))
    assert behind == pytest.approx(np.zeros((3, 3)))


@pytest.mark.parametrize("zoom", [1, 2.25])
def test_rendered_tags_are_found_followed_and_found_again(zoom):
    finder, source, errors = TagFinder(CELL.tags), TagPose(CELL.tags), []
    size = np.multiply(CELL.size, zoom).astype(int).tolist()
    camera = Camera.from_fov(2 * np.degrees(np.arctan(320 / CELL.camera_matrix[0, 0])), size)
    scale = np.diag([zoom, zoom, 1])
    for index in range(100, 110):
        image = cv2.resize(CELL.render(index / RATE).image, size)
        if index in (103, 104):
            image[:] = 128
        seen = frame(index)
        seen = replace(seen, view=View(*size), homography=scale @ seen.homography / np.diag(scale))
        tags = finder.find(image, seen)
        assert (tags is None) == (index not in (100, 103, 104, 105, 108))
        assert bool(tags) == (index in (100, 105, 108))
        errors.append(error_ahead(source.update(replace(seen, tags=tags), camera), index))
    assert max(errors) < 0.008


def test_tags_are_searched_for_where_the_pictures_motion_has_taken_them():
    finder, image = TagFinder(CELL.tags), CELL.render(0).image
    before = finder.find(image, frame(0))
    shift = np.array([[1, 0, 200], [0, 1, 0], [0, 0, 1.0]])
    after = finder.find(np.roll(image, 200, axis=1), frame(3, homography=shift))
    assert {tag.id for tag in after} == {tag.id for tag in before} != set()
