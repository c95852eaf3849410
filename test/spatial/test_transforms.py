import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emag_ros import EmagError
from emag_ros.core.pose import pose_matrix, quaternion_of
from emag_ros.messages.writing import MessageWriter
from emag_ros.outputs.mcap_writer import bag_types
from emag_ros.spatial.transforms import TransformTree

SECOND = 10**9


def pose(turn=(0, 0, 0), xyz=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = cv2.Rodrigues(np.array(turn, float))[0], xyz
    return matrix


def sliding(*seconds):
    """A head that is `t` metres along x at `t` seconds."""
    tree = TransformTree()
    for t in seconds:
        tree.add("base", "head", round(t * SECOND), pose(xyz=(t, 0, 0)))
    return tree


@given(st.tuples(*[st.sampled_from([0, 1e-9, 0.4, -2.0, np.pi])] * 3))
def test_a_rotation_survives_its_quaternion(turn):
    assert pose_matrix((0, 0, 0), quaternion_of(pose(turn))) == pytest.approx(pose(turn))


def test_a_lookup_goes_up_one_branch_and_down_another_with_or_without_ros_1s_slashes():
    base, head, lens = (
        pose((0, 0, 1), (1, 2, 0)),
        pose((2, 0, 1), (0, 1, 2)),
        pose((0, 1, 0), (0.1, 0, 0)),
    )
    tree, writer = TransformTree(), MessageWriter(bag_types)
    tree.add("map", "world", 1, pose())  # long dead, but above both
    tree.add_message(writer.transforms(writer.header(0, "/world"), {"/base": base}), static=True)
    tree.add_message(writer.transforms(writer.header(SECOND, "world"), {"head": head}))
    tree.add("head", "lens", None, lens)
    assert tree.lookup("base", "/lens", SECOND) == pytest.approx(np.linalg.inv(base) @ head @ lens)
    assert (tree.newest("base", "lens"), tree.newest("head", "lens")) == (SECOND, None)
    assert tree.rigid_root("lens") == "head"


def test_it_interpolates_steadily_along_the_shorter_arc_whatever_the_order_of_arrival():
    tree = TransformTree()
    tree.add("base", "head", SECOND // 2, pose((0, 0, 5.2), (4, 0, 0)))
    tree.add("base", "head", 0, pose((0, 0, 3.2)))
    assert tree.lookup("base", "head", SECOND // 8) == pytest.approx(pose((0, 0, 3.7), (1, 0, 0)))


@pytest.mark.parametrize(
    ("target", "seconds", "cause"),
    [
        ("base", 5.5, "0.400 s too old"),
        ("base", 0, "its next is 1.000 s later"),
        ("base", 3, "its next is 2.000 s later"),
        ("bass", 5, "no frame 'bass'; it has arm, base, head, tool"),
        ("tool", 5, "not connected"),
    ],
)
def test_nothing_is_made_up(target, seconds, cause):
    tree = sliding(1, 1.1, 5, 5.1)
    tree.add("arm", "tool", None, pose())
    tree.add("tool", "arm", None, pose())  # a loop
    with pytest.raises(EmagError, match=cause):
        tree.lookup(target, "head", round(seconds * SECOND))


def test_it_recovers_from_a_transform_stamped_an_hour_ahead():
    tree = sliding(1, 3601, 1.1, 1.2)
    assert tree.lookup("base", "head", round(1.15 * SECOND))[0, 3] == pytest.approx(1.15)
    assert tree.newest("base", "head") == round(1.2 * SECOND)


def test_a_lost_trackers_nan_is_passed_over_and_the_distant_past_dropped():
    tree = sliding(1, 20, np.float64(20.2))
    tree.add("base", "head", round(20.1 * SECOND), pose(xyz=(np.nan, 0, 0)))
    assert tree.lookup("base", "head", round(20.1 * SECOND))[0, 3] == pytest.approx(20.1)
    with pytest.raises(EmagError):
        tree.lookup("base", "head", SECOND)
