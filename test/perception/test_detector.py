"""What is done with a model's raw boxes, whatever the weights."""

from types import SimpleNamespace

import numpy as np
import pytest

from emag_ros.core.view import View
from emag_ros.perception.detector import Detector
from emag_ros.perception.perception import Perception

PICTURE = np.zeros((100, 200, 3), np.uint8)


def finding(*objects, area=20_000):
    """A detector whose model gives these rows of a box and a score, and one hand."""
    description = {"area": area, "multiple": 14, "hand_threshold": 0.5, "object_threshold": 0.4}
    tables = [[-10, 0, 50, 50, 0.9, 0.25]], np.reshape(objects, (-1, 5))
    return Detector(
        SimpleNamespace(
            description=description, run=lambda _: [np.float32([table]) for table in tables]
        )
    )


def test_the_two_best_objects_are_kept_without_doubles_or_weak_ones():
    best, double = [0, 0, 50, 50, 0.9], [5, 0, 55, 50, 0.8]
    second, third, weak = [60, 0, 90, 50, 0.7], [100, 0, 150, 50, 0.6], [160, 0, 190, 50, 0.3]
    for rows, scores in (
        ([best, double, second, third], [0.9, 0.7]),
        ([best, weak], [0.9]),
        ([weak], []),
    ):
        assert [o.score for o in finding(*rows).detect(PICTURE).objects] == pytest.approx(scores)


def test_boxes_are_clipped_normalised_and_turned_back_to_the_source():
    (hand,) = finding().detect(PICTURE, View(200, 100, "upside_down")).hands
    assert (*hand.box, hand.score, hand.rightness) == pytest.approx((0.75, 0.5, 1, 1, 0.9, 0.25))


def test_flow_has_its_own_size_whatever_the_detectors(sample):
    perception = Perception()
    usual = perception.detect(sample[0].image).thumbnail
    perception.detector = finding(area=400**2)
    assert np.array_equal(perception.detect(sample[0].image).thumbnail, usual)
