"""Finds candidates for the wearer's hands, and the things that they hold, in one picture."""

import cv2
import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import extents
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
        size = small.shape[1::-1] * 2
        for table in hands, objects:
            table[:, :4] = np.clip(table[:, :4] / size, 0, 1)
            if view:
                table[:, :4] = view.from_upright(table[:, :4])

        kept = cv2.dnn.NMSBoxes(
            np.column_stack([objects[:, :2], extents(objects)]).tolist(),
            objects[:, 4].tolist(),
            self._description.object_threshold,
            _SAME_OBJECT_IOU,
        )
        held = objects[np.array(kept, int).ravel()[:MAX_OBJECTS]]
        return Detections(
            tuple(map(HandDetection, hands[:, :4], hands[:, 4].tolist(), hands[:, 5].tolist())),
            tuple(map(Detection, held[:, :4], held[:, 4].tolist())),
        )
