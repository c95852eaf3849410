"""The head's pose from printed tags, carried between sightings until it is too poor to use."""

import logging
from collections import Counter
from dataclasses import replace

import numpy as np

from emag_ros.core.camera import Camera
from emag_ros.core.observation import Observation
from emag_ros.core.pose import HeadPose
from emag_ros.core.view import MOUNTINGS
from emag_ros.spatial.odometry import Odometry, deviation_ahead
from emag_ros.spatial.pose import PoseUnknown
from emag_ros.spatial.tag_fit import TagsInView
from emag_ros.spatial.tags import TagMap

POOREST = 0.1  # metres of RMS error, at a point half a metre ahead

# What no number of sightings averages out: the print, the lens, and the tie to the robot.
_SYSTEMATIC = np.diag(np.repeat([0.003, 0.004], 3) ** 2)
_MOST_CREDIT = 10  # sightings for or against a tag that are remembered
_PASSED_OVER_FOR = 1.0  # seconds; finding a wrong tag again on each frame would be slow
_ADVICE = "check each size, xyz and rpy, that the sheet was printed at 100%, and the calibration"

_log = logging.getLogger(__name__)


class TagPose:
    """The `PoseSource` that reads the tags of each observation."""

    def __init__(self, tag_map: TagMap) -> None:
        self._map = tag_map
        self._odometry = Odometry(tag_map.bench)
        # A tag gains when it agrees with others, and loses when it doesn't. This outlasts `reset`.
        self._credit: Counter[int] = Counter()
        self._reported: set[int] = set()
        self.reset()

    def reset(self) -> None:
        """Forget the pose."""
        self._passed_over: dict[int, float] = {}  # until when
        self._odometry.start_from(None)
        self._cause = self._none_in_view()

    def update(self, observation: Observation, camera: Camera) -> HeadPose:
        """The pose at this frame. Raises `PoseUnknown`."""
        if MOUNTINGS[observation.view.mounting][0]:
            raise PoseUnknown("no pose: tags can't be read in a mirrored image; turn mirroring off")
        now = observation.time
        sightings = [
            seen
            for seen in observation.tags or ()
            if seen.id in self._map.tags and self._passed_over.get(seen.id, now) <= now
        ]
        self._odometry.advance(observation, camera)
        if sightings:
            self._correct(TagsInView(sightings, self._map, camera), now)
        elif observation.tags is not None:
            self._cause = self._none_in_view()
        pose = self._odometry.pose
        if pose is None or not deviation_ahead(pose) <= POOREST:
            self._odometry.start_from(None)
            raise PoseUnknown(f"no pose: {self._cause}")
        return replace(pose, covariance=pose.covariance + _SYSTEMATIC)

    def _correct(self, in_view: TagsInView, now: float) -> None:
        ids, carried = [tag.id for tag in in_view.tags], self._odometry.pose
        if not ids:
            return
        # Alone, any tag fits its own corners. So one that has disagreed with others gives no
        # pose, and only one that has agreed with others may overrule the carried pose.
        credit = self._credit[ids[0]] if len(ids) == 1 else 1
        fit = in_view.fit_near(carried) if carried and credit >= 0 else None
        if fit is None and credit >= (1 if carried else 0):
            fit = in_view.fit_majority()
        if len(ids) > 1:
            self._judge(ids, fit.chosen if fit else [], now)
        if fit is None:
            names = ", ".join(str(i) for i in sorted({*ids, *(-self._credit)}))
            self._cause = f"what is seen of tags {names} disagrees with the tags file: {_ADVICE}"
            return
        self._cause = "the tags in view are too few or too small to settle it"
        pose = HeadPose(fit.matrix, fit.covariance, "tags")
        if deviation_ahead(pose) <= POOREST:
            self._odometry.start_from(pose)

    def _judge(self, ids: list[int], agreeing: list[int], now: float) -> None:
        for index, identity in enumerate(ids):
            credit = self._credit[identity] + (1 if index in agreeing else -1)
            self._credit[identity] = min(max(credit, -_MOST_CREDIT), _MOST_CREDIT)
            if agreeing and credit <= -_MOST_CREDIT:
                self._passed_over[identity] = now + _PASSED_OVER_FOR
                if identity not in self._reported:
                    _log.warning("tag %d disagrees with the others: %s", identity, _ADVICE)
                self._reported.add(identity)

    def _none_in_view(self) -> str:
        return f"none of the tags file's tags ({self._map.dictionary}) is in view"
