"""One pair of nodes, with default settings, through all that a camera can do to them."""

import array
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from emag_ros.msg import Boxes, EgoMotion, HandForecast
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from media import encode_stream
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import qos_profile_sensor_data
from rig import rig
from scenes import waypoints
from sensor_msgs.msg import CompressedImage, Image
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from emag_ros.core.clock import nanoseconds
from emag_ros.messages.reading import read_forecast
from emag_ros.recordings.images import ImageDecoder
from emag_ros.ros.wiring.messages import MESSAGES


@pytest.fixture(scope="module")
def running():
    with rig() as started:
        yield started


@pytest.fixture
def nodes(running, images):
    running.plug_in(images[0])
    return running


def position(forecast):
    return forecast.right.position.x, forecast.right.position.y


def test_topics_agree_with_the_pipeline(nodes, images, results):
    message = nodes.forecast(*images[:45])
    got, wanted = read_forecast(message), results[44][1]
    assert (message.header.frame_id, message.status, got.size) == (
        "optical",
        HandForecast.OK,
        wanted.size,
    )
    for field in "dt", "xy", "cov", "anchored", "anchored_cov", "in_view":
        assert waypoints(got, field) == pytest.approx(waypoints(wanted, field), rel=1e-3, abs=1e-3)
    assert got.head_motion[-1].homography == pytest.approx(
        wanted.head_motion[-1].homography, abs=1e-3
    )


def test_the_reference_page_lists_every_topic_with_its_type(nodes):
    page = (Path(__file__).parents[2] / "docs" / "reference.md").read_text()
    listed = set(
        re.findall(r"^\| `(\w+)` \| `(\w+)/(\w+)` \| (preprocess|forecast)[ ,]", page, re.MULTILINE)
    )
    published = {
        (topic.rpartition("/")[2], *kind.split("/msg/"), node)
        for node in ("preprocess", "forecast")
        for topic, (kind,) in nodes.node.get_publisher_names_and_types_by_node(
            node, nodes.namespace
        )
        if topic.rpartition("/")[0] == nodes.namespace
    }
    assert listed == published


def test_the_side_topics_carry_the_images_stamp(nodes, images, results):
    kinds = {
        "boxes": Boxes,
        "flow": Image,
        "ego_motion": EgoMotion,
        "debug_image": Image,
        "markers": MarkerArray,
    }
    heard = {name: nodes.collect(kind, f"{nodes.namespace}/{name}") for name, kind in kinds.items()}
    nodes.knock(images[0], until=lambda: all(heard.values()))
    stamp = nodes.forecast(*images[:5]).header.stamp
    markers = heard.pop("markers")
    nodes.wait_until(lambda: all(got[-1].header.stamp == stamp for got in heard.values()), "all")
    nodes.wait_until(lambda: markers[-1].markers[0].header.stamp == stamp, "markers")
    observation, flow = results[4][0], heard["flow"][-1]
    assert heard["boxes"][-1].left.box.x1 == pytest.approx(observation.hands[0].box[0])
    assert heard["ego_motion"][-1].homography == pytest.approx(observation.homography.ravel())
    assert flow.encoding == "32FC2"
    assert np.frombuffer(flow.data, np.float32) == pytest.approx(observation.flow.ravel(), abs=0.01)
    changed = (ImageDecoder().decode(heard["debug_image"][-1]) != images[4]).any(axis=2)
    assert 0.005 < changed.mean() < 0.5  # at this size, the legend alone is a fifth
    for subscription in list(nodes.node.subscriptions)[-len(kinds) :]:
        nodes.node.destroy_subscription(subscription)


@pytest.mark.parametrize(
    "camera",
    [
        {"qos": qos_profile_sensor_data},
        {"kind": CompressedImage},
        {"kind": CompressedImage, "suffix": "/compressed"},
    ],
    ids=["best effort", "compressed", "only /compressed"],
)
def test_another_camera_takes_over_with_no_setting(nodes, images, results, camera):
    nodes.plug_in(images[0], **camera)
    assert position(nodes.forecast(images[0])) == pytest.approx(results[0][1].right.xy, abs=2)


def test_a_best_effort_planner_connects(nodes, images):
    heard = nodes.collect(HandForecast, f"{nodes.namespace}/hand_forecast", qos_profile_sensor_data)
    nodes.knock(images[0], until=lambda: heard)
    assert heard[0].right.valid


def test_h264_is_decoded_even_where_frames_are_dropped(nodes, images, results):
    nodes.plug_in(images[0], CompressedImage)
    messages = [nodes.message(images[0]) for _ in range(9)]
    for message, packet in zip(messages, encode_stream(images[:45:5], key_every=99), strict=True):
        message.format, message.data = "h264", array.array("B", packet)
    for message in messages[:-1]:
        nodes.camera.publish(message)
    assert position(nodes.answer(messages[-1])) == pytest.approx(results[40][1].right.xy, abs=3)


