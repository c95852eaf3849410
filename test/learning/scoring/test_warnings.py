"""The warning table, for a hand whose path and forecasts are known."""

from types import SimpleNamespace

import numpy as np
import pytest

from emag_ros.core.task import HORIZONS
from emag_ros.forecasting.features import CENTRE, ROW_LENGTH, hand_boxes
from emag_ros.learning.preparation.windows import Windows
from emag_ros.learning.scoring.report import _Report


def row_for(foresight):
    """The right hand comes straight down into one zone, and is forecast for `foresight` seconds.

    There is one window at each of 0.25, 0.5, 0.75 and 1 s before it enters. Many more have a hand
    that rests beside the zone under a wide ellipse, which puts the alarm's threshold above 0.
    """
    ahead = np.array([0, *HORIZONS])
    heights = np.vstack([-0.24 + 0.2 * (ahead - np.c_[list(HORIZONS)]), np.full((40, 5), -0.3)])
    paths = np.full((len(heights), 2, 5, 2), np.nan)
    paths[:, 1] = np.dstack([np.full_like(heights, 0.1), heights])
    now, later, count = paths[:, :, 0], paths[:, :, 1:], len(paths)
    positions = paths[:, :, np.minimum(np.arange(1, 5), round(foresight / 0.25))]
    deviations = np.where(np.arange(count) < 4, 1e-3, 0.03)
    covariances = deviations[:, None, None, None, None] ** 2 * np.ones((2, 4, 1, 1)) * np.eye(2)
    outcomes = SimpleNamespace(
        prediction=SimpleNamespace(positions=positions, covariances=covariances),
        answered=np.isfinite(now[..., 0]),
    )
    rows = np.zeros((count, ROW_LENGTH))
    hand_boxes(rows)[:, 1, CENTRE] = now[:, 1]
    frames = np.arange(count)
    footage = SimpleNamespace(
        clip_of=frames * 0, times=frames / 4, totals=rows, clips=[SimpleNamespace(activity="")]
    )
    windows = Windows(frames, frames, now, later, np.zeros((count, 4, 3, 3)), np.ones(count))
    scored = SimpleNamespace(footage=footage, windows=windows, outcomes={"hold": outcomes})
    return {name: figure.value for name, figure in _Report(scored).warning(outcomes).items()}


@pytest.mark.parametrize(("foresight", "missed"), [(0, 1), (0.25, 0), (0.5, 0), (1, 0)])
def test_the_seconds_of_warning_are_how_far_ahead_the_forecast_is_right(foresight, missed):
    row = row_for(foresight)
    assert row["seconds of warning"] == pytest.approx(foresight)
    assert row["entries missed"] == missed
    assert row["false alarms"] == pytest.approx(0.05, abs=0.005)
