"""The sample as a robot's cell, through a cheap camera. The bench frame is its `base_link`."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.homographies import apply
from emag_ros.sample.episodes import Episode, Reaching
from emag_ros.sample.geometry import rigid_pose
from emag_ros.sample.robot import build_robot
from emag_ros.sample.scene import SampleFrame, Scene
from emag_ros.spatial.sheet import DOT, PAPERS, Sheet
from emag_ros.spatial.tags import TagMap

_SHEET_POSE = rigid_pose(np.array([-0.02, 0.17, 0]), yaw=0.08)
_ROBOT_BASE = np.array([0.24, 0.74, 0])
_REACH_TARGET = np.array([0.2, 0.5, 0.09])
_TAPE, _TAPE_WIDTH = (40, 205, 240), 0.015  # BGR, and metres
_LEAN = np.array([0, 0.08, -0.02])  # metres that the head adds to a reach
_CHIN_UP = 0.18  # radians, which keep the robot in sight while the hands work
_LOOK_AWAY = 1.3  # radians to the left
_INK, _PAPER = 35, 235  # grey levels
_SHUTTER = 1 / 60  # seconds
_DEFOCUS = 0.7  # pixels
_NOISE = 3.0  # grey levels


class Cell(Scene):
    """A bench with a sheet of tags, and a robot in a taped zone. Images have blur and noise.

    The right hand goes into the zone in each of `reaches`, which must be a second apart. In each of
    `looks_away` the head turns to the left, until the zone and most tags are out of view.
    """

    FRAME = "base_link"
    ZONE = ((0.04, 0.45, 0.0), (0.44, 0.8, 0.4))  # its lowest and highest corners, metres

    def __init__(
        self,
        seed: int = 0,
        size: tuple[int, int] = (640, 480),
        reaches: Sequence[Episode] = (Episode(3.0),),
        looks_away: Sequence[Episode] = (),
    ) -> None:
        super().__init__(seed, size)
        self.tags = TagMap(self.FRAME, Sheet().tags(_SHEET_POSE))
        self._reaches, self._looks_away = reaches, looks_away
        self._hands[1] = Reaching(self._hands[1], _REACH_TARGET, reaches)
        self._clutter = self._clutter[:1]  # the rest would lie on the sheet, or in the way
        self._page, self._page_to_bench = _print_sheet(
            self._head.home[2] / self.camera_matrix[0, 0]
        )
        grain = np.random.default_rng(seed).standard_normal((size[1] + 64, size[0] + 64, 3), "f4")
        self._grain = np.rint(_NOISE * grain).astype(np.int8)

    def camera_pose(self, t: float) -> Array:
        """(4, 4) optical frame to `base_link`, at t seconds."""
        pose = super().camera_pose(t)
        turn = _LOOK_AWAY * sum(look.progress(t) for look in self._looks_away)
        reached = sum(reach.progress(t) for reach in self._reaches)
        pose[:3, :3] = (
            rigid_pose(np.zeros(3), turn, _CHIN_UP * (1 - reached))[:3, :3] @ pose[:3, :3]
        )
        pose[:3, 3] += _LEAN * reached
        return pose

    def render(self, t: float, robot_seconds: float = 0.0) -> SampleFrame:
        """The frame at t seconds, when the robot has done `robot_seconds` of work."""
        frame = self._render_among([*self._clutter, build_robot(_ROBOT_BASE, robot_seconds)], t)
        image = cv2.filter2D(frame.image, -1, self._blur_kernel(t))
        left, top = np.random.default_rng(round(abs(t) * 1e6)).integers(64, size=2)
        grain = self._grain[top : top + self.size[1], left : left + self.size[0]]
        return replace(frame, image=cv2.add(image, grain, dtype=cv2.CV_8U))

    def _blur_kernel(self, t: float) -> Array:
        """The lens's blur, drawn out along the picture's motion while the shutter is open."""
        middle = np.array([self.size]) / 2
        streak = apply(self.homography(t - _SHUTTER / 2, t + _SHUTTER / 2), middle) - middle
        half = int(np.abs(streak).max() / 2) + 2
        offsets = np.mgrid[-half : half + 1, -half : half + 1][::-1].transpose(1, 2, 0)
        along = np.linspace(-0.5, 0.5, 4 * half)[:, None] * streak
        gaps = np.square(offsets[:, :, None] - along).sum(axis=-1)
        kernel: Array = np.exp(-gaps / (2 * _DEFOCUS**2)).sum(axis=-1)
        return kernel / kernel.sum()

    def _render_bench(self, view: Array) -> tuple[Array, Array]:
        image, depth = super()._render_bench(view)
        to_pixels = self._bench_to_pixels(view)
        page_to_pixels = to_pixels @ self._page_to_bench
        cv2.warpPerspective(
            self._page, page_to_pixels, self.size, image, borderMode=cv2.BORDER_TRANSPARENT
        )
        (left, near, _), (right, far, _) = self.ZONE
        outer = np.array([(left, near), (right, near), (right, far), (left, far)])
        inner = outer - _TAPE_WIDTH * np.sign(outer - outer.mean(axis=0))
        outlines = np.rint(16 * apply(to_pixels, np.array([outer, inner]))).astype(np.int32)
        cv2.fillPoly(image, list(outlines), _TAPE, cv2.LINE_AA, 4)
        return image, depth


def _print_sheet(pixel: float) -> tuple[Array, Array]:
    """The sheet's texture and its map (3, 3) to the bench, where a pixel is `pixel` metres."""
    # Two texels to a pixel, and smooth enough not to shimmer.
    shrink = max(round(pixel / DOT / 2), 1)
    page = cv2.resize(
        Sheet().draw(), None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA
    )
    page = cv2.convertScaleAbs(page, alpha=(_PAPER - _INK) / 255, beta=_INK)
    texel, (width, height) = shrink * DOT, PAPERS["a4"]
    to_sheet = [[texel, 0, (texel - width) / 2], [0, -texel, (height - texel) / 2], [0, 0, 1]]
    to_bench = _SHEET_POSE[np.ix_([0, 1, 3], [0, 1, 3])] @ to_sheet
    return cv2.merge([cv2.GaussianBlur(page, (0, 0), 1.0)] * 3), to_bench
