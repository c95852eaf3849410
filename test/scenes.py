"""What tests share about the rendered sample and about forecasts."""

from types import SimpleNamespace

import numpy as np

from emag_ros.core.observation import Observation, ObservedHand
from emag_ros.core.view import View

RATE = 30
SIZE = (320, 240)


def waypoints(forecast, field="xy"):
    """(hands, horizons, ...) of one field."""
    return np.array([[getattr(w, field) for w in h.waypoints] for h in forecast.hands.values()])


def observed(
    time, centre=(200, 150), interval=1 / RATE, velocity=(0, 0), view=None, unseen_for=0.0
):
    """A right hand of 50 pixels moving at `velocity` before a still head; no hand for None."""
    view = view or View(*SIZE)
    flow, hand = np.zeros((60, 80, 2), np.float32), None
    if centre is not None:
        hand = ObservedHand(np.add(np.tile(centre, 2), [-25, -25, 25, 25.0]), 0.8, unseen_for)
        x1, y1, x2, y2 = np.clip(hand.box * np.tile((80, 60) / view.size, 2), 0, None).astype(int)
        flow[y1 : y2 + 1, x1 : x2 + 1] = velocity
    moving = (
        {"homography": np.eye(3), "flow": flow} if interval else {"homography": None, "flow": None}
    )
    thumbnail = np.full((60, 80, 3), 120, np.uint8)
    return Observation(time, interval, view, (None, hand), (), thumbnail=thumbnail, **moving)


def camera_info(matrix, size, **fields):
    """The fields of a sensor_msgs/CameraInfo."""
    roi = SimpleNamespace(
        **{"x_offset": 0, "y_offset": 0, "width": 0, "height": 0, **fields.pop("roi", {})}
    )
    defaults = {
        "d": [],
        "distortion_model": "plumb_bob",
        "binning_x": 0,
        "binning_y": 0,
        "p": np.zeros(12),
    }
    return SimpleNamespace(
        k=np.ravel(matrix), width=size[0], height=size[1], roi=roi, **defaults | fields
    )
