"""A TF tree without ROS, so that topics and bags give the same poses."""

import math
from bisect import bisect_left
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.clock import nanoseconds
from emag_ros.core.errors import EmagError
from emag_ros.core.pose import pose_matrix, quaternion_of

_SECOND = 10**9
_KEPT_NS = 10 * _SECOND  # as tf2 does
_LONGEST_GAP_NS = _SECOND  # between two transforms that are interpolated

_stamp = attrgetter("stamp_ns")


class _Sample(NamedTuple):
    stamp_ns: int
    translation: tuple[float, ...]
    quaternion: tuple[float, ...]


class _Link(NamedTuple):
    """A frame's poses in its parent, in the order of their stamps."""

    parent: str
    child: str
    static: bool
    samples: list[_Sample]


class TransformTree:
    """Interpolates as tf2 does. Unlike tf2 it recovers when time jumps, and 0 is just a time."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by child

    def add_message(self, message: Any, static: bool = False) -> None:
        """Take a `tf2_msgs/TFMessage`, of rclpy's or of rosbags'."""
        for stamped in message.transforms:
            stamp = stamped.header.stamp
            shift, turn = stamped.transform.translation, stamped.transform.rotation
            sample = _Sample(
                nanoseconds(stamp),
                (shift.x, shift.y, shift.z),
                (turn.x, turn.y, turn.z, turn.w),
            )
            self._add(stamped.header.frame_id, stamped.child_frame_id, static, sample)

    def add(self, parent: str, child: str, stamp_ns: int | None, matrix: Array) -> None:
        """Take the pose (4, 4) of `child` in `parent`. Without a stamp it is static."""
        sample = _Sample(stamp_ns or 0, tuple(matrix[:3, 3]), tuple(quaternion_of(matrix)))
        self._add(parent, child, stamp_ns is None, sample)

    def lookup(self, target: str, source: str, stamp_ns: int | None) -> Array:
        """The pose (4, 4) of `source` in `target` at a stamp, or for None by each link's newest."""
        poses = []
        for links in self._paths(target, source):
            pose = np.eye(4)
            for link in links:
                pose = _pose_at(link, stamp_ns) @ pose
            poses.append(pose)
        return np.linalg.inv(poses[0]) @ poses[1]

    def newest(self, target: str, source: str) -> int | None:
        """The latest stamp that all links between two frames have reached; None if static."""
        links = [link for path in self._paths(target, source) for link in path]
        return min((link.samples[-1].stamp_ns for link in links if not link.static), default=None)

    def rigid_root(self, frame: str) -> str:
        """The highest frame to which `frame` is fixed by static links alone."""
        for link in self._ancestry(frame):
            if not link.static:
                break
            frame = link.parent
        return frame

    def _add(self, parent: str, child: str, static: bool, sample: _Sample) -> None:
        parent, child = parent.lstrip("/"), child.lstrip("/")  # ROS 1 has a leading slash
        is_rotation = abs(math.hypot(*sample.quaternion) - 1) < 0.05
        if not (is_rotation and math.isfinite(sum(sample.translation))):
            return  # a tracker that is lost sends zeros or NaN
        link = self._links.get(child)
        if static or link is None or link.static or link.parent != parent:
            self._links[child] = _Link(parent, child, static, [sample])
            return
        # What lies well after a transform that has just come was misdated, or a bag has looped.
        samples = link.samples
        del samples[bisect_left(samples, sample.stamp_ns + _LONGEST_GAP_NS, key=_stamp) :]
        del samples[: bisect_left(samples, sample.stamp_ns - _KEPT_NS, key=_stamp)]
        place = bisect_left(samples, sample.stamp_ns, key=_stamp)
        repeats = place < len(samples) and samples[place].stamp_ns == sample.stamp_ns
        samples[place : place + repeats] = [sample]

    def _ancestry(self, frame: str) -> list[_Link]:
        """The links from a frame up to its root."""
        links: dict[str, _Link] = {}
        while frame in self._links and frame not in links:  # or two frames name each other
            links[frame] = self._links[frame]
            frame = links[frame].parent
        return list(links.values())

    def _paths(self, target: str, source: str) -> tuple[list[_Link], list[_Link]]:
        """The links from each of two frames up to the lowest frame that is above both."""
        target, source = target.lstrip("/"), source.lstrip("/")
        from_target, from_source = self._ancestry(target), self._ancestry(source)
        above_target = [target, *(link.parent for link in from_target)]
        for steps, frame in enumerate([source, *(link.parent for link in from_source)]):
            if frame in above_target:
                return from_target[: above_target.index(frame)], from_source[:steps]
        known = {name for link in self._links.values() for name in (link.parent, link.child)}
        if not known:
            raise EmagError("nothing has come on /tf or /tf_static")
        for frame in target, source:
            if frame not in known:
                raise EmagError(f"TF has no frame {frame!r}; it has {', '.join(sorted(known))}")
        raise EmagError(f"{target} and {source} are in TF trees that are not connected")


def _pose_at(link: _Link, stamp_ns: int | None) -> Array:
    samples = link.samples
    if link.static or stamp_ns is None:
        return pose_matrix(*samples[-1][1:])
    place = bisect_left(samples, stamp_ns, key=_stamp)
    if place == len(samples):
        late = (stamp_ns - samples[-1].stamp_ns) / _SECOND
        raise EmagError(f"the newest transform of {link.child} is {late:.3f} s too old")
    before, after = samples[max(place - 1, 0)], samples[place]
    if after.stamp_ns == stamp_ns:
        return pose_matrix(*after[1:])
    if place == 0 or after.stamp_ns - before.stamp_ns > _LONGEST_GAP_NS:
        early = (after.stamp_ns - stamp_ns) / _SECOND
        raise EmagError(
            f"{link.child} has no transform at that time; its next is {early:.3f} s later"
        )
    fraction = (stamp_ns - before.stamp_ns) / (after.stamp_ns - before.stamp_ns)
    translation = np.dot([1 - fraction, fraction], [before.translation, after.translation])
    return pose_matrix(translation, _slerp(before.quaternion, after.quaternion, fraction))


def _slerp(first: tuple[float, ...], second: tuple[float, ...], fraction: float) -> Array:
    """The quaternion that far along the shorter arc between two, not normalised."""
    cosine = float(np.dot(first, second))
    angle = math.acos(min(abs(cosine), 1.0))
    weights = np.array([1 - fraction, fraction])
    weights *= np.sinc(weights * angle / np.pi) * [1, math.copysign(1, cosine)]
    return weights @ [first, second]
