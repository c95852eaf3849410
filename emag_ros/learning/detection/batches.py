"""Training batches for the detectors, read from disk as they are needed."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.learning.detection import heatmaps
from emag_ros.learning.detection.augment import framing, lighting, pasting, recolouring, sleeves
from emag_ros.learning.detection.augment.example import Example, Random, window
from emag_ros.learning.detection.stills import OTHER_HAND, Still, TrainingData
from emag_ros.learning.training.recipes import DetectorRecipe
from emag_ros.perception.scaling import working_size

# Aspect, and share of a whole frame's area. Crops round the hands teach as much in half the time.
_SHAPES = [(1.2, 0.46), (1.2, 0.46), (1.75, 0.44), (1, 0.4), (1.4, 0.54), (0.83, 0.46), (1.4, 0.4)]
_SHAPES += [(1, 1), (16 / 9, 1), (4 / 3, 1)]
_USUAL_GROUP = 100  # stills; one with no group is sampled as if in a group of this size
_FEWEST_CLEAR_ROWS = 128  # above a still's hands, for that part to serve as a background

# Shares of the views.
_FIRST_PERSON_BACKGROUND = 0.6  # of those on a background
_UPSIDE_DOWN = 0.05
_WITH_PARTNER = 0.05
_OCCLUDED = 0.15
_WITH_SHADOW = 0.15
_REACHING = 0.1


def sampling_weights(sources: Sequence[Sequence[Still]], shares: Sequence[float]) -> Array:
    """Each source gets its share, and in it each group a share by the root of its size."""
    weights = []
    for stills, share in zip(sources, shares, strict=True):
        sizes = {**Counter(still.group for still in stills), "": _USUAL_GROUP}
        within = np.array([still.weight * sizes[still.group] ** -0.5 for still in stills])
        weights.append(share * within / within.sum())
    return np.concatenate(weights) / sum(shares)


class DetectorBatches:
    """Gives one batch of augmented views, and the targets of a network's maps."""

    def __init__(
        self,
        data: TrainingData,
        shares: Sequence[float],
        recipe: DetectorRecipe,
        multiple: int,
        stride: int,
    ) -> None:
        self._stills = [still for stills in data.sources for still in stills]
        weights = sampling_weights(data.sources, shares)
        self._cumulative = np.cumsum(weights)
        # A whole frame with no hand is rare, and is what false boxes are learned away from.
        rows = np.array([framing.clear_rows(still.boxes, still.labels) for still in self._stills])
        clear = weights * (rows >= _FEWEST_CLEAR_ROWS) * np.where(np.isinf(rows), 4, 1)
        self._cumulative_clear = np.cumsum(clear)
        # These few are used again and again, so they stay in memory.
        self._photos = list(filter(_is_one_cutout, map(Example.read, data.photos)))
        self._backgrounds = list(map(Example.read, data.backgrounds))
        self._recipe, self._area, self._stride = recipe, recipe.side**2, stride
        self._sizes = [
            working_size(round(1000 * aspect), 1000, round(share * self._area), multiple)
            for aspect, share in _SHAPES
        ]

    def __call__(self, rng: Random, examples: range) -> dict[str, Array]:
        """Views, their targets, the scenes that they show, and the number of that set of scenes."""
        recipe = self._recipe
        step, rank = divmod(examples.start, recipe.batch_size)
        number = step % math.ceil(recipe.steps / recipe.showings)
        # The same number gives the same scenes, so that they need not be stored.
        staging = np.random.default_rng([recipe.seed, number, rank, 1])
        size = self._sizes[staging.integers(len(self._sizes))]
        views = []
        for _ in examples:
            scene = self._compose(size, staging)
            view = self._dress(scene, rng)
            targets = heatmaps.encode(view, self._stride)
            views.append({"image": view.image, "scene": scene.image, **targets})
        batch = {name: np.stack([view[name] for view in views]) for name in views[0]}
        return {**batch, "number": np.array(number)}

    def view(self, size: tuple[int, int], rng: Random) -> Example:
        """One random view, of this width and height."""
        return self._dress(self._compose(size, rng), rng)

    def _dress(self, view: Example, rng: Random) -> Example:
        """Change colours, shadows and light. Nothing moves."""
        recipe = self._recipe
        # A mask guessed from colour is rough, so it is used less.
        if rng.random() < recipe.recoloured_share * (0.4 if view.mask is None else 1):
            view = recolouring.recolour(view, self._texture(view, rng), rng)
        if len(view.hands) and view.mask is not None and rng.random() < _WITH_SHADOW:
            view = pasting.cast_shadow(view, rng)
        if len(view.hands) and rng.random() < _OCCLUDED:
            view = pasting.occlude(view, self._texture(view, rng), rng)
        return replace(view, image=lighting.relight(view.image, rng, recipe.grey_share))

    def _compose(self, size: tuple[int, int], rng: Random) -> Example:
        if self._backgrounds and rng.random() < self._recipe.empty_share:
            return self._background(size, rng)
        if self._photos and rng.random() < self._recipe.photo_share:
            return self._from_photo(size, rng)
        return self._from_still(size, rng)

    def _from_photo(self, size: tuple[int, int], rng: Random) -> Example:
        view = self._photo(size, rng)
        if sleeved := self._sleeved(view, size, rng):
            return sleeved
        if self._backgrounds and rng.random() < 0.7:
            return pasting.paste(view, self._background(size, rng), rng)
        return view

    def _from_still(self, size: tuple[int, int], rng: Random) -> Example:
        whole = self._draw(self._cumulative, rng)
        if rng.random() < _UPSIDE_DOWN:
            return self._opposite(whole, size, rng)
        if sleeved := self._sleeved(whole, size, rng):
            return sleeved
        view = framing.reframe(whole, size, self._area, rng, self._recipe.smallest_zoom)
        pasted = self._backgrounds and rng.random() < self._recipe.pasted_share
        if len(view.hands) and framing.arm_direction(whole) is not None:
            if reaches := self._backgrounds and rng.random() < _REACHING:
                view = framing.reaching(view, rng)
            if pasted or reaches:
                return pasting.paste(view, self._background(size, rng), rng)
        if self._photos and rng.random() < _WITH_PARTNER:
            partner = framing.from_opposite(self._photo(size, rng))
            assert partner.mask is not None
            if not any(partner.mask[window(box)].any() for box in view.hands):
                return replace(pasting.paste(partner, view, rng), mask=view.mask)
        return view

    def _sleeved(self, source: Example, size: tuple[int, int], rng: Random) -> Example | None:
        """For a share of the sources, those hands that can be cut out, on drawn sleeves."""
        share = self._recipe.sleeved_share
        if source.mask is None or not self._backgrounds or rng.random() >= share:
            return None
        view = sleeves.reach_into(self._background(size, rng), source, self._area, rng)
        return view if len(view.hands) else None

    def _draw(self, cumulative: Array, rng: Random) -> Example:
        place = np.searchsorted(cumulative[:-1], rng.random() * cumulative[-1], "right")
        return Example.read(self._stills[place])

    def _opposite(self, whole: Example, size: tuple[int, int], rng: Random) -> Example:
        # A partner's hands, turned over, would look like the wearer's.
        view = framing.reframe(whole, size, self._area, rng, self._recipe.smallest_zoom)
        return view if OTHER_HAND in whole.labels else framing.from_opposite(view)

    def _photo(self, size: tuple[int, int], rng: Random) -> Example:
        photo = self._photos[rng.integers(len(self._photos))]
        return framing.frame_photo(photo, size, self._area, rng)

    def _background(self, size: tuple[int, int], rng: Random) -> Example:
        if self._cumulative_clear[-1] and rng.random() < _FIRST_PERSON_BACKGROUND:
            scene = framing.above_hands(self._draw(self._cumulative_clear, rng))
            return framing.reframe(scene, size, self._area, rng, 1.1)
        return self._plain_background(size, rng)

    def _plain_background(self, size: tuple[int, int], rng: Random) -> Example:
        picture = self._backgrounds[rng.integers(len(self._backgrounds))]
        return framing.reframe(picture, size, self._area, rng, 0.9)

    def _texture(self, view: Example, rng: Random) -> Array:
        if self._backgrounds:
            return self._plain_background(view.size, rng).image
        return np.ascontiguousarray(view.image[::-1])


def _is_one_cutout(photo: Example) -> bool:
    return len(photo.hands) == 1 and framing.arm_direction(photo) is not None
