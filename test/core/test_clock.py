import time

import numpy as np
import pytest

from emag_ros.core.clock import Clock, StampUnits, Step
from emag_ros.core.errors import EmagError

NEXT, SKIP, RESTART = Step.NEXT, Step.SKIP, Step.RESTART


@pytest.mark.parametrize(
    ("stamps", "steps"),
    [
        ([0, 0.25, 0.5], [RESTART, NEXT, NEXT]),
        ([5, 5.1, 5.1, 5.1, 5.2], [RESTART, NEXT, SKIP, SKIP, NEXT]),
        ([5, 5.2, 5.1, 5.3], [RESTART, NEXT, SKIP, NEXT]),
        ([5, 5.2, 5.0, 5.03, 5.06], [RESTART, NEXT, SKIP, RESTART, NEXT]),
        ([0, 0.5, 0, 0.5], [RESTART, NEXT, RESTART, NEXT]),
        ([5, 7, 7.1], [RESTART, RESTART, NEXT]),
    ],
    ids=["steady", "repeated", "out of order", "short seek", "loop", "gap"],
)
def test_steps(stamps, steps):
    clock = Clock()
    assert [clock.update(stamp) for stamp in stamps] == steps


def test_arrival_time_stands_in_for_zero_stamps_and_is_said_once(caplog):
    clock, steps = Clock(), []
    for _ in range(4):
        steps.append(clock.update(0.0))
        time.sleep(0.01)
    assert steps == [RESTART, NEXT, NEXT, NEXT]
    assert clock.now >= 0.03
    assert caplog.text.count("arrival times") == 1


def test_240_hz_is_taken_and_an_absurd_rate_refused():
    clock = Clock()
    assert {clock.update(1 + index / 240) for index in range(300)} == {RESTART, NEXT}
    with pytest.raises(EmagError, match="1000 frames a second"):
        [clock.update(5 + index * 1e-6) for index in range(300)]


def test_arrival_time_stands_in_for_a_stuck_stamp(caplog):
    clock, steps = Clock(), []
    for _ in range(6):
        steps.append(clock.update(1.7e9))
        time.sleep(0.005)
    assert steps == [RESTART, SKIP, SKIP, NEXT, NEXT, NEXT]
    assert clock.now >= 1.7e9 + 0.025
    assert caplog.text.count("arrival times") == 1


@pytest.mark.parametrize(
    ("stamps", "cause"),
    [
        ([1.7e12], "not milliseconds"),
        (np.arange(6) * 33.3, "about 33 apart: they must be in seconds"),
        (np.float32([1.7e9]), "float32, which .* 128 s apart"),
    ],
)
def test_stamps_that_cannot_be_seconds_are_refused(stamps, cause):
    units = StampUnits()
    with pytest.raises(EmagError, match=cause):
        [units.check(stamp) for stamp in stamps]


def test_pauses_and_small_float32_stamps_are_seconds():
    units = StampUnits()
    for stamp in np.float32([0, 10, 20, 30, 30.1, 40, 50, 60, 70]):
        units.check(stamp)
