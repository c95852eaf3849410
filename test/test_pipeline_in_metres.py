import numpy as np
import pytest
from scenes import RATE, SIZE

from emag_ros import Camera, EmagError, Pipeline
from emag_ros.core.frame import Frame


def test_without_a_pose_points_are_in_the_optical_frame(scene, sample):
    forecast = Pipeline(camera=Camera(scene.camera_matrix)).update(
        sample[0].image, 0, sample[0].depth
    )
    true = np.linalg.inv(scene.camera_pose(0)) @ [*sample[0].hand_points[0], 1]
    assert forecast.left.point.xyz == pytest.approx(true[:3], abs=0.04)
    assert (forecast.point_frame, forecast.head_pose) == ("camera", None)
    assert (forecast.depth_missing, forecast.transform_missing, forecast.problem) == (0, 0, "")


def test_once_poses_have_come_points_never_fall_back_to_the_optical_frame(scene, sample):
    pipeline = Pipeline(camera=Camera(scene.camera_matrix))
    pipeline.update(sample[0].image, 1, sample[0].depth, scene.camera_pose(0))
    held, lost = (pipeline.update(sample[i].image, 1 + i / RATE, sample[i].depth) for i in (8, 10))
    assert (held.point_frame, held.pose_age) == ("world", pytest.approx(8 / RATE))
    assert (lost.point_frame, lost.transform_missing, lost.right.points) == ("world", True, [])


def test_a_new_history_keeps_neither_the_pose_nor_the_depth(scene, sample):
    pipeline = Pipeline(camera=Camera(scene.camera_matrix))
    pipeline.update(sample[0].image, 9, sample[0].depth, scene.camera_pose(0))
    forecast = pipeline.update(sample[1].image, 8.6)
    assert (forecast.transform_missing, forecast.depth_missing) == (True, True)


def test_a_target_frame_without_a_calibration_says_what_is_missing(sample):
    forecast = Pipeline(target_frame="base_link").update(sample[0].image, 0)
    assert forecast.transform_missing
    assert "no CameraInfo, calibration or fov" in forecast.problem


@pytest.mark.parametrize(
    ("options", "given", "cause"),
    [
        ({}, {"depth": np.ones((240, 320))}, "need a calibration"),
        ({"camera": Camera.from_fov(70, (640, 480))}, {}, "640 x 480, not 320 x 240"),
        ({"fov": 70}, {"depth": np.ones((320, 240))}, "240 x 320: not aligned"),
        ({"fov": 70}, {"depth": np.ones((240, 320), np.uint8)}, "uint8"),
        ({"fov": 70}, {"depth": np.full((240, 320), 600.0)}, "not millimetres"),
        ({"camera": np.eye(3)}, {}, "must be an emag_ros.Camera"),
        ({"fov": 70}, {"pose": np.eye(3)}, "4 x 4"),
        ({"fov": 70}, {"pose": np.eye(4) + np.eye(4, k=-3)}, "last column"),
        ({"fov": 70}, {"pose": np.diag([1, 1, -1, 1])}, "not rigid"),
    ],
)
def test_a_callers_mistake_is_named(sample, options, given, cause):
    with pytest.raises(EmagError, match=cause):
        Pipeline(forecast_model="hold", **options).update(sample[0].image, 0, **given)


def test_a_recordings_calibration_may_change_and_its_misshapen_depth_is_only_flagged(sample):
    frames = [
        Frame(
            i,
            sample[i].image,
            i * 10**8,
            "optical",
            camera=Camera.from_fov(fov, SIZE),
            depth=np.full((32, 32), 0.3),
        )
        for i, fov in enumerate((60, 90))
    ]
    *_, (_, _, forecast) = Pipeline(forecast_model="hold").run(frames)
    waypoint = forecast.right.waypoints[0]
    assert frames[1].camera.project([waypoint.ray])[0] == pytest.approx(waypoint.anchored, abs=0.02)
    assert forecast.depth_missing
    assert "32 x 32: not aligned" in forecast.problem
