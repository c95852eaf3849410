"""The sample as a whole: a bench, things, two hands and the camera that watches them."""

from dataclasses import dataclass

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.sample.bench import MATS, TEXEL, TEXEL_TO_BENCH, WOODS, paint_bench
from emag_ros.sample.geometry import Body, bounding_box, rigid_pose, transform
from emag_ros.sample.hand import SKIN_TONES, Outfit, build_forearm, build_hand
from emag_ros.sample.motion import PALM_THICKNESS, HandMotion, HandTrajectory, HeadTrajectory
from emag_ros.sample.rendering import cast_shadows, draw_body
from emag_ros.sample.things import build_thing

SIDES = (-1, 1)  # left, right
LEAST_SHARE_IN_VIEW = 0.4  # of a box's area, for it to be reported


@dataclass(frozen=True)
class SampleFrame:
    """An image and the truth about it. Pairs are left, then right; boxes are x1, y1, x2, y2."""

    image: Array  # (H, W, 3) uint8 BGR
    depth: Array  # (H, W) float32 metres along the optical axis
    hand_boxes: Array  # (2, 4) pixels, fingertips to wrist; NaN when mostly out of view
    held_boxes: Array  # (2, 4) pixels; NaN when the hand holds nothing in view
    hand_points: Array  # (2, 3) hand centres in the bench frame, metres


