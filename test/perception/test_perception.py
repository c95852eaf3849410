from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import cv2
import numpy as np
import pytest
from scenes import RATE, SIZE

from emag_ros.core.observation import Detection
from emag_ros.learning.scoring.known_warps import corner_error, warped
from emag_ros.perception.detections import Detections, HandDetection
from emag_ros.perception.ego_motion import estimate_homography
from emag_ros.perception.perception import Perception
from emag_ros.perception.scaling import resize


def second_observation(first, second, interval=1 / RATE):
    perception = Perception()
    perception.update(first, 1.0)
    return perception.update(second, 1.0 + interval)


def test_the_homography_is_the_benchs_true_motion_despite_the_hands(scene, results):
    errors = [
        corner_error(seen.homography, scene.homography((i - 1) / RATE, i / RATE), np.array(SIZE))
        for i, (seen, _) in enumerate(results)
        if i
    ]
    assert np.median(errors) < 0.5
    assert max(errors) < 2


@pytest.mark.parametrize("interval", [1 / 30, 1 / 10])
def test_flow_is_in_source_pixels_a_second(sample, interval):
    shift = np.array([[1, 0, 6.0], [0, 1, -3.0], [0, 0, 1]])
    observation = second_observation(sample[0].image, warped(sample[0].image, shift), interval)
    assert np.median(observation.flow, axis=(0, 1)) * interval == pytest.approx([6, -3], abs=0.2)
    assert corner_error(observation.homography, shift, np.array(SIZE)) < 0.75


def test_a_helper_thread_changes_no_observation(sample):
    images = [sample[index].image for index in (0, 2, 4, 4, 6, 8, 10, 12, 14, 16)]
    images[6:8] = [np.ascontiguousarray(image[:, :200]) for image in images[6:8]]
    stamps = np.array([0, 1, 2, 3, 4, 4, 5, 6, 7, 8]) / RATE
    alone, helped = Perception(), Perception()
    flows = 0
    with ThreadPoolExecutor(1) as helper:
        for image, stamp in zip(images, stamps, strict=True):
            wanted, got = alone.update(image, stamp), helped.update(image, stamp, helper)
            assert (wanted is None) == (got is None)
            if wanted:
                np.testing.assert_equal(asdict(got), asdict(wanted))
                flows += wanted.flow is not None
    assert flows == 5


@pytest.mark.parametrize("kind", ["black", "saturated", "blurred", "noise", "cut"])
def test_ego_motion_is_unknown_and_never_wild_without_a_picture_to_follow(sample, kind):
    image, rng = sample[0].image, np.random.default_rng(0)
    pairs = {
        "black": (image, np.zeros_like(image)),
        "saturated": (np.full_like(image, 255),) * 2,
        "blurred": (image, cv2.GaussianBlur(image, (0, 0), 60)),
        "noise": rng.integers(0, 256, (2, *image.shape), np.uint8),
        "cut": (image, np.ascontiguousarray(image[::-1])),
    }
    assert second_observation(*pairs[kind]).homography is None


def test_a_scene_that_stays_still_is_not_one_long_repeat(sample):
    perception = Perception()
    images = [sample[0].image, *[sample[5].image] * 4]
    repeats = [perception.update(image, 1 + i / RATE).repeated for i, image in enumerate(images)]
    assert repeats == [False, False, True, False, False]


def test_a_hand_that_the_detector_misses_is_carried_along_with_the_picture(sample):
    perception, image = Perception(), sample[0].image
    box = np.array([100.0, 100, 160, 160])
    found = Detections((HandDetection(box / np.tile(SIZE, 2), 0.9, 1),))
    for stamp in 1.0, 1.1:
        perception.observe(perception.detect(image, found), stamp)
    moved = warped(image, np.array([[1, 0, 9.0], [0, 1, -6.0], [0, 0, 1]]))
    hand = perception.observe(perception.detect(moved, Detections()), 1.15).hands[1]
    assert hand.unseen_for == pytest.approx(0.05)
    assert hand.box == pytest.approx(box + np.array([9, -6, 9, -6]), abs=1)


@pytest.mark.parametrize(("zoom", "is_measured"), [(1.2, True), (1.7, False), (0.6, False)])
def test_a_motion_that_no_head_could_make_is_unknown_however_well_it_fits(
    sample, zoom, is_measured
):
    previous = cv2.cvtColor(cv2.resize(sample[0].image, (144, 112)), cv2.COLOR_BGR2GRAY)
    centre = np.array([72, 56])
    current = cv2.warpAffine(
        previous,
        cv2.getRotationMatrix2D((72, 56), 0, zoom),
        (144, 112),
        borderValue=previous.mean(),
    )
    flow = (np.dstack(np.meshgrid(np.arange(144), np.arange(112))) - centre) * (1 - 1 / zoom)
    found = estimate_homography(previous, current, flow.astype(np.float32), [])
    assert (found is not None) == is_measured


def test_objects_are_in_source_pixels_and_no_hand_is_bridged_into_a_new_history(sample):
    perception, box = Perception(), np.array([0.25, 0.5, 0.5, 0.75])
    found = Detections((HandDetection(box, 0.9, 1),), (Detection(box, 0.7),))
    for stamp in 5.0, 5.4:
        seen = perception.observe(perception.detect(sample[0].image, found), stamp)
    assert (seen.objects[0].box.tolist(), seen.objects[0].score) == ([80, 120, 160, 180], 0.7)
    assert perception.observe(perception.detect(sample[0].image, Detections()), 1.0).hands == (
        None,
        None,
    )


def test_smooth_flow_between_unrelated_pictures_is_no_motion():
    first, second = np.random.default_rng(0).integers(0, 256, (2, 112, 144), np.uint8)
    still = np.zeros((112, 144, 2), np.float32)
    assert estimate_homography(first, first, still, []) == pytest.approx(np.eye(3), abs=1e-6)
    assert estimate_homography(first, second, still, []) is None


def test_the_downscale_averages_fine_stripes_away():
    stripes = np.zeros((448, 576, 3), np.uint8)
    stripes[:, ::2] = 200
    assert np.unique(resize(stripes, (288, 224))).tolist() == [100]
