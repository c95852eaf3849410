"""The colours that the pictures and the markers share, as blue, green and red levels."""

import numpy as np

Colour = tuple[int, int, int]

# Blue and orange stay apart for colour-blind readers.
COLOURS: dict[str, Colour] = {"left": (255, 190, 70), "right": (30, 150, 255)}
WHITE: Colour = (255, 255, 255)
GREY: Colour = (170, 170, 170)

_GREEN_TO_RED = np.array([(110, 210, 70), (50, 225, 245), (85, 80, 255)])


def alarm_colour(level: float | None) -> Colour:
    """From green at 0 through yellow to red at 1; grey when it is unknown."""
    if level is None:
        return GREY
    blue, green, red = (round(np.interp(level, (0, 0.5, 1), each)) for each in _GREEN_TO_RED.T)
    return blue, green, red


def zone_colour(chance: float | None) -> Colour:
    """Red from an even chance of entry."""
    return alarm_colour(chance and 2 * chance)
