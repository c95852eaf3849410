import json
import math
from dataclasses import replace

import numpy as np
import pytest
from governed import BOTH_CLEAR, RATE, RESTING, Governed, at_full_speed
from hands import FACING, FAR, FAR_OFF, INSIDE, NEAR, TURNED_AWAY, forecast_of, seen

from emag_ros import EmagError, Status
from emag_ros.planning.governor import Governor, GovernorSettings

FRAME = 1 / RATE
BLIND = seen(status=Status.DEGRADED, degraded_reason="blind")
FROZEN = replace(BOTH_CLEAR, status=Status.DEGRADED, degraded_reason="frozen")
NO_DEPTH = replace(BOTH_CLEAR, right=forecast_of(FAR, points=False).right)
NO_POSE = replace(
    NO_DEPTH, left=NO_DEPTH.right, head_pose=None, transform_missing=True, problem="no tag is seen"
)


def lost_in_the_zone():
    governed = at_full_speed()
    assert governed.give(seen(RESTING, INSIDE), 1).reason == "the right hand is in the zone"
    return governed


def test_it_stops_before_the_hand_arrives_and_slows_for_a_near_miss():
    limit = at_full_speed().give(seen(RESTING, (FAR, INSIDE)), FRAME)
    assert (limit.scale, limit.reason) == (0, "the right hand may enter the zone")
    assert limit.zones[0].seconds == pytest.approx(0.8 / 1.2, abs=0.01)
    assert 0 < at_full_speed().give(seen(RESTING, (FAR, (0.5, -0.43, 0.2)))).scale < 1


def test_a_hand_in_a_small_zone_stops_it_however_unsure_its_place():
    forecast = seen(RESTING, INSIDE)
    vague = replace(forecast.right.point, cov=tuple(np.eye(3).flat))
    path = tuple(replace(waypoint, point=vague) for waypoint in forecast.right.waypoints)
    limit = at_full_speed().give(
        replace(forecast, right=replace(forecast.right, point=vague, waypoints=path))
    )
    assert limit.zones[0].chance < 0.05
    assert limit.scale == 0


@pytest.mark.parametrize(
    "view",
    [seen(head=TURNED_AWAY), seen(RESTING), seen(), BLIND, forecast_of(None)],
    ids=["looking away", "half covered", "no hands", "wholly covered", "no pose given"],
)
def test_a_hand_last_seen_in_the_zone_holds_it_at_0(view):
    governed = lost_in_the_zone()
    limit = governed.give(view, 10)
    assert governed.scales == {0}
    assert limit.zones[0].occupied


@pytest.mark.parametrize("swapped_for", [FRAME, 3])
def test_a_swap_of_sides_releases_nothing(swapped_for):
    governed = lost_in_the_zone()
    governed.give(seen(RESTING), 1)
    governed.give(seen(right=RESTING), swapped_for)
    assert governed.give(seen(RESTING), 5).reason == "the right hand was last seen in the zone"


def test_nor_does_a_swap_as_the_hand_is_lost_or_as_the_other_comes_back():
    governed = lost_in_the_zone()
    governed.give(seen(INSIDE, RESTING), FRAME)
    governed.give(seen(head=TURNED_AWAY))
    governed.give(seen(right=NEAR), FRAME)
    governed.give(seen(NEAR), 5)
    assert governed.scales == {0}


def test_nor_the_other_hand_under_the_wrong_name_where_it_was_left():
    governed = lost_in_the_zone()
    governed.give(seen(head=TURNED_AWAY))
    assert governed.give(seen(right=RESTING), 5).scale == 0


def test_nor_the_other_hand_misnamed_for_a_frame_beside_the_lost_ones_place():
    governed = at_full_speed()
    governed.give(seen(RESTING, (0.5, -0.35, 0.2)), 1)
    governed.give(seen(), 1)
    governed.give(seen(right=NEAR), FRAME)
    assert governed.give(seen(NEAR), 5).scale == 0


def test_nor_the_other_hand_when_the_lost_one_was_glimpsed_under_its_name():
    governed = Governed()
    governed.give(seen(INSIDE), 2 * FRAME)
    governed.give(seen(), 1)
    assert governed.give(seen(RESTING), 5).scale == 0


