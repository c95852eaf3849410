import numpy as np
import pytest
from scenes import RATE, observed, waypoints

from emag_ros import Status
from emag_ros.core.view import View
from emag_ros.forecasting.baselines import Hold, Mean
from emag_ros.forecasting.forecaster import Forecaster
from emag_ros.forecasting.prediction import load_forecast_model

AHEAD = np.array([0.25, 0.5, 0.75, 1.0])


def after_moving(model, speed, frames=60, hidden_frames=0):
    """The forecast for a hand that reaches (200, 150), going right at `speed` pixels a second."""
    forecaster = Forecaster(load_forecast_model(model))
    for index in range(frames):
        centre = (200 - speed * (frames - 1 - index) / RATE, 150)
        unseen_for = max(index - (frames - 1 - hidden_frames), 0) / RATE
        seen = observed(index / RATE, centre, (index > 0) / RATE, (speed, 0), unseen_for=unseen_for)
        forecast = forecaster.update(seen)
    return forecast


def area(forecast):
    xx, xy, yy = waypoints(forecast, "cov")[0].T
    return np.sqrt(xx * yy - xy**2)


@pytest.mark.parametrize(("model", "share"), [("hold", 0), ("cvm", 1), ("kf", 1)])
def test_the_classical_baselines_on_a_steady_hand(model, share):
    x, y = waypoints(after_moving(model, 80))[0].T
    assert x == pytest.approx(200 + share * 80 * AHEAD, abs=0.1)
    assert y == pytest.approx(150)


def test_mean_ignores_where_the_hand_is():
    expected = np.array(Mean.positions[1]) * 240 + (160, 120)
    assert waypoints(after_moving("mean", 80))[0] == pytest.approx(
        np.tile(expected, (4, 1)), abs=1e-3
    )


@pytest.mark.parametrize("model", ["cvm", "kf"])
def test_the_baselines_hold_still_without_a_past(model):
    assert waypoints(after_moving(model, 80, frames=1))[0] == pytest.approx(
        np.tile((200, 150), (4, 1))
    )


def test_the_kalman_filter_smooths_a_last_jolt_that_constant_velocity_follows():
    travel = {}
    for model in "cvm", "kf":
        forecaster = Forecaster(load_forecast_model(model))
        for index in range(8):
            forecast = forecaster.update(
                observed(index / 4, (200 + 10 * (index == 7), 150), index and 0.25)
            )
        travel[model] = forecast.right.waypoints[-1].xy[0] - 200
    assert travel["cvm"] == pytest.approx(50, abs=1e-3)
    assert 5 < travel["kf"] < 20


def test_the_shipped_model_follows_a_moving_hand_and_leaves_a_still_one():
    moving, still = (waypoints(after_moving("default", speed, 20))[0] for speed in (150, 0))
    assert moving[0, 0] > 208
    assert np.linalg.norm(still - (200, 150), axis=1).max() < 4


@pytest.mark.parametrize(
    "doubt", [{"speed": 150}, {"hidden_frames": 9}, {"frames": 1}], ids=["fast", "bridged", "short"]
)
def test_ellipses_widen_with_the_horizon_and_with_doubt(doubt):
    calm = area(after_moving("default", 0))
    assert (np.diff(calm) > 0).all()
    assert (area(after_moving("default", **{"speed": 0, **doubt})) > 1.2 * calm).all()


def test_a_restart_whose_first_message_was_lost_still_mixes_no_pasts():
    forecaster = Forecaster(load_forecast_model("cvm"))
    for index in range(30):
        forecaster.update(observed(10 + index / RATE, (100, 100)))
    forecast = forecaster.update(observed(2.0, (200, 150)))
    assert forecast.status == Status.WARMING_UP
    assert forecast.right.waypoints[-1].xy == pytest.approx((200, 150))


class Known(Hold):
    """A model that answers with numbers that can be told apart, in view units of 240 pixels."""

    def run(self, inputs):
        offsets, covariances, in_view, corners = map(np.zeros_like, super().run(inputs))
        covariances[:] = np.array([[4, 1, 9], [16, -2, 25]]) / 240**2
        in_view[:, 1] = 0.9, 0.8, 0.7, 0.6
        corners[:, :, 0] = 1.2  # which would fold the picture over
        return [offsets, covariances, in_view, corners]


def test_a_models_answers_reach_their_own_fields_in_pixels():
    forecast = Forecaster(Known()).update(observed(0))
    last = forecast.right.waypoints[-1]
    assert (*last.cov, *last.anchored_cov, last.in_view) == pytest.approx(
        (4, 1, 9, 16, -2, 25, 0.6)
    )
    assert np.linalg.det(np.reshape(forecast.head_motion[0].homography, (3, 3))) > 0


def test_a_new_mounting_begins_a_history_and_warming_up_takes_half_a_second():
    forecaster = Forecaster(Hold())
    statuses = [forecaster.update(observed(index / 10)).status for index in range(7)]
    assert statuses[4:6] == [Status.WARMING_UP, Status.OK]
    turned = observed(0.7, view=View(320, 240, "upside_down"))
    assert forecaster.update(turned).status == Status.WARMING_UP
