import numpy as np
import pytest

from emag_ros.core.boxes import centres
from emag_ros.perception.detections import HandDetection
from emag_ros.perception.tracker import HandTracker


def candidate(x, rightness, score=0.8, y=0.6):
    return HandDetection(np.array([x - 0.08, y - 0.08, x + 0.08, y + 0.08]), score, rightness)


def run(frames, **options):
    tracker = HandTracker(0.4, **options)
    return [tracker.update(rows, index / 30) for index, rows in enumerate(frames)]


def positions(tracks):
    return [track and round(centres(track.box)[0], 3) for track in tracks]


def test_two_hands_that_both_look_right_get_a_side_each():
    (tracks,) = run([[candidate(0.7, 0.95), candidate(0.3, 0.6), candidate(0.5, 0.5, 0.45)]])
    assert positions(tracks) == [0.3, 0.7]


def test_one_hand_found_twice_is_one_hand():
    (tracks,) = run([[candidate(0.7, 0.6), candidate(0.71, 0.45, 0.7)]])
    assert positions(tracks) == [None, 0.7]


def test_sides_stay_put_while_hands_cross_and_the_detector_wavers():
    places = np.linspace(0.3, 0.7, 31)
    doubt = np.where(np.abs(places - 0.55) < 0.03, 0.7, 0.1)  # four frames with the sides swapped
    frames = [
        [candidate(x, p, y=0.55), candidate(1 - x, 1 - p, y=0.67)]
        for x, p in zip(places, doubt, strict=True)
    ]
    assert [positions(tracks)[0] for tracks in run(frames)] == pytest.approx(places, abs=1e-3)


def test_a_wrong_first_side_is_corrected_and_leaves_no_ghost():
    assert positions(run([[candidate(0.6, 0.3)]] * 4 + [[candidate(0.6, 0.99)]] * 8)[-1]) == [
        None,
        0.6,
    ]


def test_a_hand_whose_side_is_in_doubt_keeps_the_one_that_it_has():
    wavering = 0.5 + 0.3 * np.sin(np.arange(1, 90) / 5)
    history = run([[candidate(0.6, rightness)] for rightness in wavering])
    assert all(positions(tracks) == [None, 0.6] for tracks in history)


def test_a_gap_is_bridged_for_the_stated_time():
    history = run([[candidate(0.7, 0.9)]] * 30 + [[]] * 10, bridge_seconds=0.21)
    assert [positions(tracks)[1] for tracks in history[30:]] == [0.7] * 6 + [None] * 4


def test_a_false_alarm_of_one_frame_is_not_bridged():
    assert run([[candidate(0.7, 0.9)], []])[-1] == [None, None]


def test_a_weak_detection_continues_a_track_but_starts_none():
    weak = [candidate(0.72, 0.95, 0.34)]
    assert positions(run([weak])[-1]) == [None, None]
    assert positions(run([[candidate(0.7, 0.95)], weak])[-1]) == [None, 0.72]
