"""One hand's range over time, from its size and from depth. Ranges are natural logarithms here.

A box shrinks when the hand moves away, and also when it closes. So a Kalman filter keeps both the
range and the posture. A hand that travels across the view is free to change its range at once,
and in one that stays put a change of size is mostly posture. Depth, while it lasts, settles both.
"""

import math

from emag_ros.spatial.ranging import Range

_POSTURE = 0.15  # how much larger or smaller a hand looks than on average
_POSTURE_SECONDS = 1.5
_WANDER = 0.05  # the range's random walk after one second, in a hand that stays put
_WANDER_WHEN_TRAVELLING = 0.35  # and what is added for each radian a second
_WANDER_UNSEEN = 0.3
_BOX_OUTLIER = 2.5  # deviations; a box that jumps further counts for less
_DEPTH_NOISE = 0.02
_DEPTH_SECONDS = 0.15  # for which the range counts as depth's, between its readings

# By how much depth may lie behind where the hand's size and its past put it.
_BEHIND_DEVIATIONS, _BEHIND_AT_LEAST = 2.5, 0.2
_BEHIND_IF_FLAT = 0.15  # depth in which no hand stands out is the bench, unless the hand is on it


class RangeFilter:
    """Call `predict` on each frame, and then `correct` if the hand was seen."""

    def __init__(self, time: float) -> None:
        self.time = time
        self.log_range, self._posture = math.log(0.55), 0.0
        # Their covariance.
        self._range_variance, self._shared, self._posture_variance = 1.0, 0.0, _POSTURE**2
        self._box_doubt = 0.0  # a deviation that lasts as long as the box is cut or shrunken
        self._anchor = -math.inf, 0.0  # the time and deviation of the last depth that showed a hand
        self._depth_time = -math.inf  # of the last reading
        self._depth_refused = False
        self._flat_offset = 0.0  # from `log_range` to that one, if it showed no hand

    @property
    def is_from_depth(self) -> bool:
        """Whether depth gave the range, and not the hand's size."""
        return not self._depth_refused and self.time - self._depth_time <= _DEPTH_SECONDS

    def estimate(self, size_deviation: float) -> tuple[float, float]:
        """The range and its variance, when the wearer's size is known to `size_deviation`."""
        time, deviation = self._anchor
        by_size = 1 - math.exp((time - self.time) / _POSTURE_SECONDS)
        lasting = by_size * (size_deviation**2 + self._box_doubt**2) + (1 - by_size) * deviation**2
        offset = self._flat_offset if self.is_from_depth else 0.0
        return self.log_range + offset, self._range_variance + lasting + offset**2

    def predict(self, time: float, travel: float | None, change: float = 0.0) -> None:
        """Move on to `time`, expecting `log_range` to have changed by `change`.

        `travel` is the hand's own speed across the view in radians a second; None if it is unseen.
        """
        elapsed, self.time = time - self.time, time
        wander = _WANDER_UNSEEN if travel is None else _WANDER_WHEN_TRAVELLING * travel
        kept = math.exp(-elapsed / _POSTURE_SECONDS)
        self.log_range += change
        self._range_variance += (_WANDER**2 + wander**2) * elapsed
        self._posture *= kept
        self._shared *= kept
        self._posture_variance += (1 - kept**2) * (_POSTURE**2 - self._posture_variance)

    def correct(self, by_size: Range, by_depth: Range | None) -> bool:
        """Take one frame's readings. Returns whether depth showed the hand."""
        looks = math.log(by_size.distance)
        if by_depth is None:
            self._correct_by_size(looks, by_size)
            return False
        reading = math.log(by_depth.distance)
        shows_hand = not (by_depth.doubtful or self._is_behind(reading, looks))
        if shows_hand:
            self.log_range, self._range_variance, self._shared = reading, _DEPTH_NOISE**2, 0.0
            self._anchor = self.time, by_depth.deviation
        self._correct_by_size(looks, by_size)

        # Flat depth stays out of the filter, which would soon take the bench for a closed hand.
        self._flat_offset = 0.0 if shows_hand else reading - self.log_range
        self._depth_refused = self._flat_offset > _BEHIND_IF_FLAT / (1 + self._depth_refused)
        self._depth_time = self.time
        return shows_hand

    def _is_behind(self, reading: float, looks: float) -> bool:
        furthest = looks - self._posture
        if self._range_variance < _POSTURE**2:
            furthest = max(furthest, self.log_range)
        allowed = max(_BEHIND_DEVIATIONS * math.sqrt(self._posture_variance), _BEHIND_AT_LEAST)
        return reading > furthest + allowed

    def _correct_by_size(self, looks: float, by_size: Range) -> None:
        surprise = looks - self.log_range - self._posture
        for_range = self._range_variance + self._shared
        for_posture = self._posture_variance + self._shared
        total = max(for_range + for_posture + by_size.deviation**2, (surprise / _BOX_OUTLIER) ** 2)
        self.log_range += for_range / total * surprise
        self._posture += for_posture / total * surprise
        self._range_variance -= for_range**2 / total
        self._shared -= for_range * for_posture / total
        self._posture_variance -= for_posture**2 / total
        shrunken = max(looks - self.log_range - _POSTURE, 0) / 2
        self._box_doubt = max(shrunken, by_size.deviation / 2 if by_size.doubtful else 0)
