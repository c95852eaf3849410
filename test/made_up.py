"""Prepared clips and references, written straight from the path of a left hand in view units."""

import numpy as np

from emag_ros.core import homographies
from emag_ros.core.view import View
from emag_ros.forecasting import features
from emag_ros.learning.preparation.prepared import PreparedClip

RATE, SIZE, BOX = 20, (640, 480), 0.1


def prepare_rows(root, name, path, size=SIZE, pan=0.0, bridged=False, starts=(0,), **labels):
    """`path` (N, 2) is NaN where there is no hand. The scene moves right by `pan` a second."""
    rows = np.zeros((len(path), features.ROW_LENGTH), np.float32)
    rows[:, : features.BOX_FIELDS] = 1, 0, 0, BOX, BOX, 1, 0
    rows[:, features.CENTRE], rows[:, features.UNSEEN_FOR] = path, 0.1 * bridged
    rows[np.isnan(path[:, 0])] = 0
    rows[:, features.IN_HISTORY] = 1
    frames = [
        {
            "frame": number,
            "time": number / RATE,
            "starts": number in starts,
            "size": size,
            "rows": row,
            "appearance": np.zeros((3, features.PATCH_SIDE, features.PATCH_SIDE), np.uint8),
            "homography": [[1, 0, pan / RATE], [0, 1, 0], [0, 0, 1]],
        }
        for number, row in enumerate(rows)
    ]
    labels = {"split": "val", "group": name, "activity": "unknown", **labels}
    made_from = {"mounting": "upright", "every": 1, "topic": None}
    clip = PreparedClip(name, **labels, source="", made_from=made_from, frames=len(path))
    clip.save(root)
    clip.add_part(root, 0, frames, [])


def write_reference(folder, name, left, right=np.nan):
    """The hands' true paths, at every keyframe."""
    keyframes = np.arange(0, len(left), RATE // 4)
    centres = np.stack(np.broadcast_arrays(left, right), 1)[keyframes, :, None]
    corners = homographies.apply(View(*SIZE).to_pixels, centres + np.array([[-BOX], [BOX]]) / 2)
    hands = corners.reshape(-1, 2, 4)
    scores = np.tile(np.isfinite(hands[..., 0]), 2).astype(float)
    np.savez(folder / f"{name}.npz", frame=keyframes, hands=hands, scores=scores)
