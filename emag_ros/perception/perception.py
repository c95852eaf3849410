"""Turns a stream of frames into Observations."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.clock import Clock, Step
from emag_ros.core.errors import EmagError
from emag_ros.core.limits import check_size
from emag_ros.core.models import OnnxModel
from emag_ros.core.observation import Detection, Observation, ObservedHand
from emag_ros.core.view import View, view_of
from emag_ros.perception.detections import Detections
from emag_ros.perception.detector import Detector
from emag_ros.perception.ego_motion import estimate_homography
from emag_ros.perception.flow import DenseFlow, mean_flow
from emag_ros.perception.health import FreezeWatch, StereoCheck, is_blind
from emag_ros.perception.scaling import resize, working_size
from emag_ros.perception.shipped import detector_path
from emag_ros.perception.tracker import BRIDGE_SECONDS, HandTracker

# Flow, and all that a forecaster sees, have this size whatever the detector's.
_PICTURE_AREA, _PICTURE_MULTIPLE = 256 * 256, 32

# A repeat survives video compression as a change far smaller than the frames before it had.
_REPEAT_FRACTION_OF_CHANGE = 0.25
_LARGEST_REPEAT_CHANGE = 1.0  # mean grey levels

_NOTHING = Detections((), ())


@dataclass(frozen=True)
class DetectedFrame:
    """What one frame shows without its past. Boxes are normalised to the source image."""

    view: View
    picture: Array
    thumbnail: Array
    grey: Array  # the thumbnail
    blind: bool
    found: Detections
    flow: Array | None = None  # from the last frame that was no repeat, if a helper measured it


class Perception:
    """Runs the detector, the hand tracker, optical flow and ego-motion on each frame."""

    def __init__(
        self,
        detector_model: str | Path | None = None,
        device: str = "auto",
        mounting: str = "upright",
        bridge_seconds: float = BRIDGE_SECONDS,
    ) -> None:
        self.detector_path = detector_path(detector_model, device)
        self.detector = Detector(OnnxModel(self.detector_path, "detector", device))
        self.tracker = HandTracker(self.detector.hand_threshold, bridge_seconds)
        self.mounting = mounting
        self._clock = Clock()
        self._flow = DenseFlow()
        self._freeze, self._stereo = FreezeWatch(), StereoCheck()
        self._previous: tuple[DetectedFrame, Observation] | None = None  # repeats aside
        self._previous_change = 0.0
        self.detect(np.zeros((480, 640, 3), np.uint8))  # a device's first run is slow

    def reset(self) -> None:
        """Forget the past."""
        self._clock.reset()
        self._freeze.reset()

    def update(
        self, image: Array, stamp: float, helper: Executor | None = None
    ) -> Observation | None:
        """Observe a BGR frame. None when it is skipped: its stamp is repeated or out of order.

        A `helper` thread measures the flow while the detector runs, with the same result.
        """
        frame, small = self._shrink(image)
        flow = None
        if helper and self._previous and self._previous[0].view == frame.view:
            flow = helper.submit(self._flow.arrivals, self._previous[0].grey, frame.grey)
        found = self.detector.detect(small, frame.view)
        return self.observe(
            replace(frame, found=found, flow=flow.result() if flow else None), stamp
        )

    def detect(self, image: Array, found: Detections | None = None) -> DetectedFrame:
        """The first half of `update`. It keeps no state, so threads may run it ahead.

        `found` stands in for the detector, with boxes normalised to the source image.
        """
        frame, small = self._shrink(image)
        return replace(frame, found=found or self.detector.detect(small, frame.view))

    def _shrink(self, image: Array) -> tuple[DetectedFrame, Array]:
        """The frame with nothing found in it yet, and the picture that the detector wants."""
        _check_image(image)
        view = view_of(image.shape[1], image.shape[0], self.mounting)
        small = self.detector.shrink(image)
        size = working_size(view.width, view.height, _PICTURE_AREA, _PICTURE_MULTIPLE)
        picture = small if small.shape[1::-1] == size else resize(image, size)
        thumbnail = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        grey = cv2.cvtColor(thumbnail, cv2.COLOR_BGR2GRAY)
        return DetectedFrame(view, picture, thumbnail, grey, is_blind(grey), _NOTHING), small

    def observe(self, detected: DetectedFrame, stamp: float) -> Observation | None:
        """The second half of `update`, which takes the frames in order."""
        if not detected.blind:
            self._stereo.check(detected.grey, detected.view)
        step = self._clock.update(stamp)
        if step is Step.SKIP:
            return None
        frozen = self._freeze.update(detected.picture, self._clock.now)
        return replace(self._observe(detected, step), frozen=frozen, blind=detected.blind)

    def _observe(self, detected: DetectedFrame, step: Step) -> Observation:
        if (
            step is Step.RESTART
            or self._previous is None
            or self._previous[0].view != detected.view
        ):
            self.tracker.reset()
            self._previous_change = 0.0
            observation = self._describe(detected, interval=0.0)
        else:
            before, last = self._previous
            interval = self._clock.now - last.time
            if self._is_repeat(before.grey, detected.grey):
                return replace(
                    last,
                    time=self._clock.now,
                    interval=interval,
                    homography=None if last.homography is None else np.eye(3),
                    flow=None,
                    repeated=True,
                )
            observation = self._describe(detected, interval, before.grey)
        self._previous = detected, observation
        return observation

    def _is_repeat(self, previous: Array, current: Array) -> bool:
        """Tell a repeated picture, but never two running: a still scene must be measured too."""
        change = cv2.norm(previous, current, cv2.NORM_L1) / current.size
        limit = min(_REPEAT_FRACTION_OF_CHANGE * self._previous_change, _LARGEST_REPEAT_CHANGE)
        self._previous_change = 0.0 if change < limit else change
        return change < limit

    def _describe(
        self, detected: DetectedFrame, interval: float, before: Array | None = None
    ) -> Observation:
        now, size, grid = self._clock.now, detected.view.size, detected.grey.shape[::-1]
        to_pixels = np.concatenate([size, size])
        homography = velocities = None
        if before is None:
            tracks = self.tracker.update(detected.found.hands, now)
        else:
            if (flow := detected.flow) is None:
                flow = self._flow.arrivals(before, detected.grey)
            tracks = self.tracker.update(detected.found.hands, now, lambda box: _carried(box, flow))
            boxes = [track.box for track in tracks if track]
            homography = estimate_homography(before, detected.grey, flow, boxes)
            if homography is not None:
                scale = np.append(size, 1)  # from normalised coordinates to pixels
                homography = homography * scale[:, None] / scale
            velocities = cv2.transform(flow, np.diag(size / grid / interval))

        left, right = (
            ObservedHand(track.box * to_pixels, track.score, now - track.last_seen)
            if track
            else None
            for track in tracks
        )
        return Observation(
            time=now,
            interval=interval,
            view=detected.view,
            hands=(left, right),
            objects=tuple(Detection(o.box * to_pixels, o.score) for o in detected.found.objects),
            homography=homography,
            flow=velocities,
            thumbnail=detected.thumbnail,
            picture=detected.picture,
        )


def _carried(box: Array, flow: Array) -> Array:
    """A box of the previous frame, moved with the picture under it."""
    across, down = mean_flow(flow, box)
    carried: Array = box + (across / flow.shape[1], down / flow.shape[0]) * 2
    return carried


def _check_image(image: Array) -> None:
    if not isinstance(image, np.ndarray):
        raise EmagError(f"the image is a {type(image).__name__}: it must be a NumPy array")
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
        raise EmagError(
            f"the image is {image.dtype} of shape {image.shape}: "
            "it must be uint8 BGR of shape (height, width, 3)"
        )
    check_size(image.shape[1], image.shape[0])
