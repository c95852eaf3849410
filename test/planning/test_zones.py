from dataclasses import replace

import numpy as np
import pytest
from governed import BOTH_CLEAR, RESTING, Governed, at_full_speed
from hands import FAR, INSIDE, NEAR, ZONE, seen

from emag_ros import EmagError
from emag_ros.core.pose import pose_matrix
from emag_ros.messages.writing import MessageWriter
from emag_ros.messages.zones import read_zones, zones_message
from emag_ros.outputs.markers import zone_markers
from emag_ros.outputs.mcap_writer import bag_types
from emag_ros.planning.governor import GovernorSettings
from emag_ros.planning.journal import Journal
from emag_ros.ros.wiring.parameters import read_parameter_file
from emag_ros.spatial.transforms import TransformTree

BIN = {"zones.bin.min": (0.45, -0.65, 0.15), "zones.bin.max": (0.55, -0.55, 0.25)}  # at NEAR
TOOL = {"zones.tool.frame": "tool0", "zones.tool.min": (0, 0, 0), "zones.tool.max": (0.6, 0.1, 0.1)}
QUARTER_TURN = (0, 0, -1, 1)  # x points to -y


@pytest.mark.parametrize(("mode", "scale"), [("stop", 0), ("slow", 0.4), ("watch", 1)])
def test_a_zone_stops_slows_or_is_only_watched(mode, scale):
    governed = at_full_speed(**BIN, **{"zones.bin.mode": mode, "zones.bin.scale": 0.4})
    limit = governed.give(seen(RESTING, NEAR))
    states = {zone.name: (zone.chance > 0.9, zone.occupied) for zone in limit.zones}
    assert (limit.scale, states) == (scale, {"bin": (True, True), "zone": (False, False)})
    assert governed.give(seen(RESTING), 6).scale == scale
    assert governed.limits[-1].zones[0].occupied == (mode != "watch")


def test_a_zone_follows_its_frame_and_stops_the_robot_when_that_goes_stale():
    tree = TransformTree()
    governed = Governed(tree, **TOOL)
    assert "zone tool is not in TF" in governed.give(BOTH_CLEAR).reason
    tree.add("base_link", "tool0", 10**9, pose_matrix((0.45, -0.2, 0.15), (0, 0, 0, 1)))
    assert governed.give(replace(seen(RESTING, NEAR), stamp=1.1)).scale == 1
    tree.add("base_link", "tool0", 2 * 10**9, pose_matrix((0.45, -0.2, 0.15), QUARTER_TURN))
    limit = governed.give(replace(seen(RESTING, NEAR), stamp=2.1))
    assert limit.reason == "the right hand is in zone tool"
    assert np.reshape(limit.zones[0].pose, (4, 4))[:3, 3] == pytest.approx((0.5, -0.5, 0.2))
    assert "1.000 s too old" in governed.give(replace(BOTH_CLEAR, stamp=3.0)).reason


def test_points_in_another_frame_are_carried_into_the_cells():
    tree = TransformTree()
    tree.add("base_link", "bench", None, pose_matrix(np.subtract(INSIDE, FAR), (0, 0, 0, 1)))
    limit = Governed(tree).give(replace(seen(right=FAR), point_frame="bench"))
    assert limit.reason == "the right hand is in the zone"


def test_the_head_and_the_doubt_are_turned_with_them():
    tree, turn = TransformTree(), pose_matrix((0, 0, 0), QUARTER_TURN)
    tree.add("base_link", "bench", None, turn)
    forecast = seen(right=tuple(np.array(FAR) @ turn[:3, :3]), point_frame="bench")
    unsure = replace(forecast.right.point, cov=tuple(np.diag([4, 1e-4, 1e-4]).flat))  # along -y
    head = tuple((turn.T @ np.reshape(forecast.head_pose, (4, 4))).flat)
    forecast = replace(forecast, head_pose=head, right=replace(forecast.right, point=unsure))
    (zone,) = Governed(tree).give(forecast, 0.1).zones
    assert zone.in_view
    assert zone.chance > 0.2


