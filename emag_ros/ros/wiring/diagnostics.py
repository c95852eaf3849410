"""A node's health on `/diagnostics`: rate, drops, latency, device and staleness."""

import socket
import statistics
import time
from collections import deque
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from emag_ros.core.clock import nanoseconds

STALE_SECONDS = 3.0

_WORRYING_DROP_SHARE = 0.1
_ERROR_PERIOD = 5.0  # seconds between errors in the log


class Diagnostics:
    """Counts what a node tells it, and reports on the time since the last report."""

    def __init__(self, node: Any) -> None:
        self.facts: dict[str, str] = {}  # such as the device
        self.warning = ""  # a lasting trouble, while there is one
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._totals = {"processed": 0, "dropped": 0, "refused": 0, "skipped": 0}
        self._reported = dict(self._totals)
        self._reported_at = self._last_input = time.monotonic()
        self._durations: deque[float] = deque(maxlen=1000)
        self._age = 0.0
        self._refusal = ""

    @property
    def silent_for(self) -> float:
        """Seconds since the last input."""
        return time.monotonic() - self._last_input

    def expect_input(self) -> None:
        """Count the silence from now, as loading the models or being inactive is none."""
        self._last_input = time.monotonic()

    def count(self, what: str, number: int = 1) -> None:
        """Count inputs that were `dropped` for want of time, or `skipped` for their stamps."""
        self._totals[what] += number
        self._last_input = time.monotonic()

    def refuse(self, what: str, error: Exception) -> None:
        """Count and log an input that can't be used."""
        self.count("refused")
        self._refusal = f"dropped {what}: {error}"
        self._node.get_logger().error(self._refusal, throttle_duration_sec=_ERROR_PERIOD)

    def processed(self, stamp: Any, began: float) -> None:
        """Count an output for an image of `stamp`, whose work `began` at that monotonic time."""
        self.count("processed")
        self._durations.append(self._last_input - began)
        self._age = (self._node.get_clock().now().nanoseconds - nanoseconds(stamp)) / 1e9

    def publish(self) -> None:
        """Publish the status, and begin the next period."""
        now = time.monotonic()
        recent = {what: total - self._reported[what] for what, total in self._totals.items()}
        values = {
            "rate_hz": f"{recent['processed'] / (now - self._reported_at):.1f}",
            "processing_ms": f"{1e3 * statistics.median(self._durations or [0]):.1f}",
            "latency_ms": f"{1e3 * self._age:.1f}",
            "silent_for_s": f"{self.silent_for:.1f}",
            **{what: str(total) for what, total in self._totals.items()},
            **self.facts,
        }
        level, message = self._verdict(recent)
        status = DiagnosticStatus(
            level=level,
            name=self._node.get_fully_qualified_name(),
            message=message,
            hardware_id=socket.gethostname(),
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)
        self._reported, self._reported_at = dict(self._totals), now
        self._durations.clear()

    def _verdict(self, recent: dict[str, int]) -> tuple[bytes, str]:
        if self.silent_for > STALE_SECONDS:  # REP 107 leaves STALE to whoever collects reports
            return DiagnosticStatus.ERROR, f"no input for {self.silent_for:.0f} s"
        if recent["refused"]:
            level = DiagnosticStatus.WARN if recent["processed"] else DiagnosticStatus.ERROR
            return level, self._refusal
        if recent["dropped"] > _WORRYING_DROP_SHARE * recent["processed"]:
            return DiagnosticStatus.WARN, "frames come faster than they are processed"
        return (
            (DiagnosticStatus.WARN, self.warning) if self.warning else (DiagnosticStatus.OK, "ok")
        )
