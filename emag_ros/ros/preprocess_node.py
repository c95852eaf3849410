"""The preprocess node: images in, observations out."""

from pathlib import Path
from typing import Any

from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from emag_ros.core.arrays import Array
from emag_ros.messages.reading import seconds
from emag_ros.msg import Boxes, EgoMotion, EgoObservation, PicturedObservation
from emag_ros.perception.perception import Perception
from emag_ros.ros.wiring.base import EmagNode
from emag_ros.ros.wiring.camera_feed import CameraFeed
from emag_ros.ros.wiring.debug_image import DebugImage
from emag_ros.ros.wiring.messages import MESSAGES
from emag_ros.ros.wiring.parameters import PreprocessSettings


class PreprocessNode(EmagNode[PreprocessSettings]):
    """Runs `Perception` on the newest frame."""

    def __init__(self, **options: Any) -> None:
        super().__init__("preprocess", PreprocessSettings(), **options)
        self._observations = self.advertise(EgoObservation, "observation")
        self._pictured = self.advertise(PicturedObservation, "pictured_observation")
        # Each is a field of the observation, sent on its own for message_filters users.
        self._parts = {
            name: self.advertise(kind, name)
            for name, kind in (("boxes", Boxes), ("flow", Image), ("ego_motion", EgoMotion))
        }
        self._debug_image = DebugImage(self)

    def load(self, settings: PreprocessSettings) -> None:
        """Load the detector."""
        model = Path(settings.detector_model) if settings.detector_model else None
        self._perception = Perception(
            model, settings.device, settings.mounting, settings.bridge_seconds
        )
        device = self.diagnostics.facts["device"] = self._perception.detector.model.device
        self.get_logger().info(f"detecting on {device}")

    def connect(self) -> None:
        """Subscribe to the camera."""
        self._perception.reset()
        CameraFeed(self, self.settings.image_topic, self._on_frame)
        self._debug_image.connect()
        service = self.create_service(Trigger, "reset", self._on_reset)
        self.while_active.callback(self.destroy_service, service)

    def _on_frame(self, header: Any, image: Array, began: float) -> None:
        observation = self._perception.update(image, seconds(header.stamp))
        if observation is None:
            self.diagnostics.count("skipped")
            return
        message = MESSAGES.observation(header, observation)
        self._observations.publish(message)
        if self._pictured.get_subscription_count():
            self._pictured.publish(MESSAGES.pictured_observation(message, observation.picture))
        for name, publisher in self._parts.items():
            has_content = name != "flow" or observation.flow is not None
            if has_content and publisher.get_subscription_count():
                publisher.publish(getattr(message, name))
        self._debug_image.keep(header, image, observation)
        self.diagnostics.processed(header.stamp, began)

    def _on_reset(self, _: Any, response: Any) -> Any:
        """The next observation begins a history, which resets the forecast node too."""
        self._perception.reset()
        response.success = True
        return response
