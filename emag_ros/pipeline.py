"""Frames in, forecasts out. The nodes and the command are made of the same two halves."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from emag_ros.core.arrays import Array
from emag_ros.core.camera import Camera
from emag_ros.core.clock import StampUnits
from emag_ros.core.errors import EmagError
from emag_ros.core.frame import Frame, Geometry
from emag_ros.core.observation import Observation
from emag_ros.forecasting.forecast import Forecast
from emag_ros.forecasting.forecaster import Forecaster
from emag_ros.forecasting.metric import MetricForecaster
from emag_ros.forecasting.prediction import load_forecast_model
from emag_ros.perception.lookahead import observe_frames
from emag_ros.perception.perception import Perception
from emag_ros.perception.tracker import BRIDGE_SECONDS
from emag_ros.spatial.checks import check_depth_shape, depth_in_metres, rigid_pose
from emag_ros.spatial.settings import SpatialSettings
from emag_ros.spatial.tag_finder import TagFinder
from emag_ros.spatial.tags import TagMap, read_tags

_OPTICAL_FRAME = "camera"


class Pipeline:
    """Perception and forecasting for one camera, in pixels and, given a calibration, in metres.

    `detector_model` is `fast`, `accurate` or a model file.
    `forecast_model` is `default`, a model file, or a classical baseline: hold, mean, cvm or kf.
    `device` is auto, cpu, cuda or tensorrt. `mounting` is one of `core.view.MOUNTINGS`.
    `camera` is a calibration or its file; `fov`, in degrees across the image, stands in for one.
    `tags` is a tags file, which then gives the head's pose. `hand_size` is the wearer's, in metres.
    `target_frame` names the frame that the poses lead into. `depth_topic` says that the frames of
    `run` should have depth, so that its absence is flagged from the first.
    """

    def __init__(
        self,
        *,
        detector_model: str | Path | None = None,
        forecast_model: str | Path = "default",
        device: str = "auto",
        mounting: str = "upright",
        bridge_seconds: float = BRIDGE_SECONDS,
        camera: Camera | str | Path | None = None,
        fov: float | None = None,
        tags: TagMap | str | Path | None = None,
        hand_size: float = 0.0,
        target_frame: str = "",
        depth_topic: str = "",
    ) -> None:
        if not isinstance(camera, Camera | str | Path | None):
            raise EmagError(
                f"camera is a {type(camera).__name__}: it must be an emag_ros.Camera or a file"
            )
        if camera and fov:
            raise EmagError("camera and fov both describe the camera: give only one")
        self._camera = Camera.from_file(camera) if isinstance(camera, str | Path) else camera
        self._settings = SpatialSettings(
            fov=fov or 0.0, hand_size=hand_size, target_frame=target_frame, depth_topic=depth_topic
        )
        tag_map = tags if isinstance(tags, TagMap) else load_tags(tags)
        self._tag_finder = TagFinder(tag_map) if tag_map else None
        self.perception = Perception(detector_model, device, mounting, bridge_seconds)
        self.forecaster = Forecaster(load_forecast_model(forecast_model, device))
        self._metric = MetricForecaster(self.forecaster, self._settings, self._camera, tag_map)
        self.reset()

    def reset(self) -> None:
        """Forget the past: the next frame is frame 0."""
        self.perception.reset()
        self._metric.reset()
        self._units = StampUnits()
        self._frames = 0

    def update(
        self,
        bgr_image: Array,
        stamp_seconds: float,
        depth: Array | None = None,
        pose: Array | None = None,
    ) -> Forecast | None:
        """Forecast from one more (H, W, 3) uint8 frame; None if its stamp is repeated or late.

        `depth` is aligned with the frame, at any resolution: metres as floats, or millimetres as
        uint16. `pose` (4, 4) leads from the optical frame into the one that points are wanted in.
        """
        self._units.check(stamp_seconds)
        detected = self.perception.detect(bgr_image)
        geometry = self._geometry(depth, pose, (detected.view.width, detected.view.height))
        observation = self.perception.observe(detected, stamp_seconds)
        self._frames += 1
        if observation is None:
            return None
        observation = with_tags(observation, bgr_image, self._tag_finder)
        return self._metric.update(observation, geometry, _OPTICAL_FRAME, self._frames - 1)

    def run(
        self, frames: Iterable[Frame], cores: int = 1
    ) -> Iterator[tuple[Frame, Observation, Forecast]]:
        """`update` on each frame of a recording, with the same results on any number of cores."""
        for frame, seen in observe_frames(self.perception, frames, cores):
            observation = with_tags(seen, frame.image, self._tag_finder)
            if self._camera:
                self._camera.fitted_to((observation.view.width, observation.view.height))
            yield (
                frame,
                observation,
                self._metric.update(observation, frame, frame.frame_id, frame.index),
            )

    def _geometry(self, depth: Array | None, pose: Array | None, size: tuple[int, int]) -> Geometry:
        """A caller's mistakes are raised, where a sensor's would only be flagged."""
        if self._camera:
            self._camera.fitted_to(size)
        elif not self._settings.fov and (self._tag_finder or depth is not None or pose is not None):
            raise EmagError(
                "depth, poses and tags need a calibration: give the Pipeline a camera or a fov"
            )
        if self._tag_finder and pose is not None:
            raise EmagError("tags and pose both give the head's pose: give only one")
        if depth is not None:
            depth = depth_in_metres(depth)
            check_depth_shape(depth, size)
        return Geometry(depth=depth, pose=None if pose is None else rigid_pose(pose))


def load_tags(path: str | Path | None) -> TagMap | None:
    """Read the tags file, if one is named."""
    return read_tags(Path(path).expanduser()) if path else None


def with_tags(observation: Observation, image: Array, finder: TagFinder | None) -> Observation:
    """Add the tags to an observation. They need the full image, which goes no further."""
    return replace(observation, tags=finder.find(image, observation)) if finder else observation
