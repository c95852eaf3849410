"""Which depth image, pose and calibration a frame gets."""

import numpy as np
import pytest
from rgbd import write_rgbd_bag

from emag_ros.messages.writing import MessageWriter
from emag_ros.outputs.mcap_writer import bag_types
from emag_ros.recordings.geometry import GeometryBuffer
from emag_ros.recordings.reader import open_recording
from emag_ros.spatial.settings import SpatialSettings

WRITER = MessageWriter(bag_types)
MS = 10**6


def with_depth_at(*milliseconds, topic="/depth"):
    """Each depth image shows its own stamp, in millimetres."""
    buffer = GeometryBuffer(SpatialSettings(depth_topic=topic), "/image")
    for ms in milliseconds:
        depth = np.full((32, 32), ms, np.uint16)
        buffer.add_depth(WRITER.image(WRITER.header(ms * MS, "optical"), depth, "16UC1"))
    return buffer


def test_a_frame_takes_the_nearest_depth_within_the_slop_and_a_slower_camera_is_no_problem():
    buffer = with_depth_at(100, 166, 232)
    found = [buffer.at(ms * MS, "optical") for ms in (110, 133, 150, 400)]
    assert [g.depth if g.depth is None else round(1e3 * g.depth[0, 0]) for g in found] == [
        100,
        None,
        166,
        None,
    ]
    assert [bool(geometry.problem) for geometry in found] == [False, False, False, True]


@pytest.mark.parametrize(
    ("stamps", "frame", "lag"),
    [
        ((100, 133), 133, 0),
        ((100, 133), 166, 0.033),
        ((100, 166), 199, 0),  # half the rate: none is to come for this frame
        ((100, 110), 118, 0.008),  # the next is nearer, though the last is within the slop
        ((900, 933, 100), 133, 0.033),  # a bag has looped
    ],
)
def test_a_frame_waits_only_for_depth_that_is_to_come(stamps, frame, lag):
    assert with_depth_at(*stamps).depth_lag(frame * MS) == pytest.approx(lag)


def test_depth_from_before_a_loop_is_not_used():
    assert with_depth_at(900, 933, 100).at(900 * MS, "optical").depth is None


def test_the_realsense_viewers_depth_is_not_aligned_whatever_its_frame_says():
    buffer = with_depth_at(100, topic="/device_0/sensor_0/Depth_0/image/data")
    assert "not aligned" in buffer.at(100 * MS, "optical").problem


def test_a_bags_first_frame_has_the_camera_info_that_was_logged_after_it(tmp_path, scene, sample):
    with open_recording(
        write_rgbd_bag(tmp_path / "bag", scene, sample, 1), geometry=SpatialSettings()
    ) as bag:
        (frame,) = bag
    assert frame.camera.matrix == pytest.approx(scene.camera_matrix)
