"""What users stored with a release must open in every later one. Never regenerate test/stored/."""

from pathlib import Path

import numpy as np
import pytest
from commands import emag_here

from emag_ros.core import homographies
from emag_ros.forecasting.baselines import Hold
from emag_ros.forecasting.prediction import predict
from emag_ros.learning.preparation.footage import Footage
from emag_ros.messages.definitions import first_typestore, typestore
from emag_ros.messages.reading import read_forecast
from emag_ros.recordings.bag import Bag

STORED = Path(__file__).parent / "stored" / "format-1"  # both are of the same rendered frames


@pytest.mark.parametrize("name", ["new.mcap", "new.db3", "a folder"])
def test_prepared_data_and_a_bag_of_forecasts_still_tell_the_same_story(tmp_path, name):
    footage = Footage([STORED / "prepared"])
    held = predict(Hold(), *footage.inputs(np.array([3]), Hold.description["lags"])).positions
    emag_here("upgrade", STORED / "forecasts.mcap", tmp_path / name)
    with Bag(tmp_path / name) as bag:
        *_, last = bag.messages(["/emag/hand_forecast"])
    # By today's definitions, as a subscriber to the replayed bag would read it.
    forecast = read_forecast(typestore().deserialize_cdr(last.cdr, last.type))
    pixels = homographies.apply(footage.view(3).to_pixels, held[0, :, 0])
    assert pixels == pytest.approx(np.array([forecast.left.xy, forecast.right.xy]), abs=1e-3)
    assert [waypoint.dt for waypoint in forecast.left.waypoints] == [0.25, 0.5, 0.75, 1.0]


def test_the_first_messages_are_known_by_their_released_hashes():
    """It fails when a field is put anywhere but at a message's end."""
    for name, start in {
        "HandForecast": "RIHS01_4d8add4a2e642910",
        "PicturedObservation": "RIHS01_55659a6b60310186",
    }.items():
        assert first_typestore().hash_rihs01(f"emag_ros/msg/{name}").startswith(start)
