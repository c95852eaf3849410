"""The tags file, the sheet, and the command that writes both."""

import re

import numpy as np
import pytest
from commands import emag_here
from hypothesis import given, settings
from hypothesis import strategies as st

from emag_ros.core.errors import EmagError
from emag_ros.sample.geometry import rigid_pose, transform
from emag_ros.spatial.sheet import CROSSES, DOT, Sheet, pose_from_touches
from emag_ros.spatial.tags import TagMap, read_tags

TAG = "{id: 0, size: 0.08, xyz: [0.3, -0.2, 0.0], rpy: [0, 0, 0]}"
ANGLES = st.sampled_from([0, np.pi / 2, -np.pi / 2, np.pi]) | st.floats(-3.1, 3.1)


def read(folder, *tags, head="frame: base_link\ndictionary: DICT_APRILTAG_36h11"):
    path = folder / "tags.yaml"
    path.write_text("\n".join([head, "tags:", *(f"  - {tag}" for tag in tags)]))
    return read_tags(path)


def test_a_tag_lies_as_opencv_and_urdf_have_it(tmp_path):
    flat = read(tmp_path, TAG)
    assert flat.tags[0].corners[:2] == pytest.approx(np.array([(0.26, -0.16, 0), (0.34, -0.16, 0)]))
    assert flat.bench @ (5, 5, 0.2, 1) == pytest.approx(0.2)
    # Stood up, and then turned to face along x.
    wall = read(tmp_path, TAG.replace("[0, 0, 0]", "[1.5708, 0, 1.5708]"))
    assert wall.tags[0].corners[0] == pytest.approx((0.3, -0.24, 0.04), abs=1e-4)
    assert wall.bench is None


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ([TAG, TAG.replace("0.3", "0.6")], "id 0 is repeated"),
        ([TAG.replace("0.08", "80")], "size is 80: .* not millimetres"),
        ([TAG.replace("0.3, -0.2", "300, -200")], "xyz is .* not millimetres"),
        ([TAG.replace("0.3", ".nan")], "xyz is"),
        ([TAG.replace("0.3, ", "")], "three numbers"),
        ([TAG.replace("[0, 0, 0]", "[0, 0, 90]")], "not degrees"),
        ([TAG.replace("id: 0", "id: 587")], "has 0 to 586"),
        ([TAG.replace("rpy", "ryp")], "ryp is not part of a tag"),
        ([TAG.replace("size: 0.08, ", "")], "has no size"),
        ([TAG, TAG.replace("id: 0", "id: 1")], "tags 0 and 1 would overlap"),
        ([], "must list"),
    ],
)
def test_a_wrong_tag_is_refused_with_its_cause(tmp_path, tags, cause):
    with pytest.raises(EmagError, match=f"tags.yaml: .*{cause}"):
        read(tmp_path, *tags)


@pytest.mark.parametrize(
    ("head", "cause"), [("", "`frame` must name"), ("frame: a\ndictionary: b", "DICT_4X4_50")]
)
def test_a_wrong_heading_is_refused(tmp_path, head, cause):
    with pytest.raises(EmagError, match=cause):
        read(tmp_path, TAG, head=head)


@settings(max_examples=25)
@given(ANGLES, ANGLES, ANGLES)
def test_a_touched_sheet_comes_back_from_its_file_where_it_lies(tmp_path_factory, yaw, pitch, roll):
    pose = rigid_pose(np.array([0.5, -0.1, 0.02]), yaw, pitch, roll)
    touched = transform(pose, np.array(list(CROSSES.values())))
    path = tmp_path_factory.getbasetemp() / "touched.yaml"
    path.write_text(TagMap("base_link", Sheet().tags(pose_from_touches(touched))).to_yaml())
    for identity, tag in read_tags(path).tags.items():
        assert tag.corners == pytest.approx(Sheet().tags(pose)[identity].corners, abs=2e-4)


@pytest.mark.parametrize(("scale", "order"), [(1000, [0, 1, 2]), (0.95, [0, 1, 2]), (1, [0, 2, 1])])
def test_touches_in_millimetres_on_a_shrunken_print_or_out_of_order_are_refused(scale, order):
    with pytest.raises(EmagError, match="crosses A and B were touched"):
        pose_from_touches(scale * np.array(list(CROSSES.values()))[order])


def test_each_black_square_is_printed_where_its_tag_says():
    page = Sheet(1).draw("letter")
    for tag in Sheet(1).tags(np.eye(4)).values():
        dots = np.rint(tag.corners[::2, :2] * (1, -1) / DOT + np.floor_divide(page.shape[::-1], 2))
        (left, top), (right, bottom) = dots.astype(int)
        rows, columns = np.nonzero(page[top - 85 : bottom + 85, left - 85 : right + 85] < 128)
        assert [rows.min(), columns.min(), rows.max(), columns.max()] == [85, 85, 804, 804]


@pytest.mark.parametrize(("paper", "points"), [("A4", (841.9, 595.3)), ("letter", (792, 612))])
def test_the_command_writes_pages_of_the_papers_size(tmp_path, paper, points):
    emag_here("tags", "--out", tmp_path / "new", "--paper", paper, "--sheets", 2)
    pdf = (tmp_path / "new" / "sheet.pdf").read_bytes()
    boxes = re.findall(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", pdf)
    assert np.array(boxes, float) == pytest.approx(np.array([points] * 2), abs=0.1)
    assert read_tags(tmp_path / "new" / "tags.yaml").frame == "tag_sheet"


def test_the_command_ties_a_sheet_to_the_robot_and_overwrites_only_when_asked(tmp_path):
    emag_here("tags", "--out", tmp_path)
    touched = ("--touched", 0.3, -0.1, 0, 0.3, 0.15, 0, 0.112, -0.1, 0)
    with pytest.raises(EmagError, match="--overwrite"):
        emag_here("tags", "--out", tmp_path, *touched)
    emag_here("tags", "--out", tmp_path, *touched, "--overwrite")
    tag_map = read_tags(tmp_path / "tags.yaml")
    assert tag_map.frame == "base_link"
    assert tag_map.tags[0].pose[:3, 3] == pytest.approx((0.161, -0.065, 0), abs=1e-4)
