"""Tells forecasts that are not about the present."""

import math

_LONGEST_LAG = 1.0  # seconds behind the promptest frame, for a camera on another clock
_DRIFT = 1e-3  # between two clocks


class StampCheck:
    """Follows one camera's stamps."""

    def __init__(self) -> None:
        self._last = math.inf
        self._least_age = math.inf

    def fault(self, stamp: float, clock: float, oldest: float) -> str:
        """What is wrong with a stamp, if anything.

        With `oldest` at 0 the clocks may differ, and only a growing delay shows lateness.
        """
        age = clock - stamp
        if oldest:
            way = "old" if age > 0 else "ahead of the clock"
            fault = f"its stamp is {abs(age):.1f} s {way}, which is over oldest_stamp"
            return fault if abs(age) > oldest else ""
        step, self._last = stamp - self._last, stamp
        # Stamps that go back or stand still are a clock that was set, or is not running.
        self._least_age = min(age, self._least_age + _DRIFT * step) if step > 0 else age
        lag = age - self._least_age
        return f"it comes {lag:.1f} s later than earlier frames did" if lag > _LONGEST_LAG else ""
