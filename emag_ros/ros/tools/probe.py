"""Plays the camera and the planner at once, for the demo, the benchmark and the tests."""

import time
from collections.abc import Callable
from typing import Any

from emag_ros.core.errors import EmagError


class Probe:
    """Publishes and collects on one node, which it spins while it waits."""

    def __init__(self, node: Any, watchdog: Callable[[], object] = lambda: None) -> None:
        self.node = node
        self._watchdog = watchdog

    def collect(self, kind: Any, topic: str, qos: Any = 100) -> list[Any]:
        """A list to which the topic's messages are added."""
        messages: list[Any] = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def wait_until(self, done: Callable[[], object], what: str, seconds: float = 30.0) -> None:
        """Spin until `done()`."""
        deadline = time.monotonic() + seconds
        while not done():
            if self._watchdog() is not None:
                raise EmagError(f"a node ended while we waited for {what}")
            if time.monotonic() > deadline:
                raise EmagError(f"gave up after {seconds:g} s of waiting for {what}")
            self.node.executor.spin_once(timeout_sec=0.02)

    def spin_for(self, seconds: float) -> None:
        """Take messages for that long."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.node.executor.spin_once(timeout_sec=left)

    def send_until(self, send: Callable[[], None], done: Callable[[], object], what: str) -> None:
        """Send again and again until `done()`: discovery alone doesn't say that a path is open."""

        def sent_and_done() -> object:
            send()
            self.spin_for(0.1)
            return done()

        self.wait_until(sent_and_done, what)
