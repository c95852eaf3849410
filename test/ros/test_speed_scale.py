from dataclasses import replace

import pytest
from emag_ros.msg import Zones
from governed import BOTH_CLEAR, RESTING
from hands import NEAR, ZONE, seen
from planner_rig import planner_rig
from std_msgs.msg import Float64
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

ELSEWHERE = {"zones.bin.min": (0.4, 0.7, 0.1), "zones.bin.max": (0.6, 0.9, 0.3)}


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    settings = {"recovery": 100.0, "stale_after": 0.5, "lost_for": 0.5, "wearers": "ann,bob"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_LOG_DIR", str(tmp_path_factory.mktemp("log")))
        with planner_rig("cell", speed_scale=True, **ZONE, **ELSEWHERE, **settings) as rig:
            rig.scales = rig.collect(Float64, "/cell/speed_scale")
            rig.zones = rig.collect(Zones, "/cell/zones")
            yield rig


def expect(cell, scale, reason, ann=BOTH_CLEAR, bob=BOTH_CLEAR, age=0):
    def send():
        cell.show("ann", ann, age)
        if bob:
            cell.show("bob", bob)

    def done():
        reasons = [zones.reason for zones in cell.zones[-1:]]
        return [s.data for s in cell.scales[-2:]] == [scale] * 2 and reason in "".join(reasons)

    cell.scales.clear()
    cell.zones.clear()
    cell.send_until(send, done, f"a scale of {scale}, as {reason}")


def test_one_scale_follows_two_wearers_and_fails_safe(cell):
    markers = cell.collect(MarkerArray, "/cell/markers")
    expect(cell, 1, "clear")
    expect(cell, 0, "stale (bob)", bob=None)
    expect(cell, 0, "ahead of the clock", age=-3600)
    assert {marker.ns for marker in markers[-1].markers} == {"zones/bin", "zones/zone"}


def test_the_cause_of_a_stop_is_in_the_diagnostics(cell):
    lost = replace(seen(head=None), transform_missing=True, problem="no tag is in view")
    expect(cell, 0, "no tag", ann=lost)
    cell.send_until(
        lambda: [cell.show(name, lost) for name in ("ann", "bob")],
        lambda: any("pose is unknown: no tag" in r.status[0].message for r in cell._reports),
        "the cause",
    )


def test_a_zone_set_live_and_a_hand_left_in_it_outlast_a_respawn(cell):
    expect(cell, 1, "clear", ann=seen(RESTING, NEAR))
    assert cell.set_parameter("speed_scale", "zones.bin.min", [0.4, -0.7, 0.1]).successful
    assert not cell.set_parameter("speed_scale", "zones.bin.max", [600.0, 900.0, 300.0]).successful
    expect(cell, 0, "the right hand is in zone bin", ann=seen(RESTING, NEAR))
    cell.nodes.processes["speed_scale"].kill()
    cell.nodes.processes["speed_scale"].wait()
    cell.spin_for(0.1)
    expect(cell, 0, "the right hand was last seen in zone bin (ann)", ann=seen(RESTING))
    assert cell.zones[-1].zones[0].size.y == pytest.approx(1.6)
    assert cell.call(Trigger, "clear_zones").success
    expect(cell, 1, "clear", ann=seen(right=RESTING))
