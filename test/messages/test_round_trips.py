from dataclasses import replace

import numpy as np
import pytest
from scenes import SIZE, observed

from emag_ros import Camera, Pipeline, Status
from emag_ros.core.observation import Detection, TagSighting
from emag_ros.messages.definitions import typestore
from emag_ros.messages.reading import read_forecast, read_observation
from emag_ros.messages.writing import MessageWriter
from emag_ros.outputs.mcap_writer import bag_types

WRITER = MessageWriter(bag_types)
HEADER = WRITER.header(10**9, "camera")


def through_cdr(message):
    store, kind = typestore(), message.__msgtype__
    return store.deserialize_cdr(store.serialize_cdr(message, kind), kind)


@pytest.mark.parametrize("fisheye", [False, True])
def test_every_field_of_a_forecast_in_metres_survives_its_message(scene, sample, fisheye):
    pipeline = Pipeline(camera=Camera(scene.camera_matrix, [0.01, 0.002], fisheye, SIZE))
    sent = pipeline.update(sample[0].image, 1.0, sample[0].depth, scene.camera_pose(0))
    sent = replace(
        sent,
        objects=(),
        right=replace(sent.right, unseen_for=0.125, radius=0.08, velocity=(0.1, 0.2, 0.3)),
        status=Status.DEGRADED,
        degraded_reason="frozen",
        problem="a problem",
        head_pose_cov=tuple(map(float, range(36))),
        pose_age=0.25,
    )
    got = read_forecast(through_cdr(WRITER.forecast(HEADER, sent)))
    assert got.head_pose == pytest.approx(sent.head_pose)
    assert replace(got, head_pose=sent.head_pose) == sent


@pytest.mark.parametrize(
    ("tags", "frozen"), [(None, True), ((), False), ((TagSighting(7, np.eye(4, 2)),), False)]
)
def test_objects_tags_and_a_cameras_health_survive_their_message(tags, frozen):
    sent = replace(observed(1.0), tags=tags, frozen=frozen, blind=not frozen, repeated=frozen)
    sent = replace(sent, objects=(Detection(np.arange(4.0), 0.5),))
    got = read_observation(through_cdr(WRITER.observation(HEADER, sent)))
    assert (got.repeated, repr(got.objects)) == (frozen, repr(sent.objects))
    assert (got.frozen, got.blind, repr(got.tags)) == (frozen, not frozen, repr(tags))
