"""What one forecast costs with each of several models, live and on one thread."""

import time
from collections.abc import Iterable

import numpy as np

from emag_ros.bench.footage import RATE, load_clips
from emag_ros.forecasting.forecaster import Forecaster
from emag_ros.forecasting.prediction import load_forecast_model
from emag_ros.perception.perception import Perception

_FRAMES = 15


def time_forecasts(systems: Iterable[str]) -> dict[str, float]:
    """The median milliseconds of `Forecaster.update`, on the rendered sample's observations."""
    perception, (images,) = Perception(device="cpu"), load_clips([], _FRAMES)
    observations = [perception.update(image, n / RATE) for n, image in enumerate(images)]
    medians = {}
    for name in systems:
        forecaster, marks = Forecaster(load_forecast_model(name, "cpu")), [time.perf_counter()]
        for observation in filter(None, observations):
            forecaster.update(observation)
            marks.append(time.perf_counter())
        medians[name] = 1e3 * float(np.median(np.diff(marks)))
    return medians
