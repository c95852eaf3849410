"""Chooses at most one hand a side from the detector's candidates, using only the past.

Time steadies the decisions (is it a hand, and which one) and never the positions: a box is
the detector's own for that frame, so it has no lag.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import iou
from emag_ros.perception.detections import HandDetection

BRIDGE_SECONDS = 0.5

_WEAKEST_CANDIDATE = 0.5  # of the threshold; anything weaker is noise even beside a track
_TRACK_BONUS = 0.3  # of the threshold, for a candidate that continues a track
_SIDE_MEMORY = 0.3  # seconds
_SIDE_WEIGHT = 0.2  # a score is multiplied by the side's probability to this power
_SIDE_LOYALTY = 0.2  # evidence for a hand that keeps its side, lest one in doubt flicker
_SETTLED_SECONDS = 0.4  # the governor goes by a new hand's side after this long
_SAME_HAND_IOU = 0.55


class Track(NamedTuple):
    """One hand, with its box normalised by the picture's width and height."""

    box: Array  # (4,)
    score: float
    rightness: float  # running probability of being a right hand
    first_seen: float  # stamps, seconds
    last_seen: float


class HandTracker:
    """Follows the left hand and the right, and bridges short gaps."""

    def __init__(self, threshold: float, bridge_seconds: float = BRIDGE_SECONDS) -> None:
        self._threshold = threshold
        self._bridge_seconds = bridge_seconds
        self.reset()

    def reset(self) -> None:
        """Forget both hands."""
        self._tracks: list[Track | None] = [None, None]

    def update(
        self,
        candidates: Sequence[HandDetection],
        stamp: float,
        carry: Callable[[Array], Array] | None = None,
    ) -> list[Track | None]:
        """Return the left and right tracks after one more frame's candidates.

        `carry` moves a box from the previous frame to this one, with the picture.
        """
        expected = [
            track._replace(box=carry(track.box)) if track and carry else track
            for track in self._tracks
        ]
        strong = [c for c in candidates if c.score >= _WEAKEST_CANDIDATE * self._threshold]
        chosen = self._best_pair([self._propose(c, expected, stamp) for c in strong], expected)
        self._tracks = [
            chosen[side] or self._bridge(expected[side], chosen[1 - side], stamp) for side in (0, 1)
        ]
        return self._tracks

    def _propose(
        self, candidate: HandDetection, tracks: list[Track | None], stamp: float
    ) -> tuple[Track, float]:
        """A candidate as a track that inherits from the nearest one, and its evidence."""
        score, rightness = candidate.score, candidate.rightness
        proposal = Track(candidate.box, score, rightness, stamp, stamp)
        nearness, track = max(
            ((_nearness(proposal.box, track.box), track) for track in tracks if track),
            key=lambda pair: pair[0],
            default=(0.0, proposal),
        )
        if nearness == 0:
            return proposal, score
        memory = nearness * math.exp((track.last_seen - stamp) / _SIDE_MEMORY)
        rightness += memory * (track.rightness - rightness)
        proposal = Track(candidate.box, score, rightness, track.first_seen, stamp)
        return proposal, score + nearness * _TRACK_BONUS * self._threshold

    def _best_pair(
        self, proposals: list[tuple[Track, float]], expected: list[Track | None]
    ) -> tuple[Track | None, Track | None]:
        """The left and the right that together have the most evidence beyond the threshold."""
        sides: list[list[tuple[Track | None, float]]] = [[(None, 0.0)], [(None, 0.0)]]
        for track, evidence in proposals:
            chances = 1 - track.rightness, track.rightness
            for options, chance, before in zip(sides, chances, expected, strict=True):
                gain = evidence * max(chance, 0) ** _SIDE_WEIGHT - self._threshold
                if gain > 0:
                    options.append((track, gain + _loyalty(track, before)))
        pairs = sorted(itertools.product(*sides), key=lambda pair: -pair[0][1] - pair[1][1])
        return next((left, right) for (left, _), (right, _) in pairs if not _same_hand(left, right))

    def _bridge(self, track: Track | None, other_side: Track | None, stamp: float) -> Track | None:
        """Keep an unseen hand, for no longer than it was seen, so that false alarms die soon."""
        if track is None or _same_hand(track, other_side):
            return None
        allowed = min(self._bridge_seconds, track.last_seen - track.first_seen)
        return track if stamp - track.last_seen <= allowed else None


def _nearness(box: Array, other: Array) -> float:
    """1 for centres within a third of a hand of each other, falling to 0 at a whole hand."""
    (left, top, right, bottom), (x1, y1, x2, y2) = box.tolist(), other.tolist()
    distance = math.hypot(left + right - x1 - x2, top + bottom - y1 - y2) / 2
    return min(1.0, max(0.0, 1.5 * (1 - distance / max(x2 - x1, y2 - y1, 0.05))))


def _loyalty(track: Track, before: Track | None) -> float:
    """The evidence for keeping `before`'s side. A new hand's first guess earns none."""
    is_settled = track.last_seen - track.first_seen >= _SETTLED_SECONDS
    return _SIDE_LOYALTY * _overlap(track, before) if is_settled else 0.0


def _overlap(first: Track | None, second: Track | None) -> float:
    """Their IoU, or 0 if they are far apart, as most pairs are, which is quicker to see."""
    if first is None or second is None or _nearness(first.box, second.box) == 0:
        return 0.0
    return 1.0 if first is second else float(iou(first.box, second.box))


def _same_hand(first: Track | None, second: Track | None) -> bool:
    return _overlap(first, second) > _SAME_HAND_IOU
