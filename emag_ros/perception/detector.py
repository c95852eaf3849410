"""Finds candidates for the wearer's hands, and the things that they hold, in one picture."""

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.descriptions import DetectorDescription
from emag_ros.core.models import Model
from emag_ros.core.observation import Detection
from emag_ros.core.view import View
from emag_ros.perception.detections import MAX_OBJECTS, Detections, HandDetection
from emag_ros.perception.scaling import resize, working_size

_SAME_OBJECT_IOU = 0.4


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

    def detect(self, small: Array, view: View | None = None) -> Detections:
        """Search a BGR picture that `shrink` gave. It is upright, or lies as `view` says."""
        small = view.upright(small) if view else small
        hands, objects = (batch[0] for batch in self.model.run({"image": small[None]}))
        size = np.array(small.shape[1::-1] * 2, np.float32)
        for table in hands, objects:
            boxes = (table[:, :4] / size).clip(0, 1)
            table[:, :4] = view.from_upright(boxes) if view else boxes

        kept = cv2.dnn.NMSBoxes(
            [(x1, y1, x2 - x1, y2 - y1) for x1, y1, x2, y2, _ in objects.tolist()],
            objects[:, 4].tolist(),
            self._description.object_threshold,
            _SAME_OBJECT_IOU,
        )
        held = objects[np.array(kept, int).ravel()[:MAX_OBJECTS]]
        return Detections(
            tuple(map(HandDetection, hands[:, :4], hands[:, 4].tolist(), hands[:, 5].tolist())),
            tuple(map(Detection, held[:, :4], held[:, 4].tolist())),
        )