def test_only_the_reachable_part_of_a_long_zone_need_be_in_view():
    governed = Governed(zone_min=(-9, -0.3, 0), zone_max=(9, 9, 0.5))
    assert governed.give(seen(right=NEAR)).scale == 1


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"zone_min": (1, 0, 0), "zone_max": (0, 1, 1)}, "below zone_max"),
        ({"zone_min": (0.2, 0.2, 0.2)}, "below zone_max"),
        ({"zone_min": (0, 0), "zone_max": (1, 1)}, "x, y, z"),
        ({"zone_min": (200, -300, 0), "zone_max": (800, 300, 500)}, "millimetres"),
        ({**BIN, "zones.bin.max": (55, 30, 25)}, "zones.bin.min and zones.bin.max give a side"),
        ({"zones.bin-a.min": (0, 0, 0), "zones.bin-a.max": (1, 1, 1)}, "named 'bin-a'"),
        ({"zones.bin.mode": "slow"}, "below zones.bin.max"),
        ({**BIN, "zones.bin.mode": "halt"}, "zones.bin.mode is 'halt'"),
        ({**BIN, "zones.bin.mod": "slow"}, "did you mean zones.bin.mode"),
        ({**ZONE, "zones.zone.min": (0, 0, 0), "zones.zone.max": (1, 1, 1)}, "choose another"),
    ],
)
def test_a_bad_zone_is_refused(values, cause):
    with pytest.raises(EmagError, match=cause):
        GovernorSettings().updated(values)


def test_zones_are_read_from_a_parameter_file(tmp_path):
    (path := tmp_path / "cell.yaml").write_text(
        "/**/speed_scale:\n  ros__parameters:\n    zones:\n"
        "      Bin_A: {min: [0, 0, 0], max: [1, 0.5, 1], mode: Watch}\n"
    )
    values = read_parameter_file(path, "/emag")["speed_scale"]
    ((name, zone),) = GovernorSettings().updated(values).all_zones().items()
    assert (name, zone.frame, zone.max, zone.mode) == ("Bin_A", "base_link", (1, 0.5, 1), "watch")


def test_a_live_change_is_found_again_by_the_same_run_alone(tmp_path):
    started = GovernorSettings().updated(ZONE | BIN)
    changed = started.updated({"zone_max": (1, 1, 1), "zones.bin.mode": "slow"})
    Journal(tmp_path, "a run", started).write(changed, [{"hands": []}])
    changes, snapshot = Journal(tmp_path, "a run", started).read()
    assert (started.updated(changes), snapshot) == (changed, [{"hands": []}])
    assert Journal(tmp_path, "the next", started).read() == ({}, [])
    assert Journal(tmp_path, "a run", changed).read() == ({}, [])


def test_a_journal_that_cannot_be_kept_says_so(tmp_path):
    settings = GovernorSettings(**ZONE)
    journal = Journal(tmp_path, "", settings)
    journal.path.write_text("{")
    with pytest.raises(EmagError, match="can't be read"):
        journal.read()
    with pytest.raises(EmagError, match="can't be written"):
        Journal(journal.path, "", settings).write(settings, [])


def test_zones_survive_their_message_and_are_coloured_by_chance():
    governed = Governed(**BIN, **TOOL, **{"zones.tool.mode": "watch"})
    limit = governed.give(seen(RESTING, NEAR))
    writer = MessageWriter(bag_types)
    message = zones_message(writer, writer.time(0), limit)
    received = read_zones(message)
    assert (received, received.frame) == (limit, "base_link")
    assert [replace(z, seconds=None) for z in received.zones] == [
        replace(z, seconds=None) for z in limit.zones
    ]
    assert (message.zones[1].has_chance, message.zones[1].chance) == (False, 1)
    hot, label, cold, _ = zone_markers(writer, writer.time(0), limit).markers
    assert (hot.ns, label.text, cold.scale.z, cold.pose.position.z) == (
        "zones/bin",
        "bin",
        0.5,
        0.25,
    )
    assert hot.color.r > hot.color.g
    assert cold.color.r < cold.color.g
