"""Draws bodies into an image and its depth, and casts their shadows on the bench."""

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.sample.geometry import Body, bounding_box, project, transform

FAR = 9.0  # metres; the depth of a pixel that a body does not cover
SHADOW_WIDTH = 128  # pixels; shadows are soft, so they are drawn small


def cast_shadows(
    image: Array, body: Body, light: Array, camera_matrix: Array, bench_to_camera: Array
) -> Array:
    """Darken the bench under a body. The body and the direction to the light are in its frame."""
    height, width = image.shape[:2]
    scale = SHADOW_WIDTH / width
    fallen = transform(bench_to_camera, body.ends - body.ends[..., 2:] * light / light[2])
    ends = np.rint(16 * scale * project(camera_matrix, fallen)).astype(int)
    widths = 2 * scale * camera_matrix[0, 0] * (body.radii / fallen[..., 2]).mean(axis=1)
    lit = np.full((max(round(height * scale), 1), SHADOW_WIDTH), 255, np.uint8)
    for (start, stop), line_width in zip(ends.tolist(), widths.tolist(), strict=True):
        cv2.line(lit, start, stop, (165,), max(round(line_width), 1), cv2.LINE_AA, 4)
    soft = cv2.resize(cv2.GaussianBlur(lit, (0, 0), 1.5), (width, height))
    return cv2.multiply(image, cv2.merge([soft] * 3), scale=1 / 255)


def draw_body(image: Array, depth: Array, body: Body, light: Array, camera_matrix: Array) -> None:
    """Draw in place. The body and the unit direction to the light are in the optical frame."""
    box = bounding_box(camera_matrix, body) + np.array([-3, -3, 3, 3])
    left, top, right, bottom = np.clip(box, 0, depth.shape[::-1] * 2).astype(int).tolist()
    if right <= left or bottom <= top:
        return
    window = np.s_[top:bottom, left:right]
    window_matrix = camera_matrix - np.array([[0, 0, left], [0, 0, top], [0, 0, 0]])
    surface, capsule = _rasterise(body, window_matrix, right - left, bottom - top)
    visible = surface < depth[window]
    np.copyto(depth[window], surface, where=visible)

    palette = np.zeros((256, 1, 3), np.uint8)
    palette[1 : len(body.colours) + 1, 0] = np.clip(body.colours, 0, 255)
    # The soft edge of the outline takes the colour of its nearest capsule.
    capsule = np.where(capsule > 0, capsule, cv2.dilate(capsule, np.ones((3, 3), np.uint8)))
    colour = cv2.LUT(cv2.merge([capsule] * 3), palette)
    shade = _shade(surface, light, float(camera_matrix[0, 0]))
    shaded = cv2.multiply(colour, cv2.merge([shade] * 3), scale=1 / 200)
    opacity = cv2.GaussianBlur(visible.astype(np.float32), (3, 3), 0.6)
    image[window] = cv2.blendLinear(shaded, image[window], opacity, 1 - opacity)


def _rasterise(body: Body, camera_matrix: Array, width: int, height: int) -> tuple[Array, Array]:
    """Each pixel's depth, and the number (from 1) of the capsule that it shows."""
    surface = np.full((height, width), FAR, np.float32)
    capsule = np.zeros((height, width), np.uint8)
    columns, rows = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
    focal = float(camera_matrix[0, 0])
    centres, depths = project(camera_matrix, body.ends), body.ends[..., 2:]
    radii = focal * body.radii[..., None] / depths
    boxes = np.hstack([(centres - radii).min(axis=1), (centres + radii).max(axis=1) + 1])
    windows = np.clip(boxes, 0, (width, height) * 2).astype(int).tolist()
    for index, ends in enumerate(np.concatenate([centres, depths, radii], axis=2).tolist()):
        (x0, y0, z0, r0), (x1, y1, z1, r1) = ends
        left, top, right, bottom = windows[index]
        if right <= left or bottom <= top:
            continue
        x, y, dx, dy = columns[left:right] - x0, rows[top:bottom] - y0, x1 - x0, y1 - y0
        length_squared = dx * dx + dy * dy + 1e-6
        along = (x * (dx / length_squared) + y * (dy / length_squared)).clip(0, 1)
        bulge_squared = (
            (r0 + along * (r1 - r0)) ** 2 - (x - along * dx) ** 2 - (y - along * dy) ** 2
        )
        z = (z0 + along * (z1 - z0)) * (1 - np.sqrt(np.abs(bulge_squared)) / focal)
        nearest = (bulge_squared > 0) & (z < surface[top:bottom, left:right])
        np.copyto(surface[top:bottom, left:right], z, where=nearest)
        capsule[top:bottom, left:right][nearest] = index + 1
    return surface, capsule


def _shade(surface: Array, light: Array, focal: float) -> Array:
    """Brightness as uint8, 200 for a colour's own. Smoothing melts the capsules into one skin."""
    covered = (surface < FAR).astype(np.float32)
    kernel = (2 * round(focal / 150) + 1,) * 2
    weight = cv2.GaussianBlur(covered, kernel, 0) + 1e-6
    smooth = cv2.GaussianBlur(surface * covered, kernel, 0) / weight + 1e-3
    slope_x = cv2.Sobel(smooth, cv2.CV_32F, 1, 0, scale=focal / 8) / smooth
    slope_y = cv2.Sobel(smooth, cv2.CV_32F, 0, 1, scale=focal / 8) / smooth
    facing = weight / np.sqrt(1 + slope_x**2 + slope_y**2)  # falls away at the outline
    x, y, z = light.tolist()
    diffuse = np.maximum((slope_x * x + slope_y * y - z) * facing, 0)
    sheen = np.square(np.square(np.square(np.square(diffuse))))
    brightness: Array = 0.42 + 0.16 * facing + 0.44 * diffuse + 0.07 * sheen
    return cv2.convertScaleAbs(brightness, alpha=200)
