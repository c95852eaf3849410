"""Keeps a robot's setting at a wanted value, over a service that may be slow, absent or refuse."""

import math
from collections.abc import Callable
from typing import Any, Protocol

_PATIENCE = 1.0  # seconds for an answer, and between repeats
_SETTLING = 0.3  # seconds above 0 before resuming, so that a scale that flickers starts nothing


class Link(Protocol):
    """One of a robot's topics or services."""

    name: str

    def is_ready(self) -> bool:
        """Whether anything is at the other end."""

    def send(self, value: Any, answer: Callable[[bool], None]) -> None:
        """Send without waiting. A service calls back with whether it took the value."""


class Setpoint:
    """A value is sent again each second, as a pendant or a restart may have changed it."""

    def __init__(self, link: Link) -> None:
        self.taken: Any = None  # the last value that the robot confirmed
        self.refused = False  # the last answer
        self.trouble = ""
        self._link = link
        self._sent: Any = None
        self._sent_at = -math.inf
        self._awaited: object | None = None

    @property
    def is_awaiting(self) -> bool:
        """Whether the last request has had no answer."""
        return self._awaited is not None

    def hold(self, value: Any, now: float, *, urgent: bool = False) -> None:
        """Call this often. Only an `urgent` change goes out before the last one is answered."""
        name = self._link.name
        if not self._link.is_ready():
            self.trouble, self.taken, self._sent = f"nothing serves {name}", None, None
            self._awaited = None
            return
        overdue = now - self._sent_at >= _PATIENCE
        if self._awaited and overdue:
            self.trouble = f"{name} does not answer"
        if not (overdue or (value != self._sent and (urgent or not self._awaited))):
            return
        request = self._awaited = object()
        self._sent, self._sent_at = value, now

        def answer(taken: bool) -> None:
            if request is self._awaited:
                self._awaited, self.refused = None, not taken
                self.trouble = "" if taken else f"{name} refused"
                self.taken = value if taken else self.taken

        self._link.send(value, answer)


class Brake:
    """Pauses a robot at a scale of 0. It resumes only what it paused, and only if it may."""

    def __init__(self, pause: Link, resume: Link | None) -> None:
        self._links = pause, resume
        self._pause: Setpoint | None = None  # while stopping, and until that is undone
        self._resume: Setpoint | None = None
        self._last_stop = -math.inf

    def set(self, stop: bool, now: float) -> str:
        """Call this often. Gives the trouble, if there is any."""
        pause, resume = self._links
        self._last_stop = now if stop else self._last_stop
        if now - self._last_stop < _SETTLING:
            if self._resume or not self._pause:
                self._pause, self._resume = Setpoint(pause), None
            self._pause.hold(True, now)
            # A robot that is paused already may refuse to pause again.
            return "" if self._pause.taken and self._pause.refused else self._pause.trouble
        if self._pause and self._pause.is_awaiting:  # it may have paused, and its answer be lost
            self._pause.hold(True, now)
            return self._pause.trouble
        if self._pause and self._pause.taken and resume:
            self._resume = self._resume or Setpoint(resume)
            self._resume.hold(False, now)
            if self._resume.taken is None:
                return self._resume.trouble
        self._pause = self._resume = None
        return ""