def test_nor_a_hand_that_was_in_sight_beside_it():
    governed = Governed()
    governed.give(seen(right=INSIDE), 1)
    governed.give(seen(RESTING, INSIDE), 2 * FRAME)
    assert governed.give(seen(right=RESTING), 5).scale == 0


def test_a_hand_lost_on_its_way_in_holds_the_zone_too():
    governed = at_full_speed()
    governed.give(seen(RESTING, (FAR, INSIDE)), FRAME)
    assert governed.give(seen(RESTING), 6).scale == 0


def test_nor_a_false_detection_or_a_reset():
    governed = lost_in_the_zone()
    governed.give(seen(RESTING), 1)
    governed.give(BOTH_CLEAR, 2 * FRAME)
    governed.give(seen(RESTING, status=Status.WARMING_UP), 0.5)
    assert governed.give(seen(RESTING), 5).scale == 0


@pytest.mark.parametrize(
    "view",
    [BOTH_CLEAR, seen(right=FAR), seen(head=FAR_OFF)],
    ids=["both hands", "that hand", "out of reach"],
)
def test_the_hand_outside_or_the_head_out_of_reach_releases_it(view):
    governed = lost_in_the_zone()
    governed.give(seen(head=TURNED_AWAY))
    assert governed.give(view, 5).scale == 1
    assert governed.give(seen(right=FAR), 5).scale == 1


def test_an_operator_clears_an_unseen_hand_and_not_one_in_sight():
    governed = lost_in_the_zone()
    governed.governor.clear(governed.now)
    assert governed.give(seen(RESTING), 3).scale == 0
    governed.governor.clear(governed.now)
    assert governed.give(seen(RESTING)).scale == 1


def test_a_governor_that_restarts_remembers_the_hand_or_else_is_cautious():
    before = lost_in_the_zone()
    before.give(seen(), 1)
    restored, forgetful = Governed(), Governed()
    restored.governor.restore(json.loads(json.dumps(before.governor.snapshot())))
    restored.give(seen(RESTING), 6)
    assert restored.scales == {0}
    assert restored.give(seen(right=FAR), 5).scale == 1
    assert forgetful.give(seen(), 6).reason == "no hand has been seen since the start"
    assert max(forgetful.scales) == 0.25


def test_with_the_zone_out_of_view_an_unseen_hand_makes_it_cautious():
    governed = at_full_speed()
    assert governed.give(seen(RESTING, FAR, TURNED_AWAY)).scale == 1
    limit = governed.give(seen(RESTING, head=TURNED_AWAY), 8)
    assert (limit.scale, limit.reason) == (0.25, "a hand is unseen, and the zone is out of view")
    assert not limit.zones[0].in_view


def test_a_glance_back_is_not_enough():
    governed = Governed()
    assert governed.give(seen(RESTING), 3).scale == 1
    governed.give(seen(RESTING, head=TURNED_AWAY))
    assert governed.give(seen(RESTING), 2).scale == 0.25
    assert governed.give(seen(RESTING), 2).scale == 1


def test_a_silence_or_a_restart_is_no_look_at_the_zone():
    governed, restored = Governed(), Governed()
    governed.give(seen(RESTING), 3)
    restored.governor.restore(governed.governor.snapshot())
    governed.give(None, 5)
    assert governed.give(seen(RESTING)).scale == restored.give(seen(RESTING)).scale == 0.25


def test_a_hand_lost_near_the_zone_counts_until_the_zone_has_been_watched():
    governed = at_full_speed()
    assert governed.give(seen(RESTING, NEAR)).scale == 1
    limit = governed.give(seen(RESTING), 2.5)
    assert (limit.scale, limit.reason) == (0.25, "the right hand was lost near the zone")
    assert governed.give(seen(RESTING)).scale == 1


