import cv2
import numpy as np
import pytest
from scenes import RATE

from emag_ros import EmagError, Pipeline, Status


def reasons(images, stamps=None):
    pipeline = Pipeline(forecast_model="hold")
    stamps = stamps or [1 + index / RATE for index in range(len(images))]
    forecasts = [pipeline.update(image, stamp) for image, stamp in zip(images, stamps, strict=True)]
    assert all((f.status == Status.DEGRADED) == bool(f.degraded_reason) for f in forecasts)
    return [forecast.degraded_reason for forecast in forecasts]


def noisy(image, deviation, seed=0):
    noise = np.random.default_rng(seed).normal(0, deviation, image.shape)
    return np.clip(image + noise, 0, 255).round().astype(np.uint8)


def test_a_frozen_camera_is_degraded_within_half_a_second_until_it_thaws(sample):
    found = reasons([sample[0].image, *[sample[1].image] * 14, sample[2].image])
    assert found[:8] == [""] * 8
    assert found[-4:] == ["frozen", "frozen", "frozen", ""]


def test_a_burnt_in_clock_or_a_jump_in_time_does_not_hide_a_frozen_camera(sample):
    images = [sample[0].image.copy() for _ in range(3)]
    for index, image in enumerate(images):
        cv2.putText(image, f"12:00:0{index}", (5, 15), 0, 0.4, (255, 255, 255))
    assert reasons(images, [1, 1.2, 50]) == ["", "", "frozen"]


def test_a_still_scene_with_faint_sensor_noise_is_live(sample):
    image = cv2.resize(sample[0].image, (960, 720))
    assert reasons([noisy(image, 0.5, seed) for seed in range(3)], [1, 1.4, 1.8]) == [""] * 3


@pytest.mark.parametrize("kind", ["black", "white", "dark noise", "noise", "smeared", "gradient"])
def test_a_blind_camera_is_degraded_from_its_first_frame(sample, kind):
    image = sample[0].image
    blind = {
        "black": image * 0,
        "white": image * 0 + 255,
        "dark noise": noisy(image * 0 + 12, 6),
        "noise": noisy(image * 0 + 128, 60),
        "smeared": noisy(cv2.GaussianBlur(image, (0, 0), 10), 2),
        "gradient": image * 0 + np.arange(240, dtype=np.uint8)[:, None, None],
    }[kind]
    assert reasons([blind, cv2.resize(blind, (256, 256))]) == ["blind"] * 2


def test_a_dim_or_slightly_soft_picture_is_not_blind(sample):
    image = sample[0].image
    assert reasons([image // 5]) == reasons([cv2.GaussianBlur(image, (0, 0), 2)]) == [""]


def test_side_by_side_stereo_is_refused_and_a_wide_picture_is_not(sample):
    image, depth = sample[0].image, np.nan_to_num(sample[0].depth, nan=1)
    rows, columns = np.indices(depth.shape, np.float32)
    right = cv2.remap(image, columns + 210 * 0.06 / depth, rows, cv2.INTER_LINEAR)
    with pytest.raises(EmagError, match="640 x 240 image is side-by-side stereo"):
        reasons([np.hstack([image, right])])
    assert reasons([image[100:]]) == [""]
