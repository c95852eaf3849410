"""The head's pose from tags, as a transform for TF."""

from typing import Any

import numpy as np

from emag_ros.forecasting.forecast import Forecast
from emag_ros.messages.writing import MessageWriter
from emag_ros.spatial.transforms import TransformTree


def head_transform(
    messages: MessageWriter, header: Any, forecast: Forecast, static: TransformTree
) -> Any:
    """Make a TFMessage that places the camera in the tags' frame, or None if TF has that already.

    A frame has one parent, so where a driver has its own static tree, that tree's root is placed.
    """
    optical = header.frame_id.lstrip("/")
    if forecast.head_pose is None or forecast.pose_source != "tags" or not optical:
        return None
    root = static.rigid_root(optical)
    if root == static.rigid_root(forecast.point_frame):
        return None
    pose = np.reshape(forecast.head_pose, (4, 4)) @ static.lookup(optical, root, None)
    parent = messages.make("std_msgs/Header", stamp=header.stamp, frame_id=forecast.point_frame)
    return messages.transforms(parent, {root: pose})
