"""The further inputs of a model that reads pictures, for live frames and prepared ones alike.

Such a model takes the frame nearest each lag. Its CNN's *encoding* of each new frame is its last
output, and is handed back in later calls, so that no frame goes through the CNN twice.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from emag_ros.core import homographies
from emag_ros.core.arrays import Array
from emag_ros.core.observation import Observation
from emag_ros.core.task import STEP
from emag_ros.forecasting import features
from emag_ros.forecasting.history import nearest_frames, oldest_needed
from emag_ros.forecasting.pictures import Pictures, encode_pictures


class Frames(Protocol):
    """N frames in order."""

    times: Array  # (N,)
    homography: Array  # (N, 3, 3) from the previous frame, in view units; NaN when unknown

    def pictures(self, frame: int) -> Pictures:
        """Return what a CNN is given of one frame."""


class FrameInputs(NamedTuple):
    """The further inputs for one call of the model."""

    arrays: dict[str, Array]
    keep: Callable[[Array], None]  # takes the encodings that the call gives


def reads_pictures(description: Mapping[str, Any]) -> bool:
    """Whether a forecast model needs a `FrameFeed`."""
    return bool(description.get("encoding_length"))


class FrameFeed:
    """Feeds one model from `frames`. It forgets what is older than a call's first step."""

    def __init__(self, description: Mapping[str, Any], frames: Frames) -> None:
        self._frames = frames
        self._lags = _lags_and_one_more(description)
        self._masks_unobserved = description.get("masks_unobserved", False)
        self._blank = np.zeros(description["encoding_length"], np.float32)
        self._recent: dict[float, Array] = {}  # by time

    def inputs(self, newest: Array, oldest: Array) -> FrameInputs:
        """Feed the windows that end at the frames `newest` (B,), and reach back to `oldest`.

        `picked` (B, T) indexes `encodings` followed by those of `pictures`. Neither is ever empty.
        """
        times = self._frames.times
        steps = self._pick(newest, oldest)
        wanted, picked = np.unique(steps[:, :-1], return_inverse=True)
        self._recent = {t: kept for t, kept in self._recent.items() if t >= times[wanted[0]]}
        known = [*map(self._encoding, wanted[:-1]), None]
        is_new = np.array([encoding is None for encoding in known])
        places = np.argsort(np.argsort(is_new, kind="stable")) + 1
        new = wanted[is_new]
        arrays = {
            **stacked([self._frames.pictures(frame) for frame in new]),
            "encodings": np.array([self._blank, *(e for e in known if e is not None)], np.float32),
            "picked": places[picked].reshape(len(newest), -1),
            "homographies": step_homographies(
                self._frames, steps[:, 1:], steps[:, :-1], self._masks_unobserved
            ),
        }
        return FrameInputs(
            arrays, lambda encodings: self._recent.update(zip(times[new], encodings, strict=True))
        )

    def _pick(self, newest: Array, oldest: Array) -> Array:
        times = self._frames.times
        return nearest_frames(times, times[newest, None] - self._lags, oldest, newest)

    def _encoding(self, frame: int) -> Array | None:
        return self._recent.get(self._frames.times[frame])


def stacked(frames: list[Pictures]) -> dict[str, Array]:
    """Stack some frames as a model's CNN takes them."""
    pictures, flows, boxes = map(np.array, zip(*frames, strict=True))
    return {"pictures": pictures, "flows": flows.astype(np.float32), "boxes": boxes}


def step_homographies(frames: Frames, first: Array, last: Array, masked: bool = True) -> Array:
    """Compose the homographies (..., 3, 3) between two frames, as float32.

    One that is unknown is NaN if the model masks it, and otherwise that of a still head.
    """
    between = homographies.composed(frames.homography, first, last, np.nan if masked else np.eye(3))
    if masked:
        between[first == last] = np.nan  # there is no earlier frame
    return between.astype(np.float32)


class LiveFeed:
    """The frames of one unbroken stream, as far back as a model reads, and their feed."""

    def __init__(self, description: Mapping[str, Any]) -> None:
        self._description = description
        self._reach = _lags_and_one_more(description).max()
        self.reset()

    def reset(self) -> None:
        """Forget every frame."""
        self.times, self.homography = np.empty(0), np.empty((0, 3, 3))
        self._pictures: list[Pictures] = []
        self._feed = FrameFeed(self._description, self)

    def append(self, observation: Observation, row: Array) -> FrameInputs:
        """Add the newest frame, and give the inputs of the window that ends with it."""
        pictures = Pictures.of(*encode_pictures(observation), row, observation.view.extent)
        first = oldest_needed(self.times, observation.time - self._reach)
        motion = features.ego_motion(observation)
        if len(self.times):  # the head is taken to have moved alike in frames that were dropped
            frames = (observation.time - self.times[-1]) / observation.interval
            motion = np.eye(3) + frames * (motion - np.eye(3))
        self.times = np.append(self.times[first:], observation.time)
        self.homography = np.concatenate([self.homography[first:], motion[None]])
        self._pictures = [*self._pictures[first:], pictures]
        return self._feed.inputs(np.array([len(self.times) - 1]), np.array([0]))

    def pictures(self, frame: int) -> Pictures:
        """Return what a CNN is given of one of the frames that are kept."""
        return self._pictures[frame]


def _lags_and_one_more(description: Mapping[str, Any]) -> Array:
    """The oldest step's homography starts a step before it."""
    return np.array([*description["lags"], description["lags"][-1] + STEP])
