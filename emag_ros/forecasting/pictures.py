"""An Observation as the two upright squares that the published forecasters' CNNs read."""

from typing import NamedTuple

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.observation import Observation
from emag_ros.forecasting.features import BOX_FIELDS, BOXES, CENTRE, SIZE

PICTURE_SIDE = 224
FLOW_SIDE = 56  # DIS follows about 21 patches across, so a finer grid would hold nothing more


class Pictures(NamedTuple):
    """What a CNN is given of one frame."""

    picture: Array  # as `encode_pictures` gives them
    flow: Array
    boxes: Array  # (4, 4) float32: the row's, as x1, y1, x2, y2 normalised to the picture

    @classmethod
    def of(cls, picture: Array, flow: Array, row: Array, extent: Array) -> "Pictures":
        """`extent` is the view's."""
        fields = row[BOXES].reshape(4, BOX_FIELDS)
        centre, half = fields[:, CENTRE] / extent + 0.5, fields[:, SIZE] / extent / 2
        return cls(picture, flow, np.hstack([centre - half, centre + half]).astype(np.float32))


def encode_pictures(observation: Observation) -> tuple[Array, Array]:
    """The picture, (side, side, 3) uint8 BGR, and the flow, (side, side, 2) float16.

    The flow is in view units a second, and zero where there is no earlier frame.
    """
    if observation.picture is None:
        raise EmagError("the forecast model reads pictures, and this observation has none")
    view = observation.view
    picture = view.upright(cv2.resize(observation.picture, (PICTURE_SIDE, PICTURE_SIDE)))
    if observation.flow is None:
        return picture, np.zeros((FLOW_SIDE, FLOW_SIDE, 2), np.float16)
    flow = cv2.resize(observation.flow, (FLOW_SIDE, FLOW_SIDE), interpolation=cv2.INTER_AREA)
    return picture, view.upright(cv2.transform(flow, view.to_units[:2, :2])).astype(np.float16)
