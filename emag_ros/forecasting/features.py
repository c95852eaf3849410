"""An Observation as one row of numbers, in view units. Each frame is encoded once.

A row is a *state*, which is interpolated between frames, and then *motions*: x, y velocities,
which are summed between frames. Prepared data holds these rows and model files read them, so a
change of layout is a new format version of both.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeVar

import cv2
import numpy as np

from emag_ros.core import homographies
from emag_ros.core.arrays import Array, median
from emag_ros.core.observation import Observation
from emag_ros.core.view import View

Rows = TypeVar("Rows", bound=Any)  # arrays, or in training tensors

# The state. Four boxes (left, right, two objects) of BOX_FIELDS each, all zero when absent.
PRESENT, CENTRE, SIZE, SCORE, UNSEEN_FOR, BOX_FIELDS = 0, slice(1, 3), slice(3, 5), 5, 6, 7
BOXES = slice(0, 4 * BOX_FIELDS)
EGO_KNOWN = BOXES.stop
IN_HISTORY = EGO_KNOWN + 1  # 1 in a row; 0 for an instant before the history began
STATE = slice(0, IN_HISTORY + 1)

# The motions. A hand has its own, that of the background behind it, and a 3 x 3 grid over its box.
OWN, BACKGROUND, HAND_GRID, HAND_MOTIONS = 0, 1, slice(2, 11), 11
HAND_FLOW = slice(STATE.stop, STATE.stop + 2 * HAND_MOTIONS * 2)
EGO = slice(HAND_FLOW.stop, HAND_FLOW.stop + 4 * 2)  # of homographies.CORNERS
SCENE_SIDE = 4  # a grid over the view, of the flow that the homography doesn't explain
SCENE_FLOW = slice(EGO.stop, EGO.stop + SCENE_SIDE**2 * 2)
MOTIONS = slice(STATE.stop, SCENE_FLOW.stop)
ROW_LENGTH = MOTIONS.stop

PATCH_SIDE = 8  # appearance: grey patches round the left hand and the right, and of the whole view
NO_APPEARANCE = np.zeros((3, PATCH_SIDE, PATCH_SIDE), np.uint8)
_PATCH_BOXES = 2.5  # a hand's patch is this many boxes wide, to show what it reaches for
_SAMPLES_A_CELL = 4

_SCENE_CELLS = (np.mgrid[:SCENE_SIDE, :SCENE_SIDE][::-1].reshape(2, -1).T + 0.5) / SCENE_SIDE - 0.5


def hand_boxes(rows: Rows) -> Rows:
    """Pick the two hands' fields (..., 2, BOX_FIELDS) out of rows (..., ROW_LENGTH)."""
    return rows[..., BOXES].reshape(*rows.shape[:-1], 4, BOX_FIELDS)[..., :2, :]


def is_seen(hands: Rows) -> Rows:
    """Tell from hands' fields (..., BOX_FIELDS) which were detected, and not merely bridged."""
    return (hands[..., PRESENT] > 0.999) & (hands[..., UNSEEN_FOR] < 1e-4)


def encode(observation: Observation) -> Array:
    """The row (ROW_LENGTH,) float32."""
    view = observation.view
    row = np.zeros(ROW_LENGTH, np.float32)
    boxes = row[BOXES].reshape(4, BOX_FIELDS)
    for fields, hand in zip(boxes, observation.hands, strict=False):
        if hand:
            fields[:] = 1, *_in_units(hand.box, view), hand.score, hand.unseen_for
    for fields, held in zip(boxes[2:], observation.objects, strict=False):
        fields[:] = 1, *_in_units(held.box, view), held.score, 0
    row[IN_HISTORY] = 1
    if observation.flow is not None:
        _encode_motions(observation, observation.flow, row)
    return row


