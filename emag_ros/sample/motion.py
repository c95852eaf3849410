"""How hands and head move. Any moment is computed directly, without replaying the past."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.sample.geometry import rigid_pose

PALM_THICKNESS = 0.012  # metres from the middle of the hand to what it holds
# A cycle's phases: reach, close, lift, turn, put down, let go, withdraw, pause.
PHASE_FRACTIONS = np.array([1.0, 0.35, 0.9, 0.7, 1.0, 0.3, 0.8, 0.45])
PHASE_ARCS = np.array([0.05, 0, 0.02, 0, 0.03, 0, 0.04, 0])  # metres of rise at mid-phase
HOLDING_PHASES = range(2, 5)


def minimum_jerk(progress: float) -> float:
    return progress**3 * (10 - 15 * progress + 6 * progress**2)


@dataclass(frozen=True)
class HandState:
    pose: Array  # (4, 4) hand frame to bench frame
    curl: float  # 0 open, 1 grasping
    held: int | None  # which of this hand's things it carries
    grip_poses: list[Array]  # for each thing, the pose of a hand that grips it


class HandMotion(Protocol):
    """Anything that says what a hand is doing at t seconds."""

    def state(self, t: float) -> HandState: ...


class HandTrajectory:
    """A hand that picks up each of its two things in turn, looks at it and puts it down.

    A posture is x, y, z (metres), yaw, pitch, roll (radians) and curl, as for a right hand.
    """

    def __init__(
        self, rng: np.random.Generator, side: int, grip_radii: list[float], spread: float
    ) -> None:
        self._side, self._grip_radii, self._spread = side, grip_radii, spread
        self._seed = int(rng.integers(2**32))
        self._period = rng.uniform(4.2, 6.5)  # seconds
        self._start = rng.uniform(2, 4)  # cycles

    def state(self, t: float) -> HandState:
        whole, fraction = divmod(t / self._period + self._start, 1)
        cycle = int(whole)
        rng = self._rng(0, cycle)
        fractions = PHASE_FRACTIONS * rng.uniform(0.7, 1.4, len(PHASE_FRACTIONS))
        bounds = np.cumsum([0, *fractions]) / fractions.sum()
        phase = min(int(np.searchsorted(bounds, fraction, side="right")), len(fractions)) - 1
        blend = minimum_jerk((fraction - bounds[phase]) / (bounds[phase + 1] - bounds[phase]))

        source, target = self._placed(cycle - 2), self._placed(cycle)
        lifted = self._posture(rng, (0.08, -0.04, 0.11, 0.1, 0, 0.1, 1),
                               (0.15, 0.06, 0.17, 0.7, 0.4, 0.9, 1))  # fmt: skip
        turned = lifted + rng.uniform(-1, 1, 7) * (0.015, 0.02, 0.02, 0.2, 0.15, 0.5, 0)
        turned[5] += 0.6
        opened = np.array([0, 0, 0.012, 0, 0.1, 0, -0.95])
        postures = [self._resting(cycle), source + opened, source, lifted, turned, target]
        postures += [target + opened, *[self._resting(cycle + 1)] * 2]
        posture = postures[phase] + blend * (postures[phase + 1] - postures[phase])
        posture[2] += PHASE_ARCS[phase] * 4 * blend * (1 - blend)

        holding = phase in HOLDING_PHASES
        moving = posture if holding else source if phase < HOLDING_PHASES.start else target
        grips = [self._pose(moving), self._pose(self._placed(cycle - 1))]
        held = cycle % 2 if holding else None
        return HandState(self._pose(posture), posture[6], held, grips[::-1] if cycle % 2 else grips)

    def _placed(self, cycle: int) -> Array:
        """The posture in which a cycle puts its thing down. Each thing keeps to its own patch."""
        z = 2 * self._grip_radii[cycle % 2] + PALM_THICKNESS
        low, high = [((0.11, 0.11), (0.22, 0.17)), ((0.18, -0.03), (0.25, 0.02))][cycle % 2]
        return self._posture(
            self._rng(1, cycle), (*low, z, -0.2, 0, 0, 1), (*high, z, 0.4, 0, 0, 1)
        )

    def _resting(self, cycle: int) -> Array:
        low, high = (0.09, -0.08, 0.09, 0, 0.1, -0.1, 0), (0.15, -0.02, 0.12, 0.6, 0.3, 0.6, 0.5)
        return self._posture(self._rng(2, cycle), low, high)

    def _posture(
        self, rng: np.random.Generator, low: tuple[float, ...], high: tuple[float, ...]
    ) -> Array:
        posture: Array = rng.uniform(low, high)
        posture[:2] *= self._spread
        return posture

    def _pose(self, posture: Array) -> Array:
        x, y, z, yaw, pitch, roll, _ = posture
        return rigid_pose(
            np.array([self._side * x, y, z]), self._side * yaw, pitch, self._side * roll
        )

    def _rng(self, stream: int, cycle: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, stream, cycle])


class HeadTrajectory:
    """A head that sways, and leans and turns toward where the hands are about to be."""

    LEAD = 0.25  # seconds by which the gaze is ahead of the hands

    def __init__(self, rng: np.random.Generator, height: float, hands: list[HandMotion]) -> None:
        self.home = np.array([0, -rng.uniform(0.5, 0.65) * height, height])
        self._hands = hands
        self._rates = rng.uniform(0.4, 2.2, (6, 3))  # radians a second
        self._phases = rng.uniform(0, 2 * np.pi, (6, 3))
        self._attention = rng.uniform(0.6, 0.9)

    def pose(self, t: float) -> Array:
        """(4, 4) optical frame to bench frame."""
        sway = np.sin(self._rates * t + self._phases).mean(axis=1)
        focus = np.mean([hand.state(t + self.LEAD).pose[:3, 3] for hand in self._hands], axis=0)
        position = self.home + focus * (0.4, 0.25, 0) + sway[:3] * (0.03, 0.02, 0.012)
        x, y, z = focus * (2 * self._attention, self._attention, 0.4) + (0, 0.02, 0) - position
        yaw = 0.6 * np.arctan2(-x, y) + 0.06 * sway[3]
        pitch = np.arctan2(z, np.hypot(x, y)) + 0.04 * sway[4]
        level_camera = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
        return np.asarray(rigid_pose(position, yaw, pitch, 0.04 * sway[5]) @ level_camera)
