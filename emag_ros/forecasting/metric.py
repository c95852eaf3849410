"""The second half of the pipeline: from an observation to a forecast in metres."""

from dataclasses import replace
from functools import lru_cache

from emag_ros.core.camera import Camera
from emag_ros.core.errors import EmagError
from emag_ros.core.frame import Geometry
from emag_ros.core.observation import Observation
from emag_ros.core.pose import HeadPose
from emag_ros.forecasting.forecast import Forecast, Hand
from emag_ros.forecasting.forecaster import Forecaster
from emag_ros.forecasting.locator import Locator
from emag_ros.spatial.checks import check_depth_shape
from emag_ros.spatial.pose import GivenPose, PoseSource, PoseUnknown
from emag_ros.spatial.settings import SpatialSettings
from emag_ros.spatial.tag_pose import TagPose
from emag_ros.spatial.tags import TagMap

_UNNAMED_FRAME = "world"  # of poses that come without a `target_frame`
_NO_CALIBRATION = "no rays: there is no CameraInfo, calibration or fov"

_pinhole = lru_cache(maxsize=1)(Camera.from_fov)


class MetricForecaster:
    """Forecasts in pixels, and then adds what the calibration, depth and pose allow.

    `camera` overrides the frames' own calibration, and `tags` their poses.
    Whatever is missing is flagged, never raised.
    """

    def __init__(
        self,
        forecaster: Forecaster,
        settings: SpatialSettings,
        camera: Camera | None = None,
        tags: TagMap | None = None,
    ) -> None:
        self.forecaster = forecaster
        self._settings, self._camera, self._tags = settings, camera, tags
        self._target_frame = settings.target_frame.lstrip("/")
        if tags and self._target_frame not in ("", tags.frame):
            raise EmagError(
                f"target_frame is {self._target_frame}, but the tags file places its tags in "
                f"{tags.frame}: leave target_frame out, or place them in {self._target_frame}"
            )
        self._given_pose = GivenPose()
        self._pose_source: PoseSource = TagPose(tags) if tags else self._given_pose
        self._located_by: tuple[Camera, Locator] | None = None
        self.reset()

    def reset(self) -> None:
        """Forget the past."""
        self.forecaster.reset()
        # It is empty while no pose is wanted.
        self._pose_frame = self._tags.frame if self._tags else self._target_frame
        self._wants_depth = bool(self._settings.depth_topic)

    def update(
        self, observation: Observation, geometry: Geometry, frame_id: str, frame: int = 0
    ) -> Forecast:
        """The forecast after one more observation, whose optical frame is `frame_id`."""
        if not self.forecaster.is_continued_by(observation):
            self._pose_source.reset()
            if self._located_by:
                self._located_by[1].reset()
        forecast = self.forecaster.update(observation, frame)
        self._wants_depth |= geometry.depth is not None
        if geometry.pose is not None:
            self._pose_frame = self._pose_frame or _UNNAMED_FRAME
            self._given_pose.add(observation.time, geometry.pose)

        problems = [geometry.problem]
        camera = self._calibration(geometry, forecast.size, problems)
        pose = None
        if camera:
            pose = self._head_pose(observation, camera, problems)
            depth = geometry.depth
            try:
                if depth is not None:
                    check_depth_shape(depth, forecast.size)
            except EmagError as error:
                depth = None
                problems.append(f"no depth: {error}")
            locator = self._locator(camera)
            locator.measure(observation, depth, pose)
            forecast = locator.locate(forecast, pose)
        sources = [hand.range_source for hand in forecast.hands.values()]
        forecast = replace(
            forecast,
            camera=camera,
            point_frame=self._pose_frame or (frame_id if camera else ""),
            depth_missing=self._wants_depth and any(source != "depth" for source in sources),
            problem="; ".join(filter(None, problems)),
        )
        return _with_pose(forecast, pose) if self._pose_frame else forecast

    def _calibration(
        self, geometry: Geometry, size: tuple[int, int], problems: list[str]
    ) -> Camera | None:
        if self._settings.fov:
            return _pinhole(self._settings.fov, size)
        camera = self._camera or geometry.camera
        if camera is None:
            if (self._pose_frame or self._wants_depth) and "no rays" not in geometry.problem:
                problems.append(_NO_CALIBRATION)
            return None
        try:
            return camera.fitted_to(size)
        except EmagError as error:
            problems.append(f"no rays: {error}")
            return None

    def _head_pose(
        self, observation: Observation, camera: Camera, problems: list[str]
    ) -> HeadPose | None:
        if not self._pose_frame:
            return None
        try:
            return self._pose_source.update(observation, camera)
        except PoseUnknown as error:
            problems.append(str(error))
            return None

    def _locator(self, camera: Camera) -> Locator:
        if self._located_by is None or self._located_by[0] != camera:
            self._located_by = camera, Locator(camera, self._settings.hand_size, self._tags)
        return self._located_by[1]


def _with_pose(forecast: Forecast, pose: HeadPose | None) -> Forecast:
    if pose is None:
        left, right = (hand and _without_points(hand) for hand in (forecast.left, forecast.right))
        return replace(forecast, left=left, right=right, transform_missing=True)
    return replace(
        forecast,
        head_pose=tuple(pose.matrix.ravel().tolist()),
        head_pose_cov=tuple(pose.covariance.ravel().tolist()),
        pose_source=pose.source,
        pose_age=float(pose.age),
    )


def _without_points(hand: Hand) -> Hand:
    """Drop a hand's points, since a point in the wrong frame is worse than none."""
    waypoints = tuple(replace(waypoint, point=None) for waypoint in hand.waypoints)
    return replace(
        hand, point=None, range_source=None, radius=None, velocity=None, waypoints=waypoints
    )
