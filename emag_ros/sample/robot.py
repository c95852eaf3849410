"""A small robot arm, which swings from side to side over its zone."""

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.sample.geometry import Body, chain, rigid_pose
from emag_ros.sample.things import RUBBER, STEEL

_CAPS = np.array([200, 150, 70])
_PERIOD = 3.0  # seconds at full speed


def build_robot(base: Array, seconds: float) -> Body:
    """The arm on `base` (3,), after it has run for `seconds` at full speed."""
    phase = 2 * np.pi * seconds / _PERIOD
    shoulder, elbow = (0, 0, 0.08), (0, -0.07, 0.2)
    wrist = np.array([0, -0.21, 0.13 + 0.02 * np.cos(2 * phase)])
    arm = chain(np.array([(0, 0, 0.01), shoulder]), np.array([0.05, 0.038]), RUBBER)
    arm += chain(np.array([shoulder, elbow, wrist]), np.array([0.03, 0.025, 0.02]), STEEL)
    for joint, radius in (shoulder, 0.036), (elbow, 0.031), (wrist, 0.025):
        arm += chain(np.add(joint, [(-0.012, 0, 0), (0.012, 0, 0)]), np.full(2, radius), _CAPS)
    arm += chain(wrist - [(0, 0, 0.02), (0, 0, 0.08)], np.array([0.014, 0.005]), RUBBER)
    return arm.moved(rigid_pose(base, 0.6 * np.sin(phase)))
