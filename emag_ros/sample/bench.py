"""The bench: the plane z = 0, covered in planks, a cutting mat and notes."""

from collections.abc import Sequence

import cv2
import numpy as np

from emag_ros.core.arrays import Array

WIDTH, HEIGHT = 1024, 768  # texels; the texture is mirrored beyond its edges
TEXEL = 0.0014  # metres
TEXEL_TO_BENCH = np.array(
    [[TEXEL, 0, -TEXEL * WIDTH / 2], [0, -TEXEL, TEXEL * HEIGHT * 0.7], [0, 0, 1]]
)
WOODS = np.array([(168, 203, 226), (105, 150, 195), (58, 84, 125), (185, 188, 188), (88, 84, 80)])
MATS = np.array([(105, 122, 52), (140, 100, 55), (70, 68, 66), (70, 70, 150)])


def paint_bench(rng: np.random.Generator, wood: Array, mat: Array | None) -> Array:
    """The (HEIGHT, WIDTH, 3) uint8 texture, from two BGR colours."""

    def noise(columns: int, rows: int) -> Array:
        coarse = rng.standard_normal((rows, columns), dtype=np.float32)
        return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)

    rows = np.arange(HEIGHT, dtype=np.float32)[:, None]
    grain = 0.035 * np.sin(rows * 0.55 + 4 * noise(7, 14)) + 0.028 * noise(50, 330)
    plank = int(rng.integers(80, 170))
    for top in range(0, HEIGHT, plank):
        grain[top : top + plank] += rng.uniform(-0.05, 0.05)
        grain[top : top + 2] -= 0.25
    texture = cv2.merge([cv2.convertScaleAbs(1 + grain, alpha=float(level)) for level in wood])

    def ruled_sheet(centre: Array, size: Array, colour: Array, ink: Array, grid: bool) -> None:
        turn = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 5 if grid else 25), 1)[:, :2]

        def texels(points: Sequence[tuple[float, float]]) -> Array:  # with 4 fractional bits
            return np.asarray(16 * (centre + (points - size / 2) @ turn), dtype=np.int32)

        width, height = size
        outline = texels([(0, 0), (width, 0), (width, height), (0, height)])
        cv2.fillConvexPoly(texture, outline + 24, (wood * 0.6).tolist(), cv2.LINE_AA, 4)
        cv2.fillConvexPoly(texture, outline, colour.tolist(), cv2.LINE_AA, 4)
        if grid:
            lines = [[(x, 8), (x, height - 8)] for x in range(8, width, 22)]
            lines += [[(8, y), (width - 8, y)] for y in range(8, height, 22)]
        else:
            lines = [
                [(x, y + rng.normal(0, 1.2)) for x in range(8, rng.integers(30, width - 6), 3)]
                for y in range(12, height - 6, 10)
            ]
        cv2.polylines(
            texture, [texels(line) for line in lines], False, ink.tolist(), 1, cv2.LINE_AA, 4
        )

    origin = np.linalg.inv(TEXEL_TO_BENCH)[:2, 2]
    for side in (-1, 1, -1, 1):
        centre = origin + rng.uniform((230, -330), (400, 20)) * np.array([side, 1])
        paper = rng.uniform((170, 225, 230), 245)
        ruled_sheet(centre, rng.integers(60, 130, 2), paper, paper * (0.65, 0.5, 0.45), grid=False)
    if mat is not None:
        size = 22 * rng.integers((14, 9), (19, 12)) + 16
        ruled_sheet(origin + rng.normal((0, -45), 15), size, mat, mat * 0.8 + 75, grid=True)
    speckle = cv2.convertScaleAbs(3.5 * noise(340, 256) + 2.5 * noise(90, 70) + 128)
    return cv2.addWeighted(texture, 1, cv2.merge([speckle] * 3), 1, -128)
