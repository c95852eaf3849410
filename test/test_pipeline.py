import json
from dataclasses import asdict

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import RATE, SIZE, waypoints

from emag_ros import EmagError, Pipeline, Status
from emag_ros.core.boxes import iou
from emag_ros.core.frame import Frame
from emag_ros.core.view import MOUNTINGS
from emag_ros.sample import Scene


def last_forecast(images, stamps=None, **options):
    pipeline = Pipeline(**options)
    stamps = np.arange(len(images)) / RATE if stamps is None else stamps
    return [pipeline.update(image, stamp) for image, stamp in zip(images, stamps, strict=True)][-1]


@pytest.fixture(scope="module")
def images(sample):
    return [frame.image for frame in sample[:20]]


def test_finds_the_rendered_hands_on_their_own_sides(sample, results):
    overlaps = [
        iou(np.array(hand.box), true) if hand and hand.box else 0
        for frame, (_, forecast) in zip(sample, results, strict=True)
        for hand, true in zip((forecast.left, forecast.right), frame.hand_boxes, strict=True)
    ]
    assert np.mean(np.array(overlaps) > 0.5) > 0.97


def test_forecasts_from_the_first_frame_and_then_warms_up(results):
    first, later = results[0][1], results[20][1]
    assert (first.status, first.homography, first.size) == (Status.WARMING_UP, None, SIZE)
    assert [waypoint.dt for waypoint in first.right.waypoints] == [0.25, 0.5, 0.75, 1.0]
    assert (later.status, later.frame) == (Status.OK, 20)


def test_anchored_waypoints_are_carried_back_through_the_predicted_head_motion(results):
    forecast = results[50][1]
    for waypoint, motion in zip(forecast.right.waypoints, forecast.head_motion, strict=True):
        x, y, scale = np.reshape(motion.homography, (3, 3)) @ [*waypoint.anchored, 1]
        assert (x / scale, y / scale) == pytest.approx(waypoint.xy)


def test_a_forecast_does_not_depend_on_later_frames_or_on_the_cores(sample, results):
    frames = [Frame(i, f.image, round((1 + i / RATE) * 1e9), "") for i, f in enumerate(sample[:25])]
    *_, (_, _, forecast) = Pipeline().run(frames, cores=2)
    assert waypoints(forecast) == pytest.approx(waypoints(results[24][1]), abs=1e-3)


def test_reset_forgets_the_past(images):
    pipeline = Pipeline()
    first = pipeline.update(images[0], 0.0)
    pipeline.update(images[9], 0.3)
    pipeline.reset()
    assert pipeline.update(images[0], 0.0) == first


def test_only_differences_between_stamps_matter(images):
    epoch = last_forecast(images, 1.8e9 + np.arange(len(images)) / RATE)
    assert waypoints(epoch) == pytest.approx(waypoints(last_forecast(images)), abs=0.01)


@pytest.mark.parametrize("jump", [-5.0, 60.0])
def test_a_jump_in_time_starts_a_new_history(images, jump):
    stamps = [*(10 + np.arange(19) / RATE), 10 + jump]
    jumped, fresh = last_forecast(images, stamps), last_forecast(images[-1:])
    assert jumped.status == Status.WARMING_UP
    assert waypoints(jumped) == pytest.approx(waypoints(fresh))


@pytest.mark.parametrize("late_by", [0, 2])
def test_a_repeated_or_late_stamp_is_skipped_and_the_history_kept(images, late_by):
    pipeline = Pipeline()
    for index, image in enumerate(images):
        forecast = pipeline.update(image, 1 + index / RATE)
        if index == 10:
            assert pipeline.update(images[0], 1 + (index - late_by) / RATE) is None
    assert waypoints(forecast) == pytest.approx(waypoints(last_forecast(images)), abs=1e-3)


def test_a_repeated_picture_gets_the_last_forecast_again(images):
    before, repeated = last_forecast(images), last_forecast([*images, images[-1]])
    assert (repeated.right, repeated.stamp) == (before.right, 20 / RATE)
    assert repeated.homography == (1, 0, 0, 0, 1, 0, 0, 0, 1)


def test_a_change_of_size_starts_a_new_history(images):
    forecast = last_forecast([*images, cv2.resize(images[-1], (640, 480))])
    assert (forecast.status, forecast.size, forecast.homography) == (
        Status.WARMING_UP,
        (640, 480),
        None,
    )


@pytest.mark.parametrize("scale", [0.5, 3, 12])
def test_scaling_the_image_scales_the_outputs(images, scale):
    resized = [cv2.resize(image, None, fx=scale, fy=scale) for image in images[-6:]]
    scaled, plain = last_forecast(resized), last_forecast(images[-6:])
    assert waypoints(scaled) / scale == pytest.approx(waypoints(plain), abs=5)
    ratios = waypoints(scaled, "cov")[..., 0] / waypoints(plain, "cov")[..., 0]
    assert np.median(ratios) == pytest.approx(scale**2, rel=0.35)


@pytest.mark.parametrize("size", [(456, 256), (256, 256), (270, 480), (160, 120)])
def test_boxes_are_in_source_pixels_at_any_aspect(size):
    frame = Scene(0, size).render(1.0)
    forecast = last_forecast([frame.image])
    boxes = np.array([forecast.left.box, forecast.right.box])
    assert iou(boxes, frame.hand_boxes).min() > 0.5


