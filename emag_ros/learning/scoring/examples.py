"""A sheet of predicted against true positions, each drawn on the frame that it was made from."""

import logging
from pathlib import Path

import cv2
import numpy as np

from emag_ros.core import homographies
from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.preparation.windows import Windows
from emag_ros.learning.scoring.outcomes import Outcomes
from emag_ros.learning.scoring.report import is_reach
from emag_ros.outputs.colours import COLOURS, WHITE
from emag_ros.outputs.drawing import Canvas
from emag_ros.recordings.reader import open_recording

_COLUMNS, _ROWS, _TILE = 4, 3, 384

_log = logging.getLogger(__name__)


def draw_examples(footage: Footage, windows: Windows, outcomes: Outcomes) -> Array:
    """Draw windows chosen at random, reaches first, with the truth in white."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(outcomes.answered.any(axis=1)))
    reaching = (is_reach(windows) & outcomes.answered)[order].any(axis=1)
    sheet = np.zeros((_ROWS * _TILE, _COLUMNS * _TILE, 3), np.uint8)
    for place, window in enumerate([*order[reaching], *order[~reaching]][: _COLUMNS * _ROWS]):
        view = footage.view(windows.frames[window])
        scale = _TILE / view.size.max()
        top, left = (_TILE * index for index in divmod(place, _COLUMNS))
        width, height = (view.size * scale).astype(int)
        tile = cv2.resize(_picture(footage, windows.frames[window]), (width, height))
        canvas = Canvas(tile)
        for side, colour in enumerate(COLOURS.values()):
            if not outcomes.answered[window, side]:
                continue
            lines = (windows.later, WHITE), (outcomes.prediction.positions, colour)
            for positions, ink in lines:
                points = np.vstack([windows.now[window, side], positions[window, side]])
                pixels = homographies.apply(view.to_pixels, points[np.isfinite(points[:, 0])])
                canvas.line(pixels * scale, ink, 2)
                for waypoint in pixels[1:]:
                    canvas.dot(waypoint * scale, ink)
        canvas.text("white: true   colour: forecast", (6, 14), WHITE)
        sheet[top : top + height, left : left + width] = tile
    return sheet


def _picture(footage: Footage, frame: int) -> Array:
    clip = footage.clips[footage.clip_of[frame]]
    try:
        with open_recording(Path(clip.source), clip.made_from["topic"]) as recording:
            return next(f.image for f in recording if f.index >= footage.frame[frame])
    except (EmagError, StopIteration) as error:  # prepared data outlives its recordings
        _log.warning("drawing %s without its picture: %s", clip.name, error)
        return np.zeros((1, 1, 3), np.uint8)
