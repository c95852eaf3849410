"""Says which step has begun, and how long the rest should take on this machine."""

import logging
import time
from collections.abc import Mapping

_FROM_CACHE = 0.1  # a step that took less than this share of its estimate had been done before

_log = logging.getLogger(__name__)


class Progress:
    """`steps` gives each one's seconds on two ordinary cores; those that end correct the rest."""

    def __init__(self, steps: Mapping[str, float]) -> None:
        self._steps, self._number = list(steps.items()), 0
        self._began = time.monotonic()
        self._expected = self._taken = 60.0  # a minute at the usual pace damps the first correction

    def next(self) -> None:
        """End the step that is running, and begin the next."""
        taken, self._began = time.monotonic() - self._began, time.monotonic()
        if self._number and taken > _FROM_CACHE * (expected := self._steps[self._number - 1][1]):
            self._expected += expected
            self._taken += taken
        rest = self._steps[self._number :]
        minutes = sum(seconds for _, seconds in rest) * self._taken / self._expected / 60
        self._number += 1
        _log.info(
            "step %d of %d: %s (about %d min to go)",
            *(self._number, len(self._steps), rest[0][0], max(1, round(minutes))),
        )
