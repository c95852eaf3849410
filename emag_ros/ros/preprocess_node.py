"""The preprocess node: images in, observations out."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from std_srvs.srv import Trigger

from emag_ros.core.arrays import Array
from emag_ros.core.clock import seconds
from emag_ros.outputs.topics import OBSERVATION_OUTPUTS, Observed
from emag_ros.perception.perception import Perception
from emag_ros.pipeline import load_tags, with_tags
from emag_ros.ros.wiring.base import EmagNode
from emag_ros.ros.wiring.camera_feed import CameraFeed
from emag_ros.ros.wiring.debug_image import DebugImage
from emag_ros.ros.wiring.messages import MESSAGES
from emag_ros.ros.wiring.outlets import Outlets
from emag_ros.ros.wiring.parameters import PreprocessSettings
from emag_ros.spatial.tag_finder import TagFinder


class PreprocessNode(EmagNode[PreprocessSettings]):
    """Runs `Perception` on the newest frame."""

    def __init__(self, **options: Any) -> None:
        super().__init__("preprocess", PreprocessSettings(), **options)
        self._outlets = Outlets(self, OBSERVATION_OUTPUTS)
        self._debug_image = DebugImage(self)

    def load(self, settings: PreprocessSettings) -> None:
        """Load the detector, and the tags to look for."""
        self._perception = Perception(
            settings.detector_model, settings.device, settings.mounting, settings.bridge_seconds
        )
        tags = load_tags(settings.tags)
        self._tag_finder = TagFinder(tags) if tags else None
        device = self.diagnostics.facts["device"] = self._perception.detector.model.device
        self.get_logger().info(f"detecting on {device}")

    def connect(self) -> None:
        """Subscribe to the camera."""
        self._perception.reset()
        self._helper = self.while_active.enter_context(ThreadPoolExecutor(1))
        CameraFeed(self, self.settings.image_topic, self._on_frame)
        self._debug_image.connect()
        service = self.create_service(Trigger, "reset", self._on_reset)
        self.while_active.callback(self.destroy_service, service)

    def _on_frame(self, header: Any, image: Array, began: float) -> None:
        observation = self._perception.update(image, seconds(header.stamp), self._helper)
        if observation is None:
            self.diagnostics.count("skipped")
            return
        observation = with_tags(observation, image, self._tag_finder)
        self._outlets.publish(Observed(MESSAGES, header, observation))
        self._debug_image.keep(header, image, observation)
        self.diagnostics.processed(header.stamp, began)

    def _on_reset(self, _: Any, response: Any) -> Any:
        """The next observation begins a history, which resets the forecast node too."""
        self._perception.reset()
        response.success = True
        return response
