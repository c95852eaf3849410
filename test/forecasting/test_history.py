import numpy as np
import pytest
from scenes import observed

from emag_ros.forecasting import features
from emag_ros.forecasting.history import History

RIGHT_X = features.BOX_FIELDS + features.CENTRE.start
RIGHT_FLOW_X = features.HAND_FLOW.start + 2 * features.HAND_MOTIONS


def steps_after(stamps, lags=(0, 0.25, 1.0)):
    """A hand that passes the image's centre at time 0, at half a view unit a second."""
    history = History(lags)
    for stamp in stamps:
        seen = observed(stamp, (160 + 120 * stamp, 120), velocity=(120, 0))
        history.append(stamp, features.encode(seen))
    return history.steps()[0]


@pytest.mark.parametrize("rate", [4, 7.3, 30, 120])
def test_steps_are_read_by_stamp_at_any_rate(rate):
    steps = steps_after(1 - np.arange(0, 2, 1 / rate)[::-1])
    assert steps[:, RIGHT_X] == pytest.approx([0.5, 0.375, 0], abs=1e-6)
    assert steps[:, RIGHT_FLOW_X] == pytest.approx([0, 0.125, 0.5], abs=1e-6)


def test_instants_before_a_short_history_are_masked():
    steps = steps_after([0, 0.2, 0.4])
    assert steps[:, features.IN_HISTORY].tolist() == [1, 1, 0]
    assert not steps[2, features.STATE].any()
