"""The limit that one wearer sets. Not seeing a hand is no evidence that a zone is clear."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from emag_ros.forecasting.forecast import Degradation, Forecast, Status
from emag_ros.planning.entry import Entry
from emag_ros.planning.evidence import Evidence, Head
from emag_ros.planning.limit import CLEAR, Limit, ZoneState, least
from emag_ros.planning.memory import HandMemory, Track
from emag_ros.planning.settings import GovernorSettings
from emag_ros.planning.stamps import StampCheck
from emag_ros.planning.zones import Zone

_COASTING = 0.5  # seconds for which a hand's last forecast stands, ever less certain
_COASTING_SPREAD = 0.4  # metres of deviation that a second of it adds
_FASTEST_HAND = 2.0  # metres a second
_FORESEEN = 0.1  # seconds after a sighting for which the forecast alone is trusted
_FIRST_LOOK = 1.0  # seconds for which a zone must be in view at the start
_LOOK_BACK = 2.0  # seconds in view that make up for one out of view


class Wearer:
    """Keeps what is known of one camera's head and hands."""

    def __init__(self, settings: GovernorSettings, *, returning: bool = False) -> None:
        self.settings = settings
        self.memory, self.stamps = HandMemory(), StampCheck()
        self.updated = -math.inf
        self.refusal = ""  # why that forecast was not of the present
        self._limit = Limit(0.0, "")
        self._approaches: list[tuple[Track, Zone, float]] = []  # and the metres between them
        self._head: Head | None = None
        self._all_placed = -math.inf  # when the head and every hand in sight last had a place
        self._blind_for = 0.0
        self._first_look = settings.lost_for if returning else _FIRST_LOOK
        self._look_owed: dict[str, float] = {}  # seconds for which each zone must yet be in view

    def clear(self) -> None:
        """Take an operator's word that no unseen hand is in a zone."""
        self.memory.tracks = [t for t in self.memory.tracks if t.last_seen == self.updated]
        self.memory.any_seen, self.stamps = True, StampCheck()
        self._look_owed, self._first_look = {}, 0.0

    def limit(self, now: float) -> Limit:
        """The last forecast's, or less if a hand has had the time to get to a zone unseen."""
        limits = [self._limit]
        for track, zone, distance in self._approaches:
            beyond = _FASTEST_HAND * (now - track.last_seen - _FORESEEN) - distance
            if beyond > 0:
                cautious = max(self.settings.cautious_scale, zone.settings.least_scale)
                scale = float(np.interp(beyond, (0, _FASTEST_HAND * _FORESEEN), (1, cautious)))
                limits.append(Limit(scale, f"the {track.side} hand was lost near {zone.label}"))
        return replace(least(limits), zones=self._limit.zones)

    def update(self, forecast: Forecast, evidence: Evidence, zones: list[Zone], now: float) -> None:
        """Take one more forecast, with what it shows and the zones at its time."""
        elapsed = now - self.updated if math.isfinite(self.updated) else 0.0
        self.updated, self._approaches = now, []
        step = min(elapsed, self.settings.stale_after)
        degraded = forecast.status is Status.DEGRADED
        # On a plain bench the head's motion may be unknown while the hands are in full sight.
        sees = forecast.degraded_reason == Degradation.MOTION_UNKNOWN and len(evidence.seen) == 2
        # It drains as slowly as it fills, so that a good frame now and then hides nothing.
        self._blind_for = min(
            max(self._blind_for + (step if degraded and not sees else -step), 0.0),
            2 * self.settings.blind_after,
        )
        credit = 0.0 if degraded or evidence.problem or self.refusal or elapsed > step else elapsed
        problem = self._take(forecast, evidence, credit)
        doubts = [*self._camera_doubts(forecast), *[Limit(0.0, problem)] * bool(problem)]
        judged = [self._judge(zone, evidence, doubts, elapsed, credit) for zone in zones]
        self._forget_the_absent(zones)
        limit = least(limit for limit, _ in judged)
        self._limit = replace(limit, zones=tuple(state for _, state in judged))

    def _take(self, forecast: Forecast, evidence: Evidence, credit: float) -> str:
        """Remember the head and the hands. Gives the problem, unless it is a short gap."""
        now, longest_gap = self.updated, self.settings.stale_after
        recent = sum(now - track.last_seen <= longest_gap for track in self.memory.tracks)
        self.memory.update(evidence.seen, now, credit)
        if not evidence.problem:
            self._all_placed = now
        if not evidence.pose_lost:
            self._head = evidence.head
        elif self._head and now - self._head.measured > longest_gap:
            self._head, self._all_placed = None, -math.inf
        in_sight = sum(hand.unseen_for == 0 for hand in forecast.hands.values())
        is_short = now - self._all_placed <= longest_gap and in_sight <= recent
        return "" if is_short else evidence.problem

    def _camera_doubts(self, forecast: Forecast) -> Iterator[Limit]:
        cautious = self.settings.cautious_scale
        if forecast.degraded_reason == Degradation.FROZEN:
            yield Limit(0.0, "the camera is frozen")
        if self._blind_for > self.settings.blind_after:
            yield Limit(0.0, "the camera is blind")
        if forecast.status is Status.DEGRADED:
            yield Limit(cautious, "forecasts are degraded")
        if forecast.status is Status.WARMING_UP:
            yield Limit(cautious, "forecasts are warming up")

    def _judge(
        self, zone: Zone, evidence: Evidence, doubts: list[Limit], elapsed: float, credit: float
    ) -> tuple[Limit, ZoneState]:
        settings, head, floor = self.settings, self._head, zone.settings.least_scale
        if zone.pose is None:
            return Limit(floor, f"{zone.label} is not in TF: {zone.problem}"), zone.state
        in_view = bool(head and head.fraction_seen(zone, settings.reach) >= settings.least_in_view)
        if head and not head.can_reach(zone, settings.reach, self.updated):
            self._release(zone)
            return CLEAR, replace(zone.state, chance=0.0, in_view=in_view, within_reach=False)

        watched = credit if in_view else 0.0
        hands = [self._by_track(track, zone, watched) for track in self.memory.tracks]
        for path in evidence.bridged:
            entry = zone.entry(path.draws, path.times)
            hands.append((self._by_chance(entry, path.side, zone), entry))
        # A short gap in the pose or a range is neither a look at the zone nor away from it.
        unwatched = 0.0 if in_view and evidence.problem and not doubts else elapsed - watched
        unseen = self._unseen_hands(zone, in_view, watched, unwatched)
        limit = least([*doubts, *(limit for limit, _ in hands), *unseen])
        entry = max((entry for _, entry in hands), key=lambda e: e.chance, default=Entry())
        occupied = any(
            zone.name in track.holds and zone.distance(track.path.place) == 0
            for track in self.memory.tracks
        )
        known = occupied or all(doubt.scale > 0 for doubt in doubts)
        state = replace(zone.state, occupied=occupied, in_view=in_view)
        if known:
            state = replace(state, chance=entry.chance, seconds=entry.seconds)
        return Limit(max(limit.scale, floor), limit.reason), state

    def _by_track(self, track: Track, zone: Zone, watched: float) -> tuple[Limit, Entry]:
        settings, path, hand = self.settings, track.path, f"the {track.side} hand"
        age, distance = self.updated - track.last_seen, zone.distance(path.place)
        if zone.name not in track.entries:
            track.entries[zone.name] = zone.entry(path.draws, path.times)
        entry = track.entries[zone.name]
        if age > 0:
            track.absent_for[zone.name] = track.absent_for.get(zone.name, 0.0) + watched
        if self._is_absent(track, zone):
            track.holds.discard(zone.name)
            return CLEAR, Entry()
        if distance == 0 or entry.chance >= settings.stop_at:
            track.holds.add(zone.name)
        if not path.leaving:  # then it may be in the picture still, and missed
            self._approaches.append((track, zone, distance))

        if zone.name in track.holds and (age > _COASTING or distance == 0):
            verb = "was last seen in" if age > _COASTING else "is in"
            return Limit(0.0, f"{hand} {verb} {zone.label}"), entry
        if age <= _COASTING:
            if age > 0:
                spread = (_COASTING_SPREAD * age) ** 2 * np.eye(3)
                wider = replace(path, covariances=path.covariances + spread)
                entry = max(entry, zone.entry(wider.draws, path.times), key=lambda e: e.chance)
            return self._by_chance(entry, track.side, zone), entry
        scale = self._by_chance(entry, track.side, zone).scale
        if scale < 1 or distance <= settings.lost_near:
            lost = f"{hand} was lost near {zone.label}"
            return Limit(min(scale, settings.cautious_scale), lost), entry
        return CLEAR, Entry()

    def _by_chance(self, entry: Entry, side: str, zone: Zone) -> Limit:
        chances = self.settings.slow_at, self.settings.stop_at
        scale = float(np.interp(entry.chance, chances, (1, zone.settings.least_scale)))
        return Limit(scale, f"the {side} hand may enter {zone.label}")

    def _unseen_hands(
        self, zone: Zone, in_view: bool, watched: float, unwatched: float
    ) -> list[Limit]:
        """A hand that is not in sight may have gone in while the zone was not."""
        if self.updated - self.memory.both_seen <= _COASTING:
            self._look_owed[zone.name] = 0.0
            return []
        owed = self._look_owed.get(zone.name, self._first_look) + _LOOK_BACK * unwatched - watched
        owed = self._look_owed[zone.name] = min(max(owed, 0.0), self.settings.lost_for)
        if not in_view:
            reason = f"a hand is unseen, and {zone.label} is out of view"
        elif not self.memory.any_seen:
            reason = "no hand has been seen since the start"
        elif owed > 0:
            reason = f"a hand is unseen, and {zone.label} has not been in view for long"
        else:
            return []
        return [Limit(self.settings.cautious_scale, reason)]

    def _release(self, zone: Zone) -> None:
        self._look_owed[zone.name] = 0.0
        for track in self.memory.tracks:
            track.holds.discard(zone.name)
            track.absent_for[zone.name] = math.inf

    def _is_absent(self, track: Track, zone: Zone) -> bool:
        """Whether a lost hand can be taken not to be in the zone."""
        if zone.settings.mode == "watch":
            return self.updated - track.last_seen > _COASTING
        absent_for = track.absent_for.get(zone.name, 0.0)
        return zone.name not in track.holds and absent_for >= self.settings.lost_for

    def _forget_the_absent(self, zones: list[Zone]) -> None:
        self.memory.tracks = [
            track
            for track in self.memory.tracks
            if self.updated - track.last_seen <= _COASTING
            or not all(self._is_absent(track, zone) for zone in zones)
        ]
