import re
from dataclasses import replace

import pytest
from governed import BOTH_CLEAR, RESTING
from hands import FAR, INSIDE, TURNED_AWAY, ZONE, seen

from emag_ros.planning.governor import GovernorSettings
from emag_ros.planning.replay import Replay


def play(replay, *spells, start=1000.0):
    """Each spell is a forecast, or None for a gap, and its seconds."""
    ticks = [forecast for forecast, seconds in spells for _ in range(round(10 * seconds))]
    return [replay.update(replace(f, stamp=start + n / 10)) for n, f in enumerate(ticks) if f]


def seconds_of(summary):
    return {name: float(n) for n, name in re.findall(r"([\d.]+) s +[\d.]+% +(.*)", summary)}


def test_the_summary_gives_time_by_reason_and_entries_by_zone():
    replay = Replay(GovernorSettings(**ZONE, recovery=1000, wearers=("ann", "bob")))
    inside, away = seen(RESTING, INSIDE), seen(right=FAR, head=TURNED_AWAY)
    play(replay, (BOTH_CLEAR, 2), (inside, 3), (BOTH_CLEAR, 2), (inside, 1), (BOTH_CLEAR, 2))
    replay.next_recording()
    limits = play(replay, (BOTH_CLEAR, 1), (None, 5), (BOTH_CLEAR, 1), (away, 4), start=5)
    seconds = seconds_of(summary := replay.summary())
    assert summary.startswith("20.8 s replayed")
    assert summary.endswith("entries\n        2  zone")
    assert seconds["the right hand is in the zone"] == pytest.approx(4, abs=0.9)
    assert seconds["forecasts are stale"] == pytest.approx(4.8)
    assert seconds["slowed"] == pytest.approx(4, abs=0.6)
    total = seconds["full speed"] + seconds["stopped"] + seconds["slowed"]
    assert total == pytest.approx(20.8, abs=0.11)
    assert limits[-1].scale == 0.25


def test_a_clock_that_is_set_is_a_short_stop_and_forgets_no_hand():
    replay = Replay(GovernorSettings(**ZONE))
    play(replay, (seen(RESTING, INSIDE), 1))
    play(replay, (seen(), 1), start=1e9)
    assert play(replay, (seen(), 1), start=0)[-1].scale == 0
    assert replay.summary().startswith("3.9 s replayed")
