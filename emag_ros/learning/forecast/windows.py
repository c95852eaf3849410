"""The windows on which forecasters are scored, with their truth.

A *tick* is the frame nearest each quarter second. A window is a tick with seven ticks before it
and four after it. The truth is a reference's boxes at the ticks, or else our own detector's.
"""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from emag_ros import homographies
from emag_ros.arrays import Array
from emag_ros.boxes import centres
from emag_ros.errors import EmagError
from emag_ros.forecasting.baselines import HORIZONS, STEP
from emag_ros.forecasting.features import CENTRE, PRESENT, UNSEEN_FOR, hand_boxes
from emag_ros.learning.forecast.footage import Footage
from emag_ros.learning.forecast.prepared import read_arrays

TICKS_BEFORE = 7
SCORING_HEIGHT = 256  # errors are in pixels of an image this high


@dataclass(frozen=True)
class Windows:
    """W windows. Positions are in view units, and NaN where the truth has no hand."""

    frames: Array  # (W,) indices into the footage
    ticks: Array  # (W,) frame numbers in the recording
    now: Array  # (W, 2, 2)
    later: Array  # (W, 2, F, 2), each in its own frame
    head_motion: Array  # (W, F, 3, 3) as measured, NaN where any frame's is unknown
    pixels_a_unit: Array  # (W,)

    def __getitem__(self, which: Array | slice) -> "Windows":
        return Windows(*(getattr(self, field.name)[which] for field in fields(self)))

    @property
    def anchored(self) -> Array:
        """`later`, carried back into the window's frame through the measured head motion."""
        known = np.isfinite(self.head_motion).all(axis=(2, 3), keepdims=True)
        back = homographies.inverse(np.where(known, self.head_motion, np.eye(3)))
        carried = homographies.apply(back, self.later.swapaxes(1, 2))
        return np.where(known, carried, np.nan).swapaxes(1, 2)


def read_reference(folder: Path, clip: str, *more: str) -> dict[str, Array]:
    """A clip's reference: `frame` (N,), and in source pixels `hands` (N, 2, 4), NaN when unseen."""
    path = folder / f"{clip}.npz"
    if not path.is_file():
        raise EmagError(f"{path}: there is no reference for the clip {clip}")
    reference = read_arrays(path)
    if missing := {"frame", "hands", *more} - set(reference):
        raise EmagError(f"{path}: it lacks the arrays {', '.join(sorted(missing))}")
    return reference


def seen_centres(rows: Array) -> Array:
    """(..., 2, 2): where rows have a hand that was seen, not bridged; NaN elsewhere."""
    hands = hand_boxes(rows)
    seen = (hands[..., PRESENT] > 0.999) & (hands[..., UNSEEN_FOR] < 1e-4)
    return np.where(seen[..., None], hands[..., CENTRE], np.nan)


def frames_at(footage: Footage, clip: int, ticks: Array) -> Array:
    """The footage's frame at each of a clip's frame numbers. A repeat shows the frame before."""
    own = np.flatnonzero(footage.clip_of == clip)
    frames: Array = own[np.maximum(np.searchsorted(footage.frame[own], ticks, "right") - 1, 0)]
    return frames


def find_windows(footage: Footage, reference: Path | None = None) -> Windows:
    """Every window of the footage in which the truth has a hand."""
    found = []
    for number, clip in enumerate(footage.clips):
        if reference is None:
            frames = _own_ticks(footage, number)
            ticks, truth = footage.frame[frames], seen_centres(footage.totals[frames])
        else:
            labels = read_reference(reference, clip.name)
            reached = labels["frame"] <= footage.frame[footage.clip_of == number][-1] + 3
            ticks, boxes = labels["frame"][reached], labels["hands"][reached]
            frames = frames_at(footage, number, ticks)
            truth = homographies.apply(footage.view(frames[0]).to_units, centres(boxes))
        for tick in range(TICKS_BEFORE, len(ticks) - len(HORIZONS)):
            span = frames[tick : tick + len(HORIZONS) + 1]
            if (
                ticks[tick] % clip.made_from["every"] == 0
                and footage.oldest[span[-1]] <= frames[tick - TICKS_BEFORE]
                and np.isfinite(truth[tick]).any()
            ):
                later = truth[tick + 1 : tick + len(span)].swapaxes(0, 1)
                scale = SCORING_HEIGHT * footage.size[span[0]].min() / footage.size[span[0], 1]
                head_motion = _composed(footage.homography, span)
                found.append((span[0], ticks[tick], truth[tick], later, head_motion, scale))
    if not found:
        raise EmagError("there is nothing to score: no clip has 3 s of footage with a hand in view")
    return Windows(*map(np.array, zip(*found, strict=True)))


def _own_ticks(footage: Footage, clip: int) -> Array:
    ticks = []
    for first in np.unique(footage.oldest[footage.clip_of == clip]).tolist():
        run = np.arange(first, footage.last[first] + 1)
        instants = np.arange(footage.times[first], footage.times[run[-1]] + 1e-6, STEP)
        ticks.append(np.interp(instants, footage.times[run], run).round().astype(int))
    return np.concatenate(ticks)


def _composed(steps: Array, span: Array) -> Array:
    """The homographies from the frame span[0] to each later frame of the span."""
    motion = [np.eye(3)]
    for step in steps[span[0] + 1 : span[-1] + 1]:
        motion.append(step @ motion[-1])
    return np.array([motion[frame - span[0]] for frame in span[1:]])