class Scene:
    """A person at a bench, seen from their head. Seed 0 is the demo; `size` is width, height."""

    def __init__(self, seed: int = 0, size: tuple[int, int] = (640, 480)) -> None:
        self.size = width, height = size
        # Limiting both fields of view keeps the horizon out of sight at any aspect.
        focal = max(0.76 * (width * height) ** 0.5, 0.7 * height, 0.45 * width)
        self.camera_matrix: Array = np.array(
            [[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]
        )
        rng = np.random.default_rng(seed)
        if seed == 0:
            self._outfit = Outfit(SKIN_TONES[1], sleeve=np.array([135, 92, 62]))
            wood, mat, head_height, self._exposure = WOODS[0], MATS[0], 0.55, 1.0
        else:
            self._outfit = Outfit.random(rng)
            wood = rng.choice(WOODS) * rng.uniform(0.88, 1.08, 3)
            mat = rng.choice(MATS) if rng.random() < 0.4 else None
            head_height, self._exposure = rng.uniform(0.4, 0.7), rng.uniform(0.65, 1.1)
        # Detail finer than a pixel would shimmer as the head moves, and mislead optical flow.
        blur = 0.6 * head_height / (focal * TEXEL)
        self._texture = cv2.GaussianBlur(
            paint_bench(rng, wood, mat), (0, 0), blur, sigmaY=1.4 * blur
        )
        light = rng.uniform((-0.6, -0.4, 1), (0.6, 0.3, 1))
        self._light = light / np.linalg.norm(light)
        self._things = [[build_thing(rng), build_thing(rng)] for _ in SIDES]
        self._hands: list[HandMotion] = [
            HandTrajectory(
                rng, side, [thing.radii[0].max() for thing in things], 0.55 + head_height
            )
            for side, things in zip(SIDES, self._things, strict=True)
        ]
        self._head = HeadTrajectory(rng, head_height, self._hands)
        self._clutter = [
            _lay_down(build_thing(rng), x + rng.normal(0, 0.03), rng.uniform(0.3, 0.42), rng)
            for x in (-0.3, 0, 0.3)
        ]

    def camera_pose(self, t: float) -> Array:
        """(4, 4) optical frame (x right, y down, z forward) to bench frame (z up), at t seconds."""
        return self._head.pose(t)

    def hand_points(self, t: float) -> Array:
        """(2, 3) left and right hand centres in the bench frame, metres."""
        return np.array([hand.state(t).pose[:3, 3] for hand in self._hands])

    def homography(self, t0: float, t1: float) -> Array:
        """(3, 3) map from the bench's pixels at t0 to its pixels at t1."""
        before, after = (
            self._bench_to_pixels(np.linalg.inv(self.camera_pose(t))) for t in (t0, t1)
        )
        homography = after @ np.linalg.inv(before)
        return np.asarray(homography / homography[2, 2])

    def render(self, t: float) -> SampleFrame:
        """The frame at t seconds."""
        return self._render_among(self._clutter, t)

    def render_without_hands(self, t: float) -> SampleFrame:
        """The same frame with no hand or arm, so that nothing has a box."""
        return self._render_among(self._clutter, t, with_hands=False)

    def _render_among(
        self, surroundings: list[Body], t: float, with_hands: bool = True
    ) -> SampleFrame:
        view = np.linalg.inv(self.camera_pose(t))
        bodies = list(surroundings)
        hand_boxes, held_boxes = np.full((2, 2, 4), np.nan)
        for index, side in enumerate(SIDES):
            state = self._hands[index].state(t)
            for number, thing in enumerate(self._things[index]):
                in_hand = np.diag([side, 1.0, 1.0, 1.0])
                in_hand[1:3, 3] = 0.014, -thing.radii[0].max() - PALM_THICKNESS
                bodies.append(thing.moved(state.grip_poses[number] @ in_hand))
                if with_hands and number == state.held:
                    held_boxes[index] = self._box_in_view(bodies[-1].moved(view))
            if not with_hands:
                continue
            fidget = 0.07 * np.sin(1.7 * t + side + 0.9 * np.arange(5))
            hand = build_hand(side, state.curl + fidget, self._outfit).moved(state.pose)
            hand_boxes[index] = self._box_in_view(hand.moved(view))
            elbow = self._head.home * (0, 1, 0.25) + (side * 0.25, -0.12, 0)
            elbow[:2] += 0.25 * state.pose[:2, 3]
            bodies.append(hand + build_forearm(state.pose, elbow, self._outfit))

        # A body that reaches behind the lens can't be projected, and is far out of the picture.
        bodies = [body for body in bodies if transform(view, body.ends)[..., 2].min() > 0.05]
        image, depth = self._render_bench(view)
        everything = sum(bodies[1:], bodies[0])
        image = cast_shadows(image, everything, self._light, self.camera_matrix, view)
        for body in bodies:
            draw_body(
                image, depth, body.moved(view), view[:3, :3] @ self._light, self.camera_matrix
            )
        image = cv2.convertScaleAbs(image, alpha=self._exposure)
        return SampleFrame(image, depth, hand_boxes, held_boxes, self.hand_points(t))

    def _bench_to_pixels(self, view: Array) -> Array:
        return np.asarray(self.camera_matrix @ view[:3, [0, 1, 3]])

    def _render_bench(self, view: Array) -> tuple[Array, Array]:
        to_pixels = self._bench_to_pixels(view)
        image = cv2.warpPerspective(
            self._texture, to_pixels @ TEXEL_TO_BENCH, self.size, borderMode=cv2.BORDER_REFLECT
        )
        # A plane's inverse depth is linear in the pixel's coordinates.
        per_column, per_row, offset = np.linalg.inv(to_pixels)[2].tolist()
        columns, rows = (np.arange(length, dtype=np.float32) for length in self.size)
        return image, 1 / (per_column * columns + (per_row * rows[:, None] + offset))

    def _box_in_view(self, body: Body) -> Array:
        box = bounding_box(self.camera_matrix, body)
        clipped: Array = np.clip(box, 0, self.size * 2)
        share = np.prod(clipped[2:] - clipped[:2]) / np.prod(box[2:] - box[:2])
        return clipped if share >= LEAST_SHARE_IN_VIEW else np.full(4, np.nan)


def _lay_down(thing: Body, x: float, y: float, rng: np.random.Generator) -> Body:
    return thing.moved(
        rigid_pose(np.array([x, y, thing.radii[0].max()]), rng.uniform(0, 2 * np.pi))
    )
