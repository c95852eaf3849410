"""A frame's picture and flow as prepared data stores them: the flow's bytes, then a JPEG."""

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.forecasting.pictures import FLOW_SIDE

_FLOW_TYPE = np.dtype("<f2")
_FLOW_BYTES = FLOW_SIDE**2 * 2 * _FLOW_TYPE.itemsize
_JPEG_QUALITY = 92  # a tenth of the raw size, and about one grey level off


def pack(picture: Array, flow: Array) -> bytes:
    """Make a record of what `encode_pictures` gives."""
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
    return flow.astype(_FLOW_TYPE).tobytes() + jpeg.tobytes()


def unpack(record: Array) -> tuple[Array, Array]:
    """Return the picture and the flow, from a record's bytes as uint8."""
    jpeg = record[_FLOW_BYTES:]
    picture = cv2.imdecode(jpeg, cv2.IMREAD_COLOR) if len(jpeg) else None
    if picture is None:
        raise EmagError("a picture in it is damaged")
    return picture, record[:_FLOW_BYTES].view(_FLOW_TYPE).reshape(FLOW_SIDE, FLOW_SIDE, 2)
