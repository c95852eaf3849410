import numpy as np

from emag_ros.outputs.overlay import COLOURS, Overlay


def test_each_hand_is_drawn_in_its_colour_on_a_copy(results):
    blank = np.zeros((240, 320, 3), np.uint8)
    observation, forecast = results[40]
    drawn = Overlay().draw(blank, observation, forecast)
    assert not blank.any()
    for side, hand in forecast.hands.items():
        x, y = np.round(hand.waypoints[-1].anchored).astype(int)
        assert np.abs(drawn[y, x] - np.array(COLOURS[side])).max() < 30
        assert (drawn[round(hand.box[3])] == COLOURS[side]).all(axis=1).sum() > 15