def test_padded_rgb_and_1080p_frames_arrive(nodes, images, results):
    message = nodes.message(np.pad(images[0][..., ::-1], ((0, 0), (0, 4), (0, 0))))
    message.width, message.encoding = 320, "rgb8"
    assert position(nodes.answer(message)) == pytest.approx(results[0][1].right.xy)
    large = nodes.forecast(cv2.resize(images[0][60:], (1920, 1080)))
    assert (large.width, large.right.position.x / 6) == pytest.approx(
        (1920, results[0][1].right.xy[0]), abs=5
    )


def test_a_bad_frame_is_counted_and_the_next_good_one_works(nodes, images):
    before = int(nodes.diagnostics("preprocess")[1]["refused"])
    bad = nodes.message(images[0])
    bad.step = 7
    nodes.camera.publish(bad)
    status, values = nodes.diagnostics("preprocess")
    assert (int(values["refused"]) - before, values["device"]) == (1, "cpu")
    assert status.level == DiagnosticStatus.ERROR
    assert "step is 7" in status.message
    assert nodes.forecast(images[0]).right.valid


def test_a_flood_is_cut_to_the_newest_frame_and_the_rest_counted(nodes, images):
    before = nodes.diagnostics("preprocess")[1]
    flood = [nodes.message(image) for image in images[:8]]
    for message in flood[:-1]:
        nodes.camera.publish(message)
    nodes.answer(flood[-1])
    after = nodes.diagnostics("preprocess")[1]
    processed, dropped = (int(after[key]) - int(before[key]) for key in ("processed", "dropped"))
    assert processed + dropped == 8
    assert dropped > 0


def test_a_loop_and_the_reset_service_each_start_a_new_history(nodes, images):
    assert nodes.forecast(*images[:20]).status == HandForecast.OK
    nodes.stamp_ns -= 5 * 10**9
    assert nodes.forecast(images[0]).status == HandForecast.WARMING_UP
    assert nodes.forecast(*images[1:20]).status == HandForecast.OK
    assert nodes.call(Trigger, "reset").success
    assert nodes.forecast(images[20]).status == HandForecast.WARMING_UP


def test_zero_stamps_go_by_arrival_time(nodes, images):
    for image in images[:8]:
        forecast = nodes.answer(MESSAGES.image(MESSAGES.header(0, "optical"), image, "bgr8"))
        nodes.spin_for(0.08)
    assert (nanoseconds(forecast.header.stamp), forecast.status) == (0, HandForecast.OK)


def test_parameters_are_described_checked_and_changed_live(nodes, images):
    (described,) = nodes.call(
        DescribeParameters, "preprocess/describe_parameters", names=["bridge_seconds"]
    ).descriptors
    assert (described.floating_point_range[0].to_value, bool(described.description)) == (2.0, True)
    assert not nodes.set_parameter("preprocess", "bridge_seconds", 9.0).successful
    assert not nodes.set_parameter("preprocess", "device", "cuda").successful
    assert "mounting is 'askew'" in nodes.set_parameter("preprocess", "mounting", "askew").reason
    assert "no such model" in nodes.set_parameter("forecast", "forecast_model", "none.onnx").reason

    assert nodes.set_parameter("forecast", "forecast_model", "hold").successful
    held = read_forecast(nodes.forecast(*images[20:30])).right
    assert held.waypoints[-1].xy == pytest.approx(held.xy, abs=1e-3)
    assert nodes.set_parameter("forecast", "forecast_model", "default").successful


def test_an_impossible_transition_does_not_end_the_node(nodes, images):
    before = dict(nodes.nodes.processes)
    client = nodes.node.create_client(ChangeState, f"{nodes.namespace}/preprocess/change_state")
    nodes.wait_until(client.service_is_ready, "the service")
    client.call_async(
        ChangeState.Request(transition=Transition(id=Transition.TRANSITION_CONFIGURE))
    )
    nodes.spin_for(0.5)
    assert nodes.forecast(images[0]).right.valid
    assert nodes.nodes.processes == before


def test_an_inactive_node_is_silent_until_it_is_activated_again(nodes, images):
    def change(*transitions):
        for number in transitions:
            assert nodes.call(
                ChangeState, "preprocess/change_state", transition=Transition(id=number)
            ).success

    change(Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_CLEANUP)
    nodes.forecasts.clear()
    nodes.send(images[0])
    nodes.spin_for(0.4)
    assert not nodes.forecasts
    change(Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE)
    nodes.knock(images[0])
    assert nodes.forecast(images[0]).right.valid


@pytest.mark.parametrize(
    ("victim", "survivor"), [("preprocess", "forecast"), ("forecast", "preprocess")]
)
def test_a_killed_node_is_respawned_without_touching_the_other(nodes, images, victim, survivor):
    before = dict(nodes.nodes.processes)
    before[victim].kill()
    before[victim].wait()
    nodes.knock(images[0])
    assert nodes.forecast(images[0]).right.valid
    assert nodes.nodes.processes[survivor] is before[survivor]
