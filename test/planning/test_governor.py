import math
from dataclasses import replace

import numpy as np
import pytest
from hands import FAR, INSIDE, NEAR, forecast_of

from emag_ros import EmagError, Status
from emag_ros.planning.entry import entry_chance
from emag_ros.planning.governor import Governor, GovernorSettings


def limit_after(*forecasts, then=0.0):
    """Each forecast is given for two seconds, and the limit is read `then` seconds later."""
    governor, now = Governor(GovernorSettings()), 0.0
    for forecast in forecasts:
        for _ in range(20):
            now += 0.1
            governor.update(forecast, now)
            governor.limit(now)
    return governor.limit(now + then)


def test_the_chance_of_entry_is_the_gaussians_tail():
    covariances = np.array([np.zeros((2, 2)), 0.01 * np.eye(2)])
    chance = entry_chance(np.zeros((2, 2)), covariances, np.array([0.1, -9]), np.array([9, 9]))
    assert chance == pytest.approx(math.erfc(1 / math.sqrt(2)) / 2, abs=0.005)


def test_a_path_through_a_thin_box_enters_it():
    path, exact = np.array([[0.0, 0], [1, 0]]), np.zeros((2, 2, 2))
    low = np.array([[0.5, -1], [0.5, 0.1]])
    assert entry_chance(path, exact, low, low + np.array([0.001, 2])).tolist() == [1, 0]


def test_full_speed_with_hands_far_or_absent():
    assert limit_after(forecast_of(FAR)).scale == 1
    assert limit_after(forecast_of(FAR), forecast_of(None)).scale == 1


def test_it_stops_before_the_hand_arrives_and_slows_for_a_near_miss():
    assert limit_after(forecast_of(FAR, INSIDE)).scale == 0
    assert 0 < limit_after(forecast_of(FAR, (0.5, -0.43, 0.2))).scale < 1


@pytest.mark.parametrize(
    ("forecast", "scale", "reason"),
    [
        (replace(forecast_of(FAR), status=Status.DEGRADED), 0.25, "degraded"),
        (replace(forecast_of(FAR), status=Status.WARMING_UP), 0.25, "warming"),
        (replace(forecast_of(None), transform_missing=True), 0, "pose is unknown"),
        (replace(forecast_of(FAR), point_frame="camera"), 0, "not in base_link"),
        (forecast_of(FAR, points=False), 0, "depth is unknown"),
        (forecast_of((math.nan, 0, 0)), 0, "depth is unknown"),
    ],
)
def test_it_fails_safe(forecast, scale, reason):
    limit = limit_after(forecast_of(FAR), forecast)
    assert limit.scale == scale
    assert reason in limit.reason


def test_it_stops_before_the_first_forecast_and_when_they_cease():
    assert limit_after().scale == 0
    assert limit_after(forecast_of(FAR), then=0.2).scale == 1
    assert limit_after(forecast_of(FAR), then=0.4).scale == 0


def test_a_hand_lost_near_the_zone_counts_for_a_while():
    gone = forecast_of(None)
    assert limit_after(forecast_of(NEAR)).scale == 1
    assert limit_after(forecast_of(NEAR), gone).scale == 0.25
    assert limit_after(forecast_of(INSIDE), gone).scale == 0
    assert limit_after(forecast_of(INSIDE), gone, gone, gone).scale == 1


def test_speed_comes_back_gradually():
    governor = Governor(GovernorSettings(recovery=2.0))
    governor.limit(0.0)
    governor.update(forecast_of(FAR), 0.2)
    assert governor.limit(0.2).scale == pytest.approx(0.4)


def test_a_zone_inside_out_is_refused():
    with pytest.raises(EmagError, match="below zone_max"):
        GovernorSettings(zone_min=(1.0, 0.0, 0.0))
