"""The times of a bag's images, where the camera's own stamps may be of no use."""

from collections.abc import Sequence

STUCK_AFTER = 4  # images in a row with one stamp; fewer are duplicates, and are skipped later


class BagStamps:
    """Zero or stuck stamps give way to the log time and, where that is stuck too, to `fps`.

    `first` has the stamps of the first `STUCK_AFTER` images.
    """

    def __init__(self, first: Sequence[int], fps: float) -> None:
        self._period_ns = round(1e9 / fps)
        self.get_stuck = len(first) == STUCK_AFTER and len(set(first)) == 1
        self._stamp_ns = first[0] if self.get_stuck else None
        self._repeats, self._delay_ns, self._given_ns = 1, 0, 0
        self._log_time_ns: int | None = None

    def time_of(self, stamp_ns: int, log_time_ns: int) -> int:
        """Take the next image's stamp and log time."""
        self._repeats = self._repeats + 1 if stamp_ns == self._stamp_ns else 1
        self.get_stuck |= self._repeats >= STUCK_AFTER
        if stamp_ns and self._repeats == 1:
            self._given_ns, self._delay_ns = stamp_ns, log_time_ns - stamp_ns
        elif stamp_ns and not self.get_stuck:
            self._given_ns = stamp_ns
        elif log_time_ns == self._log_time_ns:
            self._given_ns += self._period_ns
        else:
            self._given_ns = log_time_ns - (self._delay_ns if stamp_ns else 0)
        self._stamp_ns, self._log_time_ns = stamp_ns, log_time_ns
        return self._given_ns