@pytest.mark.parametrize(
    ("place", "in_view", "least"), [(FAR, 1.0, 0.25), (FAR, 0.1, 1), ((0.5, -0.68, 0.2), 0.1, 0.25)]
)
def test_a_hand_that_vanishes_counts_unless_it_was_far_and_leaving(place, in_view, least):
    forecast, governed = seen(RESTING, place), at_full_speed()
    path = tuple(replace(waypoint, in_view=in_view) for waypoint in forecast.right.waypoints)
    governed.give(replace(forecast, right=replace(forecast.right, waypoints=path)))
    governed.give(seen(RESTING))
    assert min(governed.scales) == least


def test_a_bridged_hand_can_slow_it_but_is_not_seen():
    def bridged(place):
        return replace(seen(RESTING), right=replace(seen(right=place).right, unseen_for=0.2))

    assert at_full_speed().give(bridged((FAR, INSIDE)), FRAME).scale == 0
    assert lost_in_the_zone().give(bridged(FAR), 3).scale == 0


def test_a_blink_slows_it_and_blindness_stops_it():
    governed = at_full_speed()
    governed.give(BLIND, 0.3)
    assert governed.scales == {0.25}
    assert governed.give(BLIND, 0.3).scale == 0


@pytest.mark.parametrize(("view", "scale"), [(BOTH_CLEAR, 0.25), (seen(RESTING), 0)])
def test_unknown_motion_is_blindness_unless_both_hands_are_in_sight(view, scale):
    unknown = replace(view, status=Status.DEGRADED, degraded_reason="motion_unknown")
    assert at_full_speed().give(unknown).scale == scale


def test_a_good_frame_now_and_then_does_not_hide_blindness():
    governed = at_full_speed()
    for _ in range(6):
        governed.give(BLIND, 0.2)
        limit = governed.give(BOTH_CLEAR, FRAME)
    assert limit.scale == 0


@pytest.mark.parametrize(
    ("forecast", "scale", "reason"),
    [
        (replace(BOTH_CLEAR, status=Status.WARMING_UP), 0.25, "warming up"),
        (FROZEN, 0, "frozen"),
        (replace(FROZEN, head_pose=FAR_OFF, pose_source="tags"), 0, "frozen"),
        (NO_POSE, 0, "pose is unknown: no tag is seen"),
        (replace(BOTH_CLEAR, point_frame="camera"), 0, "not in base_link: give tags or"),
        (NO_DEPTH, 0, "the right hand's depth is unknown"),
        (seen(RESTING, (math.nan, 0, 0)), 0, "depth is unknown"),
        (None, 0, "stale"),
    ],
)
def test_it_fails_safe_and_gives_the_cause(forecast, scale, reason):
    limit = at_full_speed().give(forecast, 0.4)
    assert limit.scale == scale
    assert reason in limit.reason
    assert (limit.zones[0].chance is None) == (scale == 0)


def test_it_stops_before_the_first_forecast_and_comes_back_gradually():
    governed = Governed(recovery=2.0)
    assert governed.give(None).scale == 0
    governed.give(BOTH_CLEAR)
    assert np.diff([limit.scale for limit in governed.limits]).max() == pytest.approx(2 * FRAME)


@pytest.mark.parametrize(
    ("oldest_stamp", "ages", "taken"),
    [(0.5, [0.1, -3600, 20], [1, 0, 0]), (0, [-3600, -3600, -3580], [1, 1, 0])],
)
def test_a_forecast_that_is_not_of_the_present_is_refused(oldest_stamp, ages, taken):
    governor = Governed(oldest_stamp=oldest_stamp).governor
    for step, (age, is_taken) in enumerate(zip(ages, taken, strict=True)):
        now = 100.0 * step
        forecast = replace(BOTH_CLEAR, stamp=1e4 + now - age)
        if is_taken:
            governor.update(forecast, now, clock=1e4 + now)
        else:
            with pytest.raises(EmagError, match=r"(3600|20)\.0 s|19\.9 s") as refusal:
                governor.update(forecast, now, clock=1e4 + now)
            assert governor.limit(now).reason == f"forecasts are stale: {refusal.value}"


