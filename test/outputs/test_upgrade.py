import sqlite3
from contextlib import closing

import pytest
from rosbags import rosbag2
from rosbags.convert.converter import LATCH, migrate_message
from scenes import observed

from emag_ros import EmagError
from emag_ros.messages.definitions import first_typestore, typestore
from emag_ros.messages.reading import read_observation
from emag_ros.messages.writing import MessageWriter
from emag_ros.outputs.mcap_writer import bag_types
from emag_ros.outputs.upgrade import upgrade_bag

KIND = "emag_ros/msg/EgoObservation"
FOREIGN = b"\x00\x01\x00\x00\x07\x00\x00\x00"


def old_bag(path, cut=None, definitions=True):
    """One observation of 0.2.0's, and one latched message of another package's."""
    messages = MessageWriter(bag_types)
    message = messages.observation(messages.header(10**9, "camera"), observed(1.0))
    message = migrate_message(typestore(), first_typestore(), KIND, KIND, {}, message)
    with rosbag2.Writer(path, version=8) as bag:
        ours = bag.add_connection("/emag/observation", KIND, typestore=first_typestore())
        other = bag.add_connection(
            "/robot",
            "acme/msg/Mode",
            msgdef="int32 mode",
            rihs01="RIHS01_00",
            offered_qos_profiles=LATCH,
        )
        bag.write(other, 5, FOREIGN)
        bag.write(ours, 6, first_typestore().serialize_cdr(message, KIND)[:cut])
    if not definitions:  # as Humble records
        with closing(sqlite3.connect(next(path.glob("*.db3")))) as database, database:
            database.execute("DELETE FROM message_definitions")
    return path


@pytest.mark.parametrize("definitions", [True, False])
def test_ours_are_converted_once_and_others_kept_with_their_qos(tmp_path, definitions):
    old = old_bag(tmp_path / "old", definitions=definitions)
    assert upgrade_bag(old, tmp_path / "new") == 1
    assert upgrade_bag(tmp_path / "new", tmp_path / "again") == 0
    with rosbag2.Reader(tmp_path / "again") as bag:
        (other, first, foreign), (_, second, data) = bag.messages()
    assert (first, second, foreign, other.ext.offered_qos_profiles) == (5, 6, FOREIGN, LATCH)
    observation = read_observation(typestore().deserialize_cdr(data, KIND))
    assert observation.hands[1].box.tolist() == [175, 125, 225, 175]
    assert (observation.tags, observation.frozen) == (None, False)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("old", "old", "already exists"),
        ("old", "old/new", "outside"),
        ("none", "new", "no such file"),
        ("old/metadata.yaml", "new", "as a ROS 2 bag"),
        ("old", "new", "/emag/observation is damaged"),
    ],
)
def test_a_refusal_leaves_nothing_behind(tmp_path, old, new, cause):
    old_bag(tmp_path / "old", cut=100)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(EmagError, match=cause):
        upgrade_bag(tmp_path / old, tmp_path / new)
    assert sorted(tmp_path.rglob("*")) == before
