"""Finds candidates for the wearer's hands, and the things that they hold, in one picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import extents
from emag_ros.core.descriptions import DetectorDescription
from emag_ros.core.models import Model
from emag_ros.perception.scaling import resize, working_size

MAX_OBJECTS = 2
_SAME_OBJECT_IOU = 0.4


@dataclass(frozen=True)
class Detections:
    """Best first, with boxes normalised by the picture's width and height."""

    hands: Array  # (K, 6): box, score, probability of being a right hand. The tracker chooses.
    objects: Array  # (N, 5): box, score; N is at most MAX_OBJECTS


class Detector:
    """Runs a detector model. docs/training.md describes what such a file must hold."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._description = DetectorDescription.of(model.description)
        self.hand_threshold = self._description.hand_threshold

    def shrink(self, image: Array) -> Array:
        """The picture at the size that the model wants, which keeps its aspect."""
        height, width = image.shape[:2]
        area, multiple = self._description.area, self._description.multiple
        return resize(image, working_size(width, height, area, multiple))

    def detect(self, small: Array) -> Detections:
        """Search an upright BGR picture that `shrink` gave."""
        hands, objects = (batch[0] for batch in self.model.run({"image": small[None]}))
        size = small.shape[1::-1] * 2
        for table in hands, objects:
            table[:, :4] = np.clip(table[:, :4] / size, 0, 1)

        kept = cv2.dnn.NMSBoxes(
            np.column_stack([objects[:, :2], extents(objects)]).tolist(),
            objects[:, 4].tolist(),
            self._description.object_threshold,
            _SAME_OBJECT_IOU,
        )
        return Detections(hands, objects[np.array(kept, int).ravel()[:MAX_OBJECTS]])
