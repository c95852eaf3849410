"""The windows on which forecasters are scored, with their truth.

A *keyframe* is the frame nearest each quarter second. A window is a keyframe with seven before it
and four after it; or, in a published data set, one of its samples. The truth is a reference's boxes
at the keyframes, or else our own detector's.
"""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from emag_ros.core import homographies
from emag_ros.core.arrays import Array
from emag_ros.core.boxes import centres
from emag_ros.core.errors import EmagError
from emag_ros.core.task import HORIZONS, PAPER_LAGS, STEP
from emag_ros.forecasting.features import CENTRE, hand_boxes, is_seen
from emag_ros.forecasting.history import nearest_frames
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.preparation.prepared import read_arrays

KEYFRAMES_BEFORE = len(PAPER_LAGS) - 1
SCORING_HEIGHT = 256  # errors are in pixels of an image this high


@dataclass(frozen=True)
class Windows:
    """W windows. Positions are in view units, and NaN where the truth has no hand."""

    frames: Array  # (W,) indices into the footage
    keyframes: Array  # (W,) frame numbers in the recording
    now: Array  # (W, 2, 2)
    later: Array  # (W, 2, F, 2), each in its own frame
    head_motion: Array  # (W, F, 3, 3) as measured, NaN where any frame's is unknown
    pixels_a_unit: Array  # (W,)

    def __getitem__(self, which: Array | slice) -> "Windows":
        return Windows(*(getattr(self, field.name)[which] for field in fields(self)))

    @property
    def anchored(self) -> Array:
        """The positions `later`, carried back into the window's frame by the head's motion."""
        known = np.isfinite(self.head_motion).all(axis=(2, 3), keepdims=True)
        back = homographies.inverse(np.where(known, self.head_motion, np.eye(3)))
        carried = homographies.apply(back, self.later.swapaxes(1, 2))
        return np.where(known, carried, np.nan).swapaxes(1, 2)


def read_reference(folder: Path, clip: str, *more: str) -> dict[str, Array]:
    """Read a clip's `frame` (N,) and `hands` (N, 2, 4), in source pixels and NaN when unseen."""
    path = folder / f"{clip}.npz"
    if not path.is_file():
        raise EmagError(f"{path}: there is no reference for the clip {clip}")
    reference = read_arrays(path)
    if missing := {"frame", "hands", *more} - set(reference):
        raise EmagError(f"{path}: it lacks the arrays {', '.join(sorted(missing))}")
    return reference


def seen_centres(rows: Array) -> Array:
    """Return the centres (..., 2, 2) of hands that were detected, not bridged, and else NaN."""
    hands = hand_boxes(rows)
    return np.where(is_seen(hands)[..., None], hands[..., CENTRE], np.nan)


def frames_at(footage: Footage, clip: int, keyframes: Array) -> Array:
    """Find the footage's frames at a clip's frame numbers. A repeat shows the frame before."""
    own = footage.frames_of(clip)
    frames: Array = own[np.maximum(np.searchsorted(footage.frame[own], keyframes, "right") - 1, 0)]
    return frames


def find_windows(footage: Footage, reference: Path | None = None, unseen: bool = False) -> Windows:
    """Find every window in which the truth has a hand now, or with `unseen`, now or later."""
    found = [_spans(footage, clip, reference) for clip in range(len(footage.clips))]
    frames, keyframes, truth = map(np.concatenate, zip(*found, strict=True))
    wanted = np.isfinite(truth if unseen else truth[:, :1]).any(axis=(1, 2, 3))
    if not wanted.any():
        raise EmagError("there is nothing to score: no clip has 3 s of footage with a hand in view")
    frames, keyframes, truth = frames[wanted], keyframes[wanted], truth[wanted]
    size = footage.size[frames[:, 0]]
    return Windows(
        frames[:, 0],
        keyframes,
        truth[:, 0],
        truth[:, 1:].swapaxes(1, 2),
        homographies.composed(footage.homography, frames[:, :1], frames[:, 1:]),
        SCORING_HEIGHT * size.min(axis=1) / size[:, 1],
    )


def window_ends(footage: Footage, clip: int) -> Array:
    """Find a clip's frames at its samples, or where it has none, at its keyframes."""
    if footage.clips[clip].samples is not None:
        return _sample_spans(footage, clip)[:, 0]
    keyframes = []
    for first in np.unique(footage.oldest[footage.frames_of(clip)]).tolist():
        run = np.arange(first, footage.last[first] + 1)
        instants = np.arange(footage.times[first], footage.times[run[-1]] + 1e-6, STEP)
        keyframes.append(np.interp(instants, footage.times[run], run).round().astype(int))
    return np.concatenate(keyframes)


def _spans(footage: Footage, number: int, reference: Path | None) -> tuple[Array, Array, Array]:
    """Find a clip's windows: frames (W, 1 + F), keyframes (W,) and truth (W, 1 + F, 2, 2)."""
    clip = footage.clips[number]
    if reference is not None:
        labels = read_reference(reference, clip.name)
        own = footage.frames_of(number)
        reached = labels["frame"] <= footage.frame[own[-1]] + 3
        keyframes, boxes = labels["frame"][reached], labels["hands"][reached]
        frames = frames_at(footage, number, keyframes)
        truth = homographies.apply(footage.view(own[0]).to_units, centres(boxes))
    elif clip.samples is None:
        frames = window_ends(footage, number)
        keyframes, truth = footage.frame[frames], seen_centres(footage.totals[frames])
    else:
        spans = _sample_spans(footage, number)
        return spans, footage.frame[spans[:, 0]], seen_centres(footage.totals[spans])
    now = np.arange(KEYFRAMES_BEFORE, len(keyframes) - len(HORIZONS))
    unbroken = footage.oldest[frames[now + len(HORIZONS)]] <= frames[now - KEYFRAMES_BEFORE]
    now = now[unbroken & (keyframes[now] % clip.made_from["every"] == 0)]
    spans = now[:, None] + np.arange(1 + len(HORIZONS))
    return frames[spans], keyframes[now], truth[spans]


def _sample_spans(footage: Footage, clip: int) -> Array:
    """Find the frames now and later (W, 1 + F) of the samples whose whole future was recorded."""
    own = footage.frames_of(clip)
    instants = np.array(footage.clips[clip].samples)[:, None] + (0, *HORIZONS)
    bounds = np.array([0]), np.array([len(own) - 1])
    spans = own[nearest_frames(footage.stamp[own], instants, *bounds)]
    on_time = (np.abs(footage.stamp[spans] - instants) < STEP / 2).all(axis=1)
    return spans[on_time & (footage.oldest[spans[:, -1]] <= spans[:, 0])]
