"""How a source image relates to the wearer's own view."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError

# What the picture looks like -> (mirrored, quarter turns anticlockwise that set it upright).
MOUNTINGS = {
    "upright": (False, 0),
    "turned_clockwise": (False, 1),
    "upside_down": (False, 2),
    "turned_anticlockwise": (False, 3),
    "mirrored": (True, 0),
    "mirrored_turned_clockwise": (True, 1),
    "mirrored_upside_down": (True, 2),
    "mirrored_turned_anticlockwise": (True, 3),
}


@dataclass(frozen=True)
class View:
    """An image's size and mounting.

    Forecasters work in *view units*: upright and unmirrored, with the origin at the image's centre
    and its short side 1 long. So they never meet a resolution or a mounting.
    """

    width: int
    height: int
    mounting: str = "upright"

    def __post_init__(self) -> None:
        if self.mounting not in MOUNTINGS:
            raise EmagError(
                f"mounting is {self.mounting!r}: it must be one of {', '.join(MOUNTINGS)}"
            )

    @cached_property
    def size(self) -> Array:
        """Width and height in source pixels."""
        return np.array([self.width, self.height], float)

    @cached_property
    def to_units(self) -> Array:
        """The (3, 3) map from source pixels to view units."""
        linear = self._turn / self.size.min()
        return np.vstack([np.column_stack([linear, -linear @ self.size / 2]), [0, 0, 1]])

    @cached_property
    def to_pixels(self) -> Array:
        """The (3, 3) map from view units to source pixels."""
        return np.linalg.inv(self.to_units)

    @cached_property
    def extent(self) -> Array:
        """The upright picture's width and height in view units."""
        extent: Array = np.abs(self._turn) @ self.size / self.size.min()
        return extent

    def upright(self, image: Array) -> Array:
        """A source image, of any resolution, as the wearer would see it."""
        mirrored, turns = MOUNTINGS[self.mounting]
        image = np.rot90(image, turns) if turns else image
        return np.ascontiguousarray(image[:, ::-1] if mirrored else image)

    def from_upright(self, boxes: Array) -> Array:
        """Map normalised boxes (N, 4) from the upright picture to the source image."""
        if self.mounting == "upright":
            return boxes
        corners = (boxes.reshape(-1, 2, 2) - 0.5) @ self._turn + 0.5
        return np.sort(corners, axis=1).reshape(-1, 4)

    @cached_property
    def _turn(self) -> Array:
        """The (2, 2) map from directions in the source to those in the upright picture."""
        mirrored, turns = MOUNTINGS[self.mounting]
        turn: Array = np.linalg.matrix_power(np.array([[0.0, 1.0], [-1.0, 0.0]]), turns)
        return turn * [[-1], [1]] if mirrored else turn


view_of = lru_cache(maxsize=16)(View)  # a stream's frames share one, and so its cached matrices
