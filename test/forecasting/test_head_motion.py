"""The forecast head motion and the anchored waypoints, against a head whose motion is known."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import RATE, SIZE, observed, waypoints

from emag_ros.core import homographies
from emag_ros.core.task import HORIZONS
from emag_ros.core.view import View
from emag_ros.forecasting.forecaster import Forecaster
from emag_ros.forecasting.prediction import load_forecast_model

VELOCITY = np.array([60.0, -30.0])  # of the whole picture, in pixels a second
HAND = np.array([200.0, 150.0])


def while_panning(model, mounting="upright", velocity=VELOCITY):
    """The forecast for a hand that rests on the bench while the head turns steadily."""
    forecaster, step = Forecaster(load_forecast_model(model)), np.eye(3)
    step[:2, 2] = velocity / RATE
    for index in range(-20, 1):
        seen = observed(
            10 + index / RATE, HAND + velocity * index / RATE, view=View(*SIZE, mounting)
        )
        flow = np.broadcast_to(np.float32(velocity), seen.flow.shape).copy()
        forecast = forecaster.update(replace(seen, homography=step, flow=flow))
    return forecast


def shifts(forecast):
    """(horizons, 2): how far the forecast head motion moves the picture under the hand."""
    motions = np.reshape([motion.homography for motion in forecast.head_motion], (-1, 3, 3))
    return homographies.apply(motions, HAND[None])[:, 0] - HAND


@pytest.mark.parametrize("mounting", ["upright", "mirrored_turned_clockwise"])
def test_a_steady_turn_goes_on_and_a_resting_hand_stays_where_it_is_anchored(mounting):
    forecast, travel = while_panning("cvm", mounting), np.outer(HORIZONS, VELOCITY)
    assert shifts(forecast) == pytest.approx(travel, abs=0.01)
    assert waypoints(forecast)[0] == pytest.approx(HAND + travel, abs=0.01)
    assert waypoints(forecast, "anchored")[0] == pytest.approx(np.tile(HAND, (4, 1)), abs=0.01)


def test_the_shipped_model_expects_a_turn_to_go_on_at_first():
    assert shifts(while_panning("default"))[0] @ VELOCITY > 0.1 * HORIZONS[0] * VELOCITY @ VELOCITY


def test_no_head_is_forecast_to_turn_further_than_three_quarters_of_the_view():
    assert shifts(while_panning("cvm", velocity=np.array([300.0, 0])))[-1] == pytest.approx(
        [180, 0], abs=0.01
    )
