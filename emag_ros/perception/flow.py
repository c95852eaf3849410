"""Dense optical flow by DIS (Kroeger et al., 2016)."""

import cv2

from emag_ros.core.arrays import Array


class DenseFlow:
    """Flow between two small grey pictures, at their full resolution."""

    def __init__(self) -> None:
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setPatchStride(8)  # patches that overlap take longer, and forecast no better

    def arrivals(self, previous: Array, current: Array) -> Array:
        """Measure how far (h, w, 2) what is now at each pixel has come, in pixels.

        It lies on the current frame's grid, as the hands' boxes do.
        """
        self._dis.setFinestScale(0)  # DIS changes this itself for a very narrow picture
        backward: Array = self._dis.calc(current, previous, None)
        return -backward


def mean_flow(flow: Array, box: Array) -> tuple[float, float]:
    """Average the flow over the middle of a normalised box."""
    height, width = flow.shape[:2]
    x1, y1, x2, y2 = box.tolist()
    margin_x, margin_y = (x2 - x1) / 4, (y2 - y1) / 4
    left = min(max(int((x1 + margin_x) * width), 0), width - 1)
    top = min(max(int((y1 + margin_y) * height), 0), height - 1)
    right = max(int((x2 - margin_x) * width), left) + 1
    bottom = max(int((y2 - margin_y) * height), top) + 1
    across, down, *_ = cv2.mean(flow[top:bottom, left:right])
    return across, down