@pytest.mark.parametrize("mounting", MOUNTINGS)
def test_a_mounting_gives_true_sides_in_source_pixels(images, mounting):
    def as_mounted(image):
        image = image[:, ::-1] if mounting.startswith("mirrored") else image
        turns = {"_clockwise": -1, "down": 2, "anticlockwise": 1}
        return np.rot90(image, sum(n for name, n in turns.items() if mounting.endswith(name)))

    upright = last_forecast(images[-8:])
    mounted = last_forecast([as_mounted(image) for image in images[-8:]], mounting=mounting)
    origins = as_mounted(np.dstack(np.meshgrid(np.arange(SIZE[0]), np.arange(SIZE[1]))))
    columns, rows = waypoints(mounted).astype(int).transpose(2, 0, 1)
    assert origins[rows, columns] == pytest.approx(waypoints(upright), abs=3)


@pytest.mark.parametrize(("rate", "tolerance"), [(4, 9), (10, 5), (15, 4), (120, 4)])
def test_any_frame_rate_gives_nearly_the_same_forecast(scene, results, rate, tolerance):
    stamps = np.arange(2 * rate + 1) / rate
    stamps[1:-1] += np.random.default_rng(0).uniform(-0.2, 0.2, len(stamps) - 2) / rate
    forecast = last_forecast([scene.render(stamp).image for stamp in stamps], stamps)
    gaps = np.linalg.norm(waypoints(forecast) - waypoints(results[2 * RATE][1]), axis=-1)
    assert forecast.status == Status.OK
    assert gaps.mean() < tolerance


def test_gloves_and_skin_tones_of_scenes_that_training_never_saw_keep_their_sides():
    overlaps = []
    for seed in range(1000, 1016):
        frame = Scene(seed, SIZE).render(1.0)
        forecast = last_forecast([frame.image])
        for hand, true in zip((forecast.left, forecast.right), frame.hand_boxes, strict=True):
            if np.isfinite(true).all():
                overlaps.append(iou(np.array(hand.box), true) if hand else 0)
    assert np.mean(np.array(overlaps) > 0.5) > 0.9


def test_a_grey_camera_finds_the_same_hands(sample):
    grey = cv2.cvtColor(cv2.cvtColor(sample[30].image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    forecast = last_forecast([grey])
    assert iou(np.array([forecast.left.box, forecast.right.box]), sample[30].hand_boxes).min() > 0.5


def test_a_blind_camera_bridges_with_growing_doubt_and_never_reports_an_empty_bench(images):
    pipeline = Pipeline()
    seen = [pipeline.update(image, index / RATE) for index, image in enumerate(images)][-1]
    black = np.zeros_like(images[0])
    blind = [pipeline.update(black, (20 + index) / RATE) for index in range(20)]
    assert {forecast.status for forecast in blind} == {Status.DEGRADED}
    assert all(forecast.homography is None for forecast in blind)
    assert blind[10].right.box is None
    assert blind[10].right.unseen_for == pytest.approx(11 / RATE)
    assert blind[10].right.xy == pytest.approx(seen.right.xy, abs=15)
    assert blind[10].right.waypoints[0].cov[0] > seen.right.waypoints[0].cov[0]
    assert blind[16].hands == {}


def test_a_bench_without_hands_says_so(sample):
    strips = [np.ascontiguousarray(frame.image[:50]) for frame in sample[:4]]
    forecast = last_forecast(strips)
    assert (forecast.status, forecast.left, forecast.right) == (Status.NO_HANDS, None, None)


def test_tools_on_benches_that_training_never_saw_are_not_taken_for_hands():
    benches = (Scene(seed, SIZE).render_without_hands(seed % 7) for seed in range(1000, 1030))
    statuses = [last_forecast([bench.image]).status for bench in benches]
    assert statuses.count(Status.NO_HANDS) >= 29


@pytest.mark.parametrize(
    ("image", "stamp", "cause"),
    [
        (None, 0, "NoneType"),
        (np.zeros((240, 320), np.uint8), 0, r"\(240, 320\)"),
        (np.zeros((240, 320, 3), np.float32), 0, "float32"),
        (np.zeros((8, 320, 3), np.uint8), 0, "320 x 8"),
        (np.zeros((240, 320, 3), np.uint8), float("nan"), "stamp is nan"),
        (np.zeros((240, 320, 3), np.uint8), 1.7e12, "milliseconds"),
    ],
)
def test_bad_input_is_refused_by_name(image, stamp, cause):
    with pytest.raises(EmagError, match=cause):
        Pipeline().update(image, stamp)


@settings(max_examples=12)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0.0, 0.004, 0.033, 0.033, 0.25, 0.9, -0.05, -3.0, 50.0]),
            st.sampled_from([SIZE, SIZE, SIZE, (32, 32), (40, 900), (2000, 33)]),
            st.sampled_from(["scene", "scene", "black", "white", "noise"]),
        ),
        min_size=4,
        max_size=12,
    )
)
def test_any_stream_gives_finite_outputs_and_positive_definite_covariances(sample, frames):
    pipeline, stamp, rng = Pipeline(), 100.0, np.random.default_rng(0)
    for index, (step, size, content) in enumerate(frames):
        image = cv2.resize(sample[5 * index].image, size)
        others = {"black": 0, "white": 255, "noise": rng.integers(0, 256, image.shape)}
        image[:] = others.get(content, image)
        stamp += step
        if forecast := pipeline.update(image, stamp):
            json.dumps(asdict(forecast), allow_nan=False)
            for field in "cov", "anchored_cov":
                xx, xy, yy = waypoints(forecast, field).reshape(-1, 3).T
                assert (xx > 0).all()
                assert (xx * yy > xy**2).all()
