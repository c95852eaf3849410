import itertools
import math
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hands import FAR, INSIDE, NEAR, forecast_of, seen

from emag_ros.core.clock import seconds
from emag_ros.messages.writing import MessageWriter
from emag_ros.outputs.mcap_writer import bag_types
from emag_ros.outputs.obstacles import Obstacles
from emag_ros.outputs.standard_messages import hand_detections, hand_frames, hand_path

STANDARD = MessageWriter(bag_types)
ANY = MessageWriter(lambda _: SimpleNamespace)  # for the packages that may not be installed
HEADER = STANDARD.header(5 * 10**9, "optical")
REACH = seen(right=(FAR, INSIDE))


def xyz(point):
    return point.x, point.y, point.z


def test_each_hand_with_a_point_is_a_frame():
    (frame,) = hand_frames(STANDARD, HEADER, REACH, "ann/").transforms
    assert (frame.header.frame_id, frame.child_frame_id) == ("base_link", "ann/right_hand")
    assert (seconds(frame.header.stamp), xyz(frame.transform.translation)) == (5, FAR)
    assert hand_frames(STANDARD, HEADER, forecast_of(FAR, points=False), "") is None


def test_a_path_is_stamped_with_its_instants_and_empty_without_a_hand():
    poses = hand_path(STANDARD, HEADER, REACH, "right").poses
    assert [seconds(pose.header.stamp) for pose in poses] == [5, 5.25, 5.5, 5.75, 6]
    assert xyz(poses[-1].pose.position) == pytest.approx(INSIDE)
    assert not hand_path(STANDARD, HEADER, REACH, "left").poses


def test_detections_are_the_boxes_in_sight():
    forecast = seen(NEAR, FAR)
    forecast = replace(forecast, left=replace(forecast.left, box=(10.0, 20.0, 50.0, 40.0)))
    (found,) = hand_detections(ANY, HEADER, forecast).detections
    centre = found.bbox.center.position
    assert (centre.x, centre.y, found.bbox.size_x, found.bbox.size_y) == (30, 30, 40, 20)
    assert vars(found.results[0].hypothesis) == {"class_id": "left_hand", "score": 0.9}


def test_a_collision_object_covers_the_path_without_gaps():
    (added,) = Obstacles(ANY, "ann/", 0.1).update(HEADER, REACH, 0)
    assert (added.id, added.header.frame_id, added.operation) == (
        "ann/right_hand",
        "base_link",
        b"\0",
    )
    centres = [xyz(pose.position) for pose in added.primitive_poses]
    radii = [sphere.dimensions[0] for sphere in added.primitives]
    assert (*centres[0], *centres[-1]) == pytest.approx((*FAR, *INSIDE))
    assert (radii[0], radii[-1]) == pytest.approx((0.11, 0.15))
    assert max(itertools.starmap(math.dist, itertools.pairwise(centres))) <= 0.1 + 1e-9


def test_collision_objects_are_removed_when_stale_and_after_an_earlier_run():
    obstacles = Obstacles(ANY, "", 0.1)
    assert [message.id for message in obstacles.expire(0)] == ["left_hand", "right_hand"]
    assert [len(obstacles.update(HEADER, REACH, now)) for now in (1, 1.05, 1.15)] == [1, 0, 1]
    assert not obstacles.expire(1.2)
    assert [(m.id, m.operation) for m in obstacles.expire(1.3)] == [("right_hand", b"\1")]
    assert not obstacles.expire(math.inf)
