"""Finds tags in the picture: often where they were, and now and then everywhere."""

import math

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.homographies import apply
from emag_ros.core.observation import Observation, TagSighting
from emag_ros.spatial.tags import TagMap, codes_of

# Seconds between searches. Lost tags' places are searched on every frame.
_PLACES_EVERY = 0.09
_WHOLE_EVERY, _WHOLE_EVERY_WHEN_LOST = 0.5, 0.09
_REMEMBERED_FOR = 2.0  # seconds for which a hidden tag's place is still searched
_MARGIN = 0.6  # round the places, in sides of a tag

# Lengths are in pixels of the reduced picture that is searched.
_WHOLE_SIDE = 720  # the most that the whole picture's short side keeps
_TAG_SIDE = 32  # the least that a followed tag keeps
_SHORTEST_OUTLINE = 48
_THRESHOLD_WINDOW, _THRESHOLD_OFFSET = 9, 10
_REFINEMENT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)


class TagFinder:
    """Give it each frame with its observation, in order. It needs no calibration."""

    def __init__(self, tag_map: TagMap) -> None:
        self._ids = set(tag_map.tags)
        self._codes = codes_of(tag_map.dictionary)
        self.reset()

    def reset(self) -> None:
        """Forget where the tags were."""
        self._places: dict[int, tuple[float, Array]] = {}  # when each was seen, and its corners now
        self._searched_whole = -math.inf
        self._last_found: float | None = None  # None once a search has found nothing

    def find(self, image: Array, observation: Observation) -> tuple[TagSighting, ...] | None:
        """The cell's tags in a BGR image. None if it wasn't searched."""
        if observation.interval == 0:
            self.reset()
        now, motion = observation.time, observation.homography
        self._places = {
            identity: (seen, corners if motion is None else apply(motion, corners))
            for identity, (seen, corners) in self._places.items()
            if now - seen < _REMEMBERED_FOR
        }
        pause = _WHOLE_EVERY_WHEN_LOST if self._last_found is None else _WHOLE_EVERY
        if motion is None or now - self._searched_whole >= pause:
            self._searched_whole = now
            found = self._search(image, math.ceil(min(image.shape[:2]) / _WHOLE_SIDE))
        elif self._places and (self._last_found is None or now - self._last_found >= _PLACES_EVERY):
            found = self._search_places(image)
        else:
            return None
        self._last_found = now if found else None
        self._places.update({tag.id: (now, tag.corners) for tag in found})
        return found

    def _search_places(self, image: Array) -> tuple[TagSighting, ...]:
        places = np.array([corners for _, corners in self._places.values()])
        sides = np.linalg.norm(places - places[:, [1, 2, 3, 0]], axis=2)
        margin = _MARGIN * sides.max()
        window = np.array([places.min(axis=(0, 1)) - margin, places.max(axis=(0, 1)) + margin])
        (left, top), (right, bottom) = window.clip(0, image.shape[1::-1]).astype(int).tolist()
        reduction = max(int(sides.min() / _TAG_SIDE), 1)
        return self._search(image[top:bottom, left:right], reduction, (left, top))

    def _search(
        self, image: Array, reduction: int, origin: tuple[int, int] = (0, 0)
    ) -> tuple[TagSighting, ...]:
        height, width = (side // reduction for side in image.shape[:2])
        if min(height, width) < _TAG_SIDE:
            return ()
        grey = cv2.cvtColor(image[: height * reduction, : width * reduction], cv2.COLOR_BGR2GRAY)
        if reduction > 1:
            grey = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
        sightings = []
        for identity, corners in self._detect(grey):
            # Within the black border, or the code's own corners would pull at it.
            cell = cv2.arcLength(corners, closed=True) / 4 / (self._codes.markerSize + 2)
            reach = min(max(round(0.7 * cell), 2), 5)
            refined = cv2.cornerSubPix(grey, corners, (reach, reach), (-1, -1), _REFINEMENT)
            in_source = (refined.reshape(4, 2).astype(float) + 0.5) * reduction + origin
            sightings.append(TagSighting(identity, in_source))
        return tuple(sightings)

    def _detect(self, grey: Array) -> list[tuple[int, Array]]:
        # OpenCV 4.7 renamed these, and Humble and Jazzy come with older ones.
        create = getattr(cv2.aruco, "DetectorParameters_create", None)
        parameters = create() if create else cv2.aruco.DetectorParameters()
        parameters.adaptiveThreshWinSizeMin = _THRESHOLD_WINDOW
        parameters.adaptiveThreshWinSizeMax = _THRESHOLD_WINDOW
        if cv2.__version__.startswith("4.5."):  # Humble's keeps only outlines that it finds twice
            parameters.adaptiveThreshWinSizeMax += 1
            parameters.adaptiveThreshWinSizeStep = 1
        parameters.adaptiveThreshConstant = _THRESHOLD_OFFSET
        parameters.minMarkerPerimeterRate = _SHORTEST_OUTLINE / max(grey.shape)
        if create:
            corners, ids, _ = cv2.aruco.detectMarkers(grey, self._codes, parameters=parameters)  # type: ignore[attr-defined]
        else:
            corners, ids, _ = cv2.aruco.ArucoDetector(self._codes, parameters).detectMarkers(grey)
        found = zip([] if ids is None else ids.ravel().tolist(), corners, strict=True)
        return [(identity, quad) for identity, quad in found if identity in self._ids]