def test_a_hand_that_only_a_late_forecast_showed_in_the_zone_is_remembered():
    governed = at_full_speed()
    with pytest.raises(EmagError, match="old"):
        governed.give(seen(RESTING, INSIDE), clock=20)
    governed.give(seen(RESTING), 5)
    assert governed.scales == {0}


def two_wearers(governor, ann, bob, key="wearer", start=0.0):
    for now in start + np.arange(2 * RATE) / RATE:
        for name, forecast in ("ann", ann), ("bob", bob):
            if forecast:
                governor.update(forecast, now, **{key: name})
        limit = governor.limit(now)
    return limit


@pytest.mark.parametrize(
    ("bob", "scale", "reason"),
    [
        (BOTH_CLEAR, 1, "clear"),
        (seen(INSIDE, FAR), 0, "the left hand is in the zone (bob)"),
        (None, 0, "forecasts are stale (bob)"),
    ],
)
def test_two_wearers_give_the_least_scale(bob, scale, reason):
    limit = two_wearers(Governed(wearers=("ann", "bob")).governor, BOTH_CLEAR, bob)
    assert (limit.scale, limit.reason) == (scale, reason)
    assert limit.zones[0].chance == (bob and 1 - scale)


def test_a_live_camera_does_not_hide_a_dead_one_on_its_topic():
    governor = Governed().governor
    assert two_wearers(governor, BOTH_CLEAR, BOTH_CLEAR, "camera").scale == 1
    assert two_wearers(governor, BOTH_CLEAR, None, "camera", 2).reason.endswith("stale (bob)")
    governor.clear(4)
    assert two_wearers(governor, BOTH_CLEAR, None, "camera", 4).scale == 1


@pytest.mark.parametrize("gap", [NO_POSE, NO_DEPTH, seen(RESTING), None])
@pytest.mark.parametrize("usual", [BOTH_CLEAR, seen(RESTING, FAR, TURNED_AWAY)])
def test_a_gap_of_one_frame_changes_nothing_while_the_hands_are_far(usual, gap):
    governed = at_full_speed()
    governed.give(usual)
    governed.give(gap, FRAME)
    assert governed.scales == {1}
    governed.give(usual)
    assert governed.scales == {1}


def test_nor_with_one_hand_in_sight():
    governed = Governed()
    governed.give(seen(right=FAR), 3)
    governed.give(replace(NO_POSE, left=None), FRAME)
    governed.give(seen(right=FAR))
    assert governed.scales == {1}
    assert governed.give(NO_POSE, FRAME).scale == 0  # a second hand, of unknown place


@pytest.mark.parametrize("head", [FACING, FAR_OFF])
def test_a_pose_that_was_already_carried_on_gets_no_more_grace(head):
    governed = Governed()
    assert governed.give(seen(RESTING, FAR, head, pose_age=0.3)).scale == 1
    assert governed.give(NO_POSE, FRAME).scale == 0


def test_over_a_gap_the_uncertainty_grows():
    governed = at_full_speed()
    chance = governed.give(seen(RESTING, NEAR)).zones[0].chance
    assert governed.give(NO_POSE, 0.25).zones[0].chance > chance + 0.01


@pytest.mark.parametrize("forecast", [BLIND, FROZEN, NO_DEPTH, seen(), seen(right=INSIDE)])
def test_with_the_head_out_of_reach_it_is_1_whatever_the_camera_sees(forecast):
    limit = Governed().give(replace(forecast, head_pose=FAR_OFF, pose_source="tf"))
    assert (limit.scale, limit.zones[0].within_reach) == (1, False)


@pytest.mark.parametrize("doubt", [{"pose_age": 1.0}, {"head_pose_cov": tuple(np.eye(6).flat)}])
def test_a_doubtful_pose_is_within_reach(doubt):
    assert Governed().give(replace(BLIND, head_pose=FAR_OFF, **doubt)).scale == 0


def test_one_hand_works_beside_a_zone_in_view_and_the_other_hangs_out_of_it():
    limit = Governed().give(seen(right=NEAR))
    assert (limit.scale, limit.zones[0].in_view) == (1, True)


def test_there_is_no_default_zone():
    with pytest.raises(EmagError, match="no zone"):
        Governor(GovernorSettings())
