import cv2
import numpy as np
import pytest
from scenes import camera_info

from emag_ros.core.camera import Camera
from emag_ros.core.errors import EmagError
from emag_ros.core.topics import info_topic_beside, is_rectified
from emag_ros.recordings.bag import Bag

MATRIX = np.array([[400.0, 0, 322], [0, 410, 236], [0, 0, 1]])
SIZE = (640, 480)
POINTS = np.array([[0, 0, 1], [0.3, -0.2, 0.5], [-0.7, 0.5, 1.0]])
RAYS = POINTS / np.linalg.norm(POINTS, axis=1, keepdims=True)


def projected(model="plumb_bob", coefficients=(0.0,) * 5):
    """POINTS in our pixels, whose origin is the image's corner."""
    project = (
        cv2.fisheye.projectPoints if model in ("equidistant", "Fisheye") else cv2.projectPoints
    )
    pixels, _ = project(POINTS[None], np.zeros(3), np.zeros(3), MATRIX, np.array(coefficients))
    return pixels.reshape(-1, 2) + 0.5


@pytest.mark.parametrize(
    ("model", "coefficients"),
    [
        ("plumb_bob", [-0.3, 0.1, 0.002, -0.001, 0.0]),
        ("rational_polynomial", [0.5, -2.6, 0.001, 0.0, 1.5, 0.4, -2.4, 1.4]),
        ("rational_polynomial", [2.2, 0.6, 0, 0, 0.01, 2.55, 1.3, 0.11, 0, 0, 0, 0, 0.002, -0.001]),
        ("radtan", [-0.3, 0.1, 0.002, -0.001]),
        ("equidistant", [0.05, -0.02, 0.01, 0.0]),
        ("Fisheye", [0.0] * 4),
    ],
)
def test_rays_undo_each_distortion_model(model, coefficients):
    camera = Camera.from_info(
        camera_info(MATRIX, SIZE, distortion_model=model, d=coefficients), SIZE
    )
    pixels = projected(model, coefficients)
    rays, slopes = camera.rays(pixels)
    assert rays == pytest.approx(RAYS, abs=1e-4)
    assert camera.project(POINTS) == pytest.approx(pixels)
    assert camera.rays(pixels + np.array([1, 0]))[0] - rays == pytest.approx(
        slopes[..., 0], abs=6e-5
    )


def test_binning_and_a_region_of_interest():
    roi = {"x_offset": 40, "y_offset": 60, "width": 400, "height": 300}
    camera = Camera.from_info(
        camera_info(MATRIX, SIZE, binning_x=2, binning_y=2, roi=roi), (200, 150)
    )
    assert camera.rays((projected() - (40, 60)) / 2)[0] == pytest.approx(RAYS, abs=1e-4)


def test_a_rectified_image_goes_by_the_projection_matrix():
    info = camera_info(
        2 * MATRIX, SIZE, d=[-0.3, 0, 0, 0, 0], p=np.column_stack([MATRIX, np.zeros(3)])
    )
    assert Camera.from_info(info, SIZE, rectified=True).rays(projected())[0] == pytest.approx(RAYS)


def test_there_is_no_ray_where_the_lens_model_folds_back():
    camera = Camera.from_info(camera_info(MATRIX, SIZE, d=[-0.3, 0, 0, 0, 0]), SIZE)
    rays, _ = camera.rays(np.array([[322.5, 236.5], [900, 236]]))
    assert rays[0] == pytest.approx([0, 0, 1])
    assert np.isnan(rays[1]).all()
    ahead, folded_in, behind, above = [0.3, 0, 1], [1.7, 0, 1], [0, 0, -1], [0, -0.9, 1]
    assert camera.sees(np.array([ahead, folded_in, behind, above])).tolist() == [1, 0, 0, 0]


def test_a_field_of_view_spans_the_width():
    (left, right), _ = Camera.from_fov(70, SIZE).rays(np.array([[0.0, 240], [640, 240]]))
    assert np.degrees(np.arccos(left @ right)) == pytest.approx(70)
    assert left == pytest.approx(right * [-1, 1, 1])


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        (camera_info(np.zeros(9), SIZE), "uncalibrated"),
        (camera_info(MATRIX, (1280, 720)), "1280 x 720, not 640 x 480"),
        (
            camera_info(MATRIX, SIZE, distortion_model="double_sphere", d=[0.0, 0.0]),
            "double_sphere",
        ),
    ],
)
def test_a_calibration_that_does_not_fit_is_refused(info, cause):
    with pytest.raises(EmagError, match=cause):
        Camera.from_info(info, SIZE)


def test_topic_conventions():
    assert info_topic_beside("/camera/camera/color/image_raw") == "/camera/camera/color/camera_info"
    assert info_topic_beside("/cam/image_raw/compressed") == "/cam/camera_info"
    assert info_topic_beside("/cam/image_raw/any_new_transport") == "/cam/camera_info"
    assert info_topic_beside("/oak/rgb/video/ffmpeg") == "/oak/rgb/camera_info"
    assert info_topic_beside("/cam/compressed") == "/cam/camera_info"
    assert info_topic_beside("image") == "camera_info"
    assert is_rectified("/cam/image_rect_color/compressed")
    assert not is_rectified("/rect/image_raw")


def test_a_real_calibration_puts_its_principal_point_on_the_axis(real_data):
    with Bag(real_data / "bags" / "aruco_images.bag") as bag:
        topics = [topic for topic, kind in bag.topics.items() if kind.endswith("CameraInfo")]
        info = bag.deserialize(next(bag.messages(topics)))
    camera = Camera.from_info(info, (info.width, info.height))
    assert camera.rays(info.k[None, [2, 5]] + 0.5)[0][0] == pytest.approx([0, 0, 1])
