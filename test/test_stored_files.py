"""What users stored with a release must open in every later one. Never regenerate test/stored/."""

from pathlib import Path

import numpy as np
import pytest
from rosbags.convert.converter import migrate_message

from emag_ros.core import homographies
from emag_ros.forecasting.baselines import Hold
from emag_ros.forecasting.prediction import predict
from emag_ros.learning.preparation.footage import Footage
from emag_ros.messages.reading import read_forecast
from emag_ros.outputs.mcap_writer import typestore
from emag_ros.recordings.bag import Bag

STORED = Path(__file__).parent / "stored" / "format-1"  # both are of the same rendered frames


def test_prepared_data_and_a_bag_of_forecasts_still_tell_the_same_story():
    footage = Footage([STORED / "prepared"])
    held = predict(Hold(), *footage.inputs(np.array([3]), Hold.description["lags"])).positions
    with Bag(STORED / "forecasts.mcap") as bag:
        *_, last = bag.messages(["/emag/hand_forecast"])
        old = bag.deserialize(last)
    forecast = read_forecast(
        migrate_message(bag._types._store, typestore(), last.type, last.type, {}, old)
    )
    pixels = homographies.apply(footage.view(3).to_pixels, held[0, :, 0])
    assert pixels == pytest.approx(np.array([forecast.left.xy, forecast.right.xy]), abs=1e-3)
    assert [waypoint.dt for waypoint in forecast.left.waypoints] == [0.25, 0.5, 0.75, 1.0]
