"""The camera's pose in `target_frame`, from tf2."""

import threading
import time
from typing import Any

import numpy as np
import rclpy
import tf2_ros
from rclpy.executors import SingleThreadedExecutor
from rclpy.time import Time

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.forecasting.locator import pose_matrix
from emag_ros.messages.reading import seconds

_LONGEST_LAG = 0.2  # seconds; TF that is further behind the image isn't about to catch up


class HeadPose:
    """Listens on a thread of its own, so that a lookup can wait for a transform on its way."""

    def __init__(self, node: Any, target_frame: str) -> None:
        self._target_frame = target_frame
        self._node = rclpy.create_node(
            f"{node.get_name()}_tf",
            namespace=node.get_namespace(),
            context=node.context,
            start_parameter_services=False,
        )
        self._buffer = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, self._node)
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(self._node)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def at(self, header: Any, wait: float) -> Array:
        """(4, 4): from the header's frame into the target frame, at the header's stamp."""
        deadline = time.monotonic() + wait
        while True:
            try:
                found = self._lookup(header.frame_id, Time.from_msg(header.stamp)).transform
            except tf2_ros.TransformException as error:
                if time.monotonic() >= deadline or not self._is_catching_up(header):
                    raise EmagError(" ".join(str(error).split())) from error
                time.sleep(0.002)
            else:
                shift, turn = found.translation, found.rotation
                return pose_matrix(
                    np.array([shift.x, shift.y, shift.z]),
                    np.array([turn.x, turn.y, turn.z, turn.w]),
                )

    def close(self) -> None:
        """Stop listening."""
        self._closing.set()
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        self._node.destroy_node()

    def _spin(self) -> None:
        while not self._closing.is_set():
            self._executor.spin_once(timeout_sec=0.2)

    def _lookup(self, frame: str, when: Any) -> Any:
        # ROS 1 bags name frames with a leading slash, which tf2 refuses.
        return self._buffer.lookup_transform(self._target_frame, frame.lstrip("/"), when)

    def _is_catching_up(self, header: Any) -> bool:
        try:
            newest = self._lookup(header.frame_id, Time()).header.stamp
        except tf2_ros.TransformException:
            return False
        return abs(seconds(header.stamp) - seconds(newest)) < _LONGEST_LAG
