"""The same scene in a mirror, where the left hand is the right."""

import numpy as np

from emag_ros.forecasting import features

_FLIP = np.array([-1, 1])


def _row_mirror() -> tuple[list[int], list[float]]:
    order, signs = np.arange(features.ROW_LENGTH), np.ones(features.ROW_LENGTH)
    boxes = order[features.BOXES].reshape(4, features.BOX_FIELDS)
    boxes[:2] = boxes[1::-1].copy()
    signs[features.BOXES].reshape(4, -1)[:, features.CENTRE] = _FLIP
    signs[features.MOTIONS].reshape(-1, 2)[:] = _FLIP

    hands = order[features.HAND_FLOW].reshape(2, features.HAND_MOTIONS, 2)
    hands[:] = hands[::-1].copy()
    grids = [hand[features.HAND_GRID].reshape(3, 3, 2) for hand in hands]
    grids.append(order[features.EGO].reshape(2, 2, 2))
    grids.append(order[features.SCENE_FLOW].reshape(features.SCENE_SIDE, features.SCENE_SIDE, 2))
    for grid in grids:
        grid[:] = grid[:, ::-1].copy()
    return order.tolist(), signs.tolist()


ROW_ORDER, ROW_SIGNS = _row_mirror()  # a mirrored row is row[ROW_ORDER] * ROW_SIGNS
PATCH_ORDER = [1, 0, 2]  # and each patch is flipped
CORNER_ORDER = [1, 0, 3, 2]  # and each x is negated
