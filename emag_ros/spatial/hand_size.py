"""A hand's range from how large it looks. Its size is the root of its box's area, in metres."""

import math

from emag_ros.core.errors import EmagError
from emag_ros.spatial.ranging import Range, Sight

ADULT_HAND = 0.135
HAND_SIZES = (0.07, 0.25)

# Deviations are fractions of the size.
_BETWEEN_WEARERS = 0.08
_OF_A_GIVEN_SIZE = 0.04
_BOX_NOISE = (0.05, 0.2, 0.4)  # of a whole box, and one that is cut in one direction or in both
_EDGE = 0.01  # of the picture; a box this near its edge is cut by it
_ONE_SECOND_OF_DEPTH = 0.1  # what that much tells of the size, given that postures change slowly
_MEMORY = 60.0  # seconds of depth, so that a new wearer is learned too


class SizeRange:
    """The `RangeSource` that needs only the picture. `hand_size` is 0 for an average adult's."""

    name = "hand_size"

    def __init__(self, hand_size: float = 0.0) -> None:
        if hand_size and not HAND_SIZES[0] <= hand_size <= HAND_SIZES[1]:
            raise EmagError(
                f"hand_size is {hand_size:g}: it must be {HAND_SIZES[0]} to {HAND_SIZES[1]} "
                "metres, or 0 for an average adult's"
            )
        self.size = hand_size or ADULT_HAND
        deviation = _OF_A_GIVEN_SIZE if hand_size else _BETWEEN_WEARERS
        self._seconds = (_ONE_SECOND_OF_DEPTH / deviation) ** 2  # of depth that would tell as much

    @property
    def deviation(self) -> float:
        """How far off the wearer's size may be, as a fraction."""
        return _ONE_SECOND_OF_DEPTH / math.sqrt(self._seconds)

    def read(self, sight: Sight) -> Range | None:
        """The range at which a hand in an average posture looks like this."""
        x1, y1, x2, y2 = sight.box.tolist()
        margins = min(x1, 1 - x2), min(y1, 1 - y2)
        whole = [side for side, gap in zip(sight.angles, margins, strict=True) if gap > _EDGE]
        angle = math.sqrt(math.prod(sight.angles))
        if len(whole) == 1:  # boxes are about square, so the side that is whole tells the other
            angle = max(angle, *whole)
        if not angle > 0:
            return None
        return Range(self.size / angle, _BOX_NOISE[2 - len(whole)], doubtful=len(whole) < 2)

    def learn(self, by_size: Range, by_depth: Range, seconds: float) -> None:
        """Move the size toward what `seconds` of depth say, if both readings are the hand's."""
        if not (by_size.doubtful or by_depth.doubtful):
            self._seconds = min(self._seconds + seconds, _MEMORY)
            size = self.size * (by_depth.distance / by_size.distance) ** (seconds / self._seconds)
            self.size = min(max(size, HAND_SIZES[0]), HAND_SIZES[1])
