"""An articulated hand and its forearm.

The hand's frame starts in the middle of the hand: y runs along the fingers and z out of its back.
Measures are a right hand's, in metres; a left hand is its mirror image.
"""

from dataclasses import dataclass

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.sample.geometry import Body, chain, transform

WRIST = np.array([0.0, -0.072, -0.002])
# Index to little finger: the knuckle's x and y, length, radius, and splay in radians.
FINGERS = (
    (-0.028, 0.012, 0.084, 0.0098, -0.17),
    (-0.008, 0.016, 0.092, 0.0100, -0.02),
    (0.011, 0.012, 0.086, 0.0094, 0.13),
    (0.028, 0.002, 0.068, 0.0085, 0.36),
)
PHALANX_FRACTIONS = np.array([0.46, 0.31, 0.23])
OPEN_BENDS, CLOSED_BENDS = np.array([0.0, 0.12, 0.08]), np.array([0.62, 1.05, 0.65])  # radians
THUMB_BASE = [(-0.014, -0.056, -0.005)]
OPEN_THUMB = np.array(
    [*THUMB_BASE, (-0.047, -0.030, -0.012), (-0.067, -0.005, -0.017), (-0.082, 0.015, -0.018)]
)
CLOSED_THUMB = np.array(
    [*THUMB_BASE, (-0.043, -0.031, -0.018), (-0.053, -0.005, -0.032), (-0.046, 0.017, -0.042)]
)
THUMB_RADII = np.array([0.019, 0.0145, 0.0112, 0.0092])
SKIN_TONES = np.array([(190, 208, 246), (140, 172, 228), (92, 128, 186), (44, 60, 94)])  # BGR
GLOVES = np.array([(215, 150, 70), (232, 232, 228), (52, 48, 46), (70, 205, 235)])


@dataclass(frozen=True)
class Outfit:
    """BGR colours of what the camera sees of the wearer."""

    skin: Array
    glove: Array | None = None
    sleeve: Array | None = None
    cuff_distance: float = 0.11  # metres from the wrist

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Outfit":
        tone = rng.uniform(0, len(SKIN_TONES) - 1)
        skin = np.array([np.interp(tone, range(len(SKIN_TONES)), c) for c in SKIN_TONES.T])
        return cls(
            skin=skin * rng.uniform(0.96, 1.04, 3),
            glove=rng.choice(GLOVES) if rng.random() < 0.18 else None,
            sleeve=rng.uniform(20, 150) + rng.uniform(0, 90, 3) if rng.random() < 0.5 else None,
            cuff_distance=rng.uniform(0.04, 0.16),
        )


def build_hand(side: int, curls: Array, outfit: Outfit) -> Body:
    """A left (side -1) or right (+1) hand. `curls` is (5,), thumb first: 0 open, 1 grasping."""
    colour = outfit.skin if outfit.glove is None else outfit.glove
    thumb = OPEN_THUMB + curls[0] * (CLOSED_THUMB - OPEN_THUMB)
    hand = chain(thumb, THUMB_RADII, colour)
    web = np.array([thumb[1], (-0.024, -0.006, -0.003)])
    hand += chain(web, np.array([0.013, 0.012]), colour)
    for (x, y, length, radius, splay), curl in zip(FINGERS, curls[1:], strict=True):
        bends = np.cumsum(OPEN_BENDS + curl * (CLOSED_BENDS - OPEN_BENDS))
        heading = splay * (1 - 0.7 * curl)
        directions = np.stack(
            [np.sin(heading) * np.cos(bends), np.cos(heading) * np.cos(bends), -np.sin(bends)], 1
        )
        knuckle = np.array([x, y, 0.0])
        joints = knuckle + np.cumsum(directions * length * PHALANX_FRACTIONS[:, None], axis=0)
        radii = np.array([0.018, *(radius * np.array([1.22, 1.0, 0.88, 0.76]))])
        flush = np.array([(1, 1, 1), (0.97, 0.97, 1), (0.94, 0.94, 1), (0.93, 0.92, 1.01)])
        carpal = WRIST + np.array([0.42 * x, 0.006, 0])
        hand += chain(np.vstack([carpal, knuckle, joints]), radii, colour * flush)
    return hand.moved(np.diag([side, 1, 1, 1]))


def build_forearm(hand_pose: Array, elbow: Array, outfit: Outfit) -> Body:
    """The arm from a hand's wrist to `elbow`, in the bench frame."""
    wrist = transform(hand_pose, WRIST - (0, 0, 0.005))
    length = float(np.linalg.norm(elbow - wrist))

    def section(start: float, stop: float, padding: float, colour: Array) -> Body:
        distances = np.array([start, stop])
        radii = np.interp(distances, [0, 0.3], [0.023, 0.042]) + padding
        return chain(wrist + np.outer(distances / length, elbow - wrist), radii, colour)

    if outfit.sleeve is None:
        return section(0, length, 0, outfit.skin)
    sleeve = section(outfit.cuff_distance + 0.02, length, 0.008, outfit.sleeve)
    return section(0, outfit.cuff_distance, 0, outfit.skin) + sleeve
