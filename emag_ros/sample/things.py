"""Things to pick up. Each lies along its x axis, with the middle of its grip at the origin."""

import numpy as np

from emag_ros.sample.geometry import Body, chain

PAINTS = np.array(
    [(45, 50, 205), (40, 150, 245), (70, 165, 75), (190, 115, 40), (50, 205, 235), (140, 70, 120)]
)
STEEL, RUBBER = np.array([190, 185, 180]), np.array([55, 52, 50])


def build_thing(rng: np.random.Generator) -> Body:
    """A ball, a screwdriver, a bottle or a mallet. The first capsule is the grip."""
    paint = rng.choice(PAINTS) * rng.uniform(0.8, 1.05, 3)
    parts = (  # from x, y; to x, y; the two radii, all in millimetres; colour
        [(0, 0, 6, 0, 33, 32, paint)],
        [(-40, 0, 30, 0, 17, 19, paint), (-52, 0, -42, 0, 12, 16, RUBBER),
         (-115, 0, -55, 0, 3, 4, STEEL)],
        [(-35, 0, 35, 0, 27, 27, paint), (-70, 0, -40, 0, 11, 22, paint),
         (-82, 0, -74, 0, 13, 13, STEEL)],
        [(-25, 0, 45, 0, 15, 17, paint), (-80, 0, -25, 0, 9, 11, STEEL),
         (-85, -22, -85, 22, 17, 17, RUBBER)],
    )[rng.integers(4)]  # fmt: skip
    limbs = [
        chain(np.array([(x0, y0, 0), (x1, y1, 0)]) / 1000, np.array([r0, r1]) / 1000, colour)
        for x0, y0, x1, y1, r0, r1, colour in parts
    ]
    return sum(limbs[1:], limbs[0])
