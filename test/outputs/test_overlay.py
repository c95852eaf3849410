from dataclasses import replace

import numpy as np
import pytest
from governed import RESTING, at_full_speed
from hands import CAMERA, FACING, FAR, INSIDE, seen

from emag_ros.core.frame import Frame
from emag_ros.core.observation import Observation, ObservedHand
from emag_ros.core.view import View
from emag_ros.outputs.colours import COLOURS, WHITE, zone_colour
from emag_ros.outputs.hindsight import Hindsight, Moment
from emag_ros.outputs.overlay import Overlay

BLANK = np.zeros((240, 320, 3), np.uint8)


def moment(x=200.0, time=0.0, unseen_for=0.0, pan=0.0):
    """A right hand at (x, 150) that is forecast to go up, in a picture that moves by `pan`."""
    box, hand = np.array([x - 30, 120, x + 30, 180]), seen(right=FAR).right
    path = tuple(replace(w, anchored=(x, 150 - 100 * w.dt), point=None) for w in hand.waypoints)
    hand = replace(hand, xy=(x, 150.0), waypoints=path, point=None, unseen_for=unseen_for)
    hand = replace(hand, box=None if unseen_for else tuple(box))
    shift = np.array([[1, 0, pan], [0, 1, 0], [0, 0, 1.0]])
    hands = None, ObservedHand(box, 0.9, unseen_for)
    observation = Observation(time, min(time, 0.1), View(320, 240), hands, (), shift, None, BLANK)
    return Moment(
        Frame(0, BLANK, 0, ""), observation, replace(seen(right=FAR, head=None), right=hand)
    )


def inked(pixels, colour):
    """Where pixels are that colour, or a smooth line's fainter shade of it."""
    levels = pixels.astype(float) @ colour / np.dot(colour, colour)
    return (levels > 0.5) & (np.abs(pixels - levels[..., None] * colour).max(axis=-1) < 12)


def test_a_path_and_a_box_are_drawn_on_a_copy_and_a_bridged_box_is_dashed():
    solid, dashed = (Overlay().draw(BLANK, *moment(unseen_for=gap)[1:]) for gap in (0, 0.2))
    assert not BLANK.any()
    assert inked(solid[50:150, 200], COLOURS["right"]).mean() > 0.85
    assert inked(solid[120:180, 170], COLOURS["right"]).all()
    assert 0.3 < inked(dashed[120:180, 170], COLOURS["right"]).mean() < 0.85


def test_only_one_region_is_drawn():
    _, observation, forecast, _ = moment()
    path = tuple(replace(w, anchored_cov=(1600 * w.dt, 0, 25)) for w in forecast.right.waypoints)
    forecast = replace(forecast, right=replace(forecast.right, waypoints=path))
    rows = np.flatnonzero(Overlay().draw(BLANK, observation, forecast)[30:, 150].any(axis=1)) + 30
    assert (rows.mean(), len(rows)) == pytest.approx((100, 14), abs=2)  # that of half a second


@pytest.mark.parametrize(("pan", "end"), [(0, 100), (-4, 140)])
def test_a_recording_shows_where_the_hand_went_in_this_frames_pixels(pan, end):
    drawn = []
    with Hindsight(lambda moment, image: drawn.append((moment.observation.time, image))) as draw:
        for step in range(15):
            draw.add(moment(200 - 10 * step, step / 10, pan=pan))
    assert [time for time, _ in drawn] == [step / 10 for step in range(15)]
    assert np.flatnonzero(inked(drawn[0][1][150], WHITE)).min() == pytest.approx(end, abs=2)


def test_a_zone_is_drawn_where_it_is_and_from_above_in_the_colour_of_its_chance():
    head = np.reshape(FACING, (4, 4))
    near_top_edge = (np.array([(0.6, -0.3, 0.5)]) - head[:3, 3]) @ head[:3, :3]
    x, y = CAMERA.project(near_top_edge)[0].astype(int)
    for forecast in seen(RESTING, FAR), seen(RESTING, INSIDE):
        limit = at_full_speed().give(forecast)
        drawn = Overlay().draw(BLANK, moment().observation, forecast, limit)
        zone = inked(drawn, zone_colour(limit.zones[0].chance))
        assert zone[y - 1 : y + 2, x].any()
        assert zone[35:75, :86].sum() > 40
