"""Training batches for the detector, read from disk as they are needed."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.learning.detection import augment, heatmaps
from emag_ros.learning.detection.coco import Still
from emag_ros.learning.detection.network import DetectorNetwork
from emag_ros.learning.training.recipes import DetectorRecipe
from emag_ros.perception.scaling import working_size

# Width, height. Crops round the hands teach as much as whole frames, in half the time.
_CROPS = [(192, 160), (192, 160), (224, 128), (160, 160), (224, 160), (160, 192)]
_ASPECTS = [(1, 1), (16, 9), (4, 3)]  # of whole frames
_GLOVE_SHARE = 0.15


def sampling_weights(sources: Sequence[tuple[Sequence[Still], float]]) -> Array:
    """Each source gets its share, and in it each group a share by the root of its size."""
    weights = []
    for stills, share in sources:
        sizes = Counter(still.group for still in stills)
        within = np.array([sizes[still.group] ** -0.5 for still in stills])
        weights.append(share * within / within.sum())
    return np.concatenate(weights) / sum(share for _, share in sources)


class DetectorBatches:
    """Gives one batch of augmented views and their targets."""

    def __init__(
        self, sources: Sequence[tuple[Sequence[Still], float]], recipe: DetectorRecipe
    ) -> None:
        self._stills = [still for stills, _ in sources for still in stills]
        self._weights = sampling_weights(sources)
        self._recipe, self._area = recipe, recipe.side**2
        whole_frames = [
            working_size(*shape, self._area, DetectorNetwork.multiple) for shape in _ASPECTS
        ]
        self._sizes = _CROPS + whole_frames

    def __call__(self, rng: np.random.Generator, examples: range) -> dict[str, Array]:
        size = self._sizes[rng.integers(len(self._sizes))]
        chosen = rng.choice(len(self._stills), len(examples), p=self._weights)
        views = [self._view(self._stills[index], size, rng) for index in chosen]
        return {name: np.stack([view[name] for view in views]) for name in views[0]}

    def _view(
        self, still: Still, size: tuple[int, int], rng: np.random.Generator
    ) -> dict[str, Array]:
        image, boxes, labels = augment.reframe(
            still.read(),
            still.boxes,
            still.labels,
            size,
            self._area,
            rng,
            self._recipe.smallest_zoom,
        )
        if rng.random() < _GLOVE_SHARE:
            image = augment.put_on_gloves(image, boxes, labels, rng)
        targets = heatmaps.encode(still, boxes, labels, size, DetectorNetwork.stride)
        return {"image": augment.relight(image, rng, self._recipe.grey_share), **targets}
