"""The printed sheet: six tags, and three crosses that tie it to a robot's frame.

The sheet's frame is at its middle, with x to the right, y up and z out of the paper, in metres.
"""

import itertools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.spatial.tags import DEFAULT_DICTIONARY, Tag, codes_of

PAPERS = {"a4": (0.297, 0.210), "letter": (0.2794, 0.2159)}  # landscape
DOT = 0.0001  # the side of a printed pixel
TAG_SIZE = 0.072
TAG_CENTRES = [(x, y) for y in (0.045, -0.045) for x in (-0.09, 0.0, 0.09)]
CROSSES = {"A": (-0.125, -0.094, 0.0), "B": (0.125, -0.094, 0.0), "C": (-0.125, 0.094, 0.0)}

_TOUCH_TOLERANCE = 0.005  # a printer's "fit to page" takes 8 mm or more off A to B


@dataclass(frozen=True)
class Sheet:
    """Sheets are numbered from 0, and no two share a tag."""

    number: int = 0

    @property
    def ids(self) -> range:
        """Its tags, in reading order."""
        return range(self.number * len(TAG_CENTRES), (self.number + 1) * len(TAG_CENTRES))

    def tags(self, pose: Array) -> dict[int, Tag]:
        """Its tags, when `pose` (4, 4) leads from the sheet's frame to the cell's."""
        tags = {}
        for identity, centre in zip(self.ids, TAG_CENTRES, strict=True):
            on_sheet = np.eye(4)
            on_sheet[:2, 3] = centre
            tags[identity] = Tag(identity, TAG_SIZE, pose @ on_sheet)
        return tags

    def draw(self, paper: str = "a4") -> Array:
        """The whole page in grey, at one pixel to a `DOT`."""
        width, height = (round(side / DOT) for side in PAPERS[paper])
        page = np.full((height, width), 255, np.uint8)

        def dots(x: float, y: float) -> tuple[int, int]:
            return width // 2 + round(x / DOT), height // 2 - round(y / DOT)

        def write(text: str, x: float, y: float) -> None:
            cv2.putText(page, text, dots(x, y), cv2.FONT_HERSHEY_SIMPLEX, 1.3, (0,), 2)

        codes, side = codes_of(DEFAULT_DICTIONARY), round(TAG_SIZE / DOT)
        # OpenCV 4.7 renamed it, and Humble and Jazzy come with older ones.
        draw_tag = getattr(codes, "generateImageMarker", None) or codes.drawMarker
        for identity, (x, y) in zip(self.ids, TAG_CENTRES, strict=True):
            left, top = dots(x - TAG_SIZE / 2, y + TAG_SIZE / 2)
            page[top : top + side, left : left + side] = draw_tag(identity, side)
        for name, (x, y, _) in CROSSES.items():
            cv2.drawMarker(page, dots(x, y), (0,), cv2.MARKER_CROSS, 70, 3)
            write(name, x - math.copysign(0.007, x) - 0.0013, y - 0.0015)
        write(
            f"emag_ros sheet {self.number + 1}: tags {self.ids[0]} to {self.ids[-1]} of "
            f"{DEFAULT_DICTIONARY}, {1000 * TAG_SIZE:g} mm each",
            -0.1,
            0.0925,
        )
        write(
            "Print at 100%, not to fit. From cross A to cross B must measure "
            f"{1000 * math.dist(CROSSES['A'], CROSSES['B']):g} mm.",
            -0.1,
            -0.0955,
        )
        return page


def pose_from_touches(touched: Array) -> Array:
    """The sheet's pose (4, 4) in a frame where its crosses A, B and C are at `touched` (3, 3)."""
    for (first, one), (second, other) in itertools.combinations(
        zip(CROSSES, touched, strict=True), 2
    ):
        found, printed = math.dist(one, other), math.dist(CROSSES[first], CROSSES[second])
        if not abs(found - printed) <= _TOUCH_TOLERANCE:
            raise EmagError(
                f"crosses {first} and {second} were touched {found:.3f} m apart, but are "
                f"{printed:.3f} m apart on the sheet: give metres, in the order A, B, C, "
                "and print at 100%"
            )
    crosses = np.array(list(CROSSES.values()))
    # Kabsch's method.
    left, _, right = np.linalg.svd((touched - touched.mean(0)).T @ (crosses - crosses.mean(0)))
    pose = np.eye(4)
    pose[:3, :3] = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    pose[:3, 3] = touched.mean(0) - pose[:3, :3] @ crosses.mean(0)
    return pose
