"""What turns pixels into metres: the same settings for the nodes, the command and Python."""

from dataclasses import dataclass

from emag_ros.core.errors import EmagError
from emag_ros.core.limits import FIELD_OF_VIEW
from emag_ros.core.settings import Settings, setting

_SMALLEST_HAND = 0.07  # metres


@dataclass(frozen=True)
class SpatialSettings(Settings):
    """Where the calibration, the depth and the head's pose come from."""

    camera_info_topic: str = setting("", "Empty for the `camera_info` beside `image_topic`.")
    calibration: str = setting("", "A ROS camera YAML file, in place of the CameraInfo.")
    fov: float = setting(
        0.0,
        "Degrees across the image, in place of a calibration. 0 for none.",
        (0.0, FIELD_OF_VIEW[1]),
    )
    depth_topic: str = setting("", "Depth aligned with the images, for 3D points. Empty for none.")
    depth_slop: float = setting(
        0.02, "Seconds by which the stamps of a depth image and its frame may differ.", (0.0, 0.5)
    )
    target_frame: str = setting("", "The TF frame of the 3D points. Empty for the optical frame.")
    tags: str = setting(
        "", "A tags file. The head's pose then comes from printed tags, not from TF."
    )
    hand_size: float = setting(
        0.0,
        "Metres: 0.73 of the hand's length from wrist to fingertip. 0 for an average adult's.",
        (0.0, 0.25),
    )

    @property
    def tf_frame(self) -> str:
        """The frame in which TF is to give the head's pose; empty if it is not."""
        return "" if self.tags else self.target_frame

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.calibration and self.fov:
            raise EmagError("calibration and fov both describe the camera: give only one")
        if 0 < self.fov < FIELD_OF_VIEW[0]:
            raise EmagError(
                f"fov is {self.fov}: it must be in degrees, and at least {FIELD_OF_VIEW[0]:g}"
            )
        if 0 < self.hand_size < _SMALLEST_HAND:
            raise EmagError(
                f"hand_size is {self.hand_size}: it must be at least {_SMALLEST_HAND} m"
            )