def encode_appearance(observation: Observation, row: Array) -> Array:
    """The patches (3, PATCH_SIDE, PATCH_SIDE) uint8 that go with the observation's row."""
    view, grey = observation.view, cv2.cvtColor(observation.thumbnail, cv2.COLOR_BGR2GRAY)
    appearance = NO_APPEARANCE.copy()
    for patch, fields in zip(appearance, hand_boxes(row).tolist(), strict=False):
        if fields[PRESENT]:
            side = _PATCH_BOXES * sum(fields[SIZE]) / 2
            patch[:] = _pooled(_sample(grey, view, fields[CENTRE], (side, side), PATCH_SIDE))
    appearance[2] = _pooled(_sample(grey, view, (0, 0), view.extent.tolist(), PATCH_SIDE))
    return appearance


def ego_motion(observation: Observation) -> Array:
    """The observation's homography, in view units. NaN when it is unknown."""
    if observation.homography is None:
        return np.full((3, 3), np.nan)
    view = observation.view
    return homographies.in_coordinates(observation.homography, view.to_units, view.to_pixels)


def _encode_motions(observation: Observation, flow: Array, row: Array) -> None:
    view, hands = observation.view, hand_boxes(row)
    to_units = view.to_units[:2, :2].T
    hand_flow = row[HAND_FLOW].reshape(2, HAND_MOTIONS, 2)
    for motions, hand in zip(hand_flow, hands.tolist(), strict=True):
        if hand[PRESENT]:
            samples = _sample(flow, view, hand[CENTRE], hand[SIZE], 3)
            # A box's rim is mostly background, and a median passes over the rest of it.
            motions[OWN] = median(samples[2:-2, 2:-2].reshape(-1, 2)) @ to_units
            motions[HAND_GRID] = _pooled(samples).reshape(-1, 2) @ to_units

    if observation.homography is not None:
        homography = ego_motion(observation)
        points = np.concatenate(
            [homographies.CORNERS, hands[:, CENTRE], _SCENE_CELLS * view.extent]
        )
        background = (homographies.apply(homography, points) - points) / observation.interval
        scene = _pooled(_sample(flow, view, (0, 0), view.extent.tolist(), SCENE_SIDE))
        row[EGO_KNOWN] = 1
        row[EGO] = background[:4].ravel()
        hand_flow[:, BACKGROUND] = background[4:6] * hands[:, PRESENT, None]
        row[SCENE_FLOW] = (scene.reshape(-1, 2) @ to_units - background[6:]).ravel()


def _in_units(box: Array, view: View) -> list[float]:
    """Convert a box in source pixels to its centre and size in view units."""
    corners = box.reshape(2, 2) @ view.to_units[:2, :2].T + view.to_units[:2, 2]
    (x1, y1), (x2, y2) = corners.tolist()
    return [(x1 + x2) / 2, (y1 + y2) / 2, abs(x2 - x1), abs(y2 - y1)]


def _sample(
    grid: Array, view: View, centre: Sequence[float], size: Sequence[float], cells: int
) -> Array:
    """An upright square of samples over a box in view units, from a grid that covers the source."""
    side = cells * _SAMPLES_A_CELL
    (x, y), step_x, step_y = centre, size[0] / side, size[1] / side
    reach = (side - 1) / 2
    to_box = np.array([[step_x, 0, x - reach * step_x], [0, step_y, y - reach * step_y], [0, 0, 1]])
    return cv2.warpAffine(
        grid,
        _to_grid(view, *grid.shape[:2]) @ to_box,
        (side, side),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


@lru_cache(maxsize=16)
def _to_grid(view: View, rows: int, columns: int) -> Array:
    """The (2, 3) map from view units to a grid's indices."""
    scale = np.array([[columns / view.width, 0, -0.5], [0, rows / view.height, -0.5]])
    return scale @ view.to_pixels


def _pooled(samples: Array) -> Array:
    cells = len(samples) // _SAMPLES_A_CELL
    return cv2.resize(samples, (cells, cells), interpolation=cv2.INTER_AREA)
