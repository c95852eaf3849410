"""One pose from all the tags in a picture, passing over those that don't fit the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.camera import Camera
from emag_ros.core.observation import TagSighting
from emag_ros.core.pose import HeadPose
from emag_ros.spatial.resection import Bearings, change_between, resect
from emag_ros.spatial.tags import UNIT_CORNERS, Tag, TagMap

_CORNER_PIXELS = 0.7  # a corner's deviation; much of it is blur's bias, which lasts
_CORNER_RADIANS = 0.001  # and at least this, which is what a lens and a flat sheet allow
_LARGEST_MISS = 0.05  # of a tag's side, as the RMS over its corners
_MOST_TAGS = 8  # the largest in view; more add time and little else
_MOST_SURPRISE = 30.0  # squared Mahalanobis distance from the carried pose, with six freedoms


@dataclass(frozen=True)
class TagFit:
    """A pose, and the tags that agree on it."""

    matrix: Array  # (4, 4)
    covariance: Array  # (6, 6)
    chosen: list[int]  # indices of the tags
    misses: Array  # how far each of them is from its place, as a multiple of what is allowed


class TagsInView:
    """The tags of one picture, as bearings of their corners."""

    def __init__(self, sightings: Sequence[TagSighting], tag_map: TagMap, camera: Camera) -> None:
        rays, slopes = camera.rays(np.concatenate([seen.corners for seen in sightings]))
        quads = rays.reshape(-1, 4, 3)
        sides = np.linalg.norm(quads - quads[:, [1, 2, 3, 0]], axis=2).mean(axis=1)  # radians
        order = np.argsort(-sides)[: min(np.isfinite(sides).sum(), _MOST_TAGS)]
        self.tags = [tag_map.tags[sightings[index].id] for index in order]
        pixel = np.sqrt(np.square(slopes).sum(axis=(1, 2)) / 2)
        deviations = np.maximum(_CORNER_PIXELS * pixel, _CORNER_RADIANS)
        points = np.concatenate([tag_map.tags[seen.id].corners for seen in sightings])
        self._bearings = Bearings(points, rays, deviations)[_corners_of(order)]
        self._allowed = np.maximum(_LARGEST_MISS * sides[order], 2 * deviations[4 * order])

    def fit_near(self, carried: HeadPose) -> TagFit | None:
        """The pose that every tag and the carried pose agree on, if there is one.

        The carried pose also settles which of a lone tag's two solutions is meant.
        """
        information = np.linalg.inv(carried.covariance)
        fit = self._refined(list(range(len(self.tags))), carried.matrix, information)
        change = change_between(carried.matrix, fit.matrix)
        fits = fit.misses.max() <= 1 and change @ information @ change <= _MOST_SURPRISE
        return fit if fits else None

    def fit_majority(self) -> TagFit | None:
        """The pose that more than half of the tags agree on, if there is one."""
        fit = self._fit_afresh(list(range(len(self.tags))))
        while not fit.misses.max() <= 1:
            if len(fit.chosen) - 1 <= len(self.tags) / 2:
                return None
            # A wrong tag pulls the pose toward itself, so the largest miss may be another's.
            fits = (self._fit_afresh([i for i in fit.chosen if i != out]) for out in fit.chosen)
            fit = min(fits, key=lambda option: float(option.misses.max()))
        return fit

    def _fit_afresh(self, chosen: list[int]) -> TagFit:
        """A flat target looks much the same from two poses. Its covariance takes in the other."""
        largest = self._bearings.rays[_corners_of(chosen[:1])]
        fits = [self._refined(chosen, start) for start in _solutions(self.tags[chosen[0]], largest)]
        bearings = self._bearings[_corners_of(chosen)]
        costs = [np.square(bearings.misses(f.matrix) / bearings.deviations).sum() for f in fits]
        best, other = (fits[index] for index in np.argsort(costs))
        odds = np.exp(-abs(costs[0] - costs[1]) / 2)
        gap = change_between(best.matrix, other.matrix)
        covariance = best.covariance + odds / (1 + odds) * np.outer(gap, gap)
        return TagFit(best.matrix, covariance, chosen, best.misses)

    def _refined(self, chosen: list[int], start: Array, *information: Array) -> TagFit:
        bearings = self._bearings[_corners_of(chosen)]
        matrix, covariance = resect(bearings, start, *information)
        misses = bearings.misses(matrix)
        # Corners that fit worse than expected show a poor calibration, or a bent sheet.
        scatter = np.square(misses / bearings.deviations).sum() / (2 * len(misses) - 3)
        by_tag = np.sqrt(np.square(misses).reshape(-1, 4).mean(axis=1)) / self._allowed[chosen]
        return TagFit(matrix, covariance * max(scatter, 1), chosen, np.nan_to_num(by_tag, nan=1e9))


def _corners_of(tags: Sequence[int] | Array) -> Array:
    corners: Array = (4 * np.asarray(tags, int)[:, None] + np.arange(4)).ravel()
    return corners


def _solutions(tag: Tag, rays: Array) -> list[Array]:
    """The camera's two poses (4, 4) from which a tag's corners lie along `rays` (4, 3)."""
    _, turns, shifts, _ = cv2.solvePnPGeneric(
        tag.size * UNIT_CORNERS, rays[:, :2] / rays[:, 2:], np.eye(3), None, flags=cv2.SOLVEPNP_IPPE
    )
    poses = []
    for turn, shift in zip(turns, shifts, strict=True):
        tag_to_camera = np.vstack([np.hstack([cv2.Rodrigues(turn)[0], shift]), [0, 0, 0, 1]])
        poses.append(tag.pose @ np.linalg.inv(tag_to_camera))
    return poses
