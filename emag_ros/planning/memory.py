"""Where a wearer's hands were last seen.

A hand is followed by its place, because the detector's left and right can swap. One that is lost
is forgotten only when it has been found again for certain.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from emag_ros.planning.entry import Entry
from emag_ros.planning.evidence import HandPath

_CERTAIN_AFTER = 0.4  # seconds in sight, which a false detection or a swap doesn't last
_UNBROKEN = 0.2  # seconds out of sight, up to which a hand is known by its place alone
_SAME_PLACE, _FURTHEST_MATCH = 0.12, 0.35  # metres
_HAND_SPEED = 1.5  # metres a second
_MOST_TRACKS = 8


@dataclass(eq=False)
class Track:
    """One hand, in sight or not. Times are the governor's; the sets and maps are of zones."""

    path: HandPath  # when it was last seen
    first_seen: float
    last_seen: float
    seen_for: float = 0.0  # seconds
    rightness: float = 0.0  # seconds called right, less those called left, within 1
    identified: bool = False  # it has been compared with the hands that were lost before it
    holds: set[str] = field(default_factory=set)  # it was in them, or going in
    entries: dict[str, Entry] = field(default_factory=dict)  # by its last forecast
    absent_for: dict[str, float] = field(default_factory=dict)  # seconds in view without it

    @property
    def side(self) -> str:
        """What it has mostly been called."""
        return self.path.side if self.rightness == 0 else "right" if self.rightness > 0 else "left"


class HandMemory:
    """The hands in sight, and those that are still unaccounted for."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self.both_seen = -math.inf  # when two hands were last in sight for certain
        self.any_seen = False
        self._updated = -math.inf

    def update(self, paths: Sequence[HandPath], now: float, credit: float) -> None:
        """Take the hands of a frame that counts for `credit` seconds of clear sight."""
        seen = self._match(paths, now)
        self._updated = now
        for track in seen:
            track.seen_for += credit
            vote = credit if track.path.side == "right" else -credit
            track.rightness = min(max(track.rightness + vote, -1.0), 1.0)
            if not track.identified and abs(track.rightness) >= _CERTAIN_AFTER:
                self._identify(track)
        certain = sum(track.seen_for >= _CERTAIN_AFTER for track in seen)
        self.any_seen |= certain > 0
        if certain == 2:
            self.tracks, self.both_seen = seen, now
        self.tracks.sort(key=lambda t: (t.last_seen < now, not t.holds, -t.last_seen))
        del self.tracks[_MOST_TRACKS:]

    def snapshot(self) -> list[dict[str, Any]]:
        """The hands that hold a zone, coarsely, so that it seldom changes."""
        return [
            {"side": t.side, "place": t.path.place.round(1).tolist(), "zones": sorted(t.holds)}
            for t in self.tracks
            if t.holds
        ]

    def restore(self, snapshot: list[dict[str, Any]]) -> None:
        """Take them back, as hands that were lost long ago."""
        for hand in snapshot:
            means = np.array([hand["place"]] * 2, float)
            path = HandPath(hand["side"], np.arange(2.0), means, np.zeros((2, 3, 3)))
            track = Track(path, -math.inf, -math.inf, _CERTAIN_AFTER, holds=set(hand["zones"]))
            self.tracks.append(track)

    def _match(self, paths: Sequence[HandPath], now: float) -> list[Track]:
        """Continue the nearest tracks, those still in sight first, or begin new ones."""
        pairs = []
        for track in self.tracks:
            age = now - track.last_seen
            broken = age > _UNBROKEN and track.last_seen < self._updated
            for index, path in enumerate(paths):
                distance = math.dist(path.place, track.path.place)
                near = distance <= min(_SAME_PLACE + _HAND_SPEED * age, _FURTHEST_MATCH)
                if near and not (broken and (track.holds or track.side != path.side)):
                    pairs.append((track.last_seen < self._updated, distance, index, track))
        matched: dict[int, Track] = {}
        for _, _, index, track in sorted(pairs, key=lambda pair: pair[:2]):
            if index not in matched and track not in matched.values():
                matched[index] = track
        for index, path in enumerate(paths):
            if index not in matched:
                matched[index] = Track(path, now, now)
                self.tracks.append(matched[index])
            track = matched[index]
            track.path, track.last_seen = path, now
            track.holds, track.entries, track.absent_for = set(), {}, {}
        return list(matched.values())

    def _identify(self, found: Track) -> None:
        """Forget the lost hand that this is: the one that was left here, or else of its side."""
        found.identified = True
        lost = [track for track in self.tracks if track.last_seen < found.first_seen]
        left_here = [
            track
            for track in lost
            if track.side != found.side
            and track.seen_for >= _CERTAIN_AFTER
            and math.dist(track.path.place, found.path.place) <= _SAME_PLACE
        ]
        for track in lost:
            # A glimpse may have had the wrong side, so only two hands in sight release its zone.
            doubtful = left_here or track.seen_for < _CERTAIN_AFTER / 2
            if track.side == found.side and not (track.holds and doubtful):
                self.tracks.remove(track)
