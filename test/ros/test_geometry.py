"""Rays and metres through the nodes."""

import itertools
import posixpath
from contextlib import ExitStack

import numpy as np
import pytest
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rgbd import rgbd_messages, stamp_of, write_rgbd_bag
from rig import rig
from scenes import SIZE
from sensor_msgs.msg import CameraInfo
from tf2_msgs.msg import TFMessage

from emag_ros import Pipeline
from emag_ros.messages.reading import read_forecast
from emag_ros.recordings.reader import open_recording
from emag_ros.ros.tools.probe import Probe
from emag_ros.ros.tools.session import command_node
from emag_ros.ros.wiring.messages import MESSAGES
from emag_ros.ros.wiring.tf_listener import listen_to_tf
from emag_ros.spatial.settings import SpatialSettings
from emag_ros.spatial.transforms import TransformTree


def calibrate(nodes, scene, image):
    publisher = nodes.node.create_publisher(
        CameraInfo, f"{nodes.namespace}/cam/camera_info", qos_profile_sensor_data
    )
    info = CameraInfo(width=SIZE[0], height=SIZE[1], k=scene.camera_matrix.astype(float).ravel())
    nodes.plug_in(image)
    nodes.send_until(
        lambda: publisher.publish(info),
        lambda: nodes.forecast(image).right.waypoints[0].has_ray,
        "rays",
    )
    return publisher, info


def test_camera_info_beside_the_images_gives_rays_and_a_mismatch_one_warning(scene, images, capfd):
    with rig() as nodes:
        publisher, info = calibrate(nodes, scene, images[0])
        waypoint = read_forecast(nodes.forecast(images[1])).right.waypoints[-1]
        x, y, z = scene.camera_matrix @ waypoint.ray
        assert (x / z + 0.5, y / z + 0.5) == pytest.approx(waypoint.anchored, abs=0.02)

        info.width = 640
        for image in images[:5]:
            publisher.publish(info)
            nodes.spin_for(0.05)
            forecast = nodes.forecast(image)
        assert not forecast.right.waypoints[0].has_ray
    assert capfd.readouterr().err.count("no rays: the calibration is for images of 640 x 240") == 1


class Sensors:
    """Publishes what `rgbd_messages` gives, with the CameraInfo latched and sent once."""

    def __init__(self, nodes, scene, sample):
        self.nodes, self._scene, self._sample = nodes, scene, sample
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        first = rgbd_messages(MESSAGES, scene, sample, 0)
        self._publishers = {}
        for topic in "cam/camera_info", "/tf_static", "cam/depth", "/tf":
            is_once = topic in ("cam/camera_info", "/tf_static")
            self._publishers[topic] = publisher = nodes.node.create_publisher(
                type(first[topic]),
                posixpath.join(nodes.namespace, topic),
                latched if is_once else 100,
            )
            if is_once:
                publisher.publish(first[topic])
        nodes.plug_in(sample[0].image)
        subscribed = [publisher.get_subscription_count for publisher in self._publishers.values()]
        nodes.wait_until(lambda: all(count() for count in subscribed), "the inputs")
        nodes.spin_for(0.3)

    def play(self, index, late=(), without=()):
        """One frame's forecast. The `late` topics are sent well after the image."""
        messages = rgbd_messages(MESSAGES, self._scene, self._sample, index)
        image, nodes = messages["cam/image_raw"], self.nodes
        for topic in {"cam/depth", "/tf"} - {*late, *without}:
            self._publishers[topic].publish(messages[topic])
        if not late:
            return read_forecast(nodes.answer(image))
        nodes.forecasts.clear()
        nodes.camera.publish(image)
        nodes.spin_for(0.06)
        for topic in late:
            self._publishers[topic].publish(messages[topic])
        nodes.wait_until(lambda: nodes.forecasts, "a forecast")
        return read_forecast(nodes.forecasts[-1])


@pytest.fixture(scope="module")
def sensors(scene, sample, tmp_path_factory):
    patient = tmp_path_factory.mktemp("parameters") / "patient.yaml"  # a busy machine is slow
    patient.write_text("/**/forecast:\n  ros__parameters: {depth_wait: 0.5, transform_wait: 0.5}")
    with rig(depth_topic="cam/depth", target_frame="bench", params_file=patient) as nodes:
        yield Sensors(nodes, scene, sample)


def test_topics_give_the_bags_points_when_depth_or_tf_is_late_and_when_it_loops(
    sensors, scene, sample, tmp_path
):
    settings = SpatialSettings(depth_topic="/cam/depth", target_frame="bench")
    bag = write_rgbd_bag(tmp_path / "bag", scene, sample, 14)
    with open_recording(bag, geometry=settings) as recording:
        offline = [forecast for *_, forecast in Pipeline(target_frame="bench").run(recording)]
    for _ in range(2):
        for index, wanted in enumerate(offline):
            live = sensors.play(index, late={5: ["cam/depth"], 7: ["/tf"]}.get(index, ()))
            assert (live.point_frame, live.problem, live.pose_age) == ("bench", "", 0)
            assert (live.camera, live.right.range_source) == (wanted.camera, "depth")
            assert live.head_pose == pytest.approx(wanted.head_pose, abs=1e-9)
            for got, point in zip(live.right.points, wanted.right.points, strict=True):
                assert got.xyz + got.cov == pytest.approx(point.xyz + point.cov, abs=1e-6)
            assert live.right.point.xyz == pytest.approx(sample[index].hand_points[1], abs=0.05)


def test_dead_inputs_are_flagged_and_named_in_the_diagnostics(sensors):
    assert sensors.play(60).right.point
    lost = sensors.play(80, without=["/tf"])
    assert (lost.transform_missing, lost.right.point, lost.head_pose) == (True, None, None)
    assert "no transform to bench" in sensors.nodes.diagnostics("forecast")[0].message
    no_depth = sensors.play(100, without=["cam/depth"])
    assert (no_depth.transform_missing, no_depth.depth_missing) == (False, True)


@pytest.mark.parametrize("stamp_ns", [0, stamp_of(110)], ids=["zero", "stuck"])
def test_a_camera_whose_clock_has_stopped_gets_no_stale_pose(sensors, sample, stamp_ns):
    nodes = sensors.nodes
    assert sensors.play(110 + (stamp_ns == 0)).head_pose
    images = (
        MESSAGES.image(MESSAGES.header(stamp_ns, "optical"), frame.image, "bgr8")
        for frame in itertools.cycle(sample)
    )
    nodes.forecasts.clear()
    nodes.send_until(
        lambda: nodes.camera.publish(next(images)),
        lambda: nodes.forecasts and nodes.forecasts[-1].transform_missing,
        "the flag",
    )
    assert "zero or stuck" in nodes.forecasts[-1].problem
    nodes.spin_for(0.1)


def test_a_backlog_on_tf_is_read_in_one_round_of_the_executor():
    tree, rounds = TransformTree(), []
    with command_node("listener") as node, ExitStack() as node.while_active:
        listen_to_tf(node, tree, lambda: rounds.append(1))
        publisher, probe = node.create_publisher(TFMessage, "/tf", 100), Probe(node)
        probe.wait_until(publisher.get_subscription_count, "the listener")
        for stamp_ns in range(1, 81):
            header = MESSAGES.header(stamp_ns, "base")
            publisher.publish(MESSAGES.transforms(header, {"elbow": np.eye(4)}))
        publisher.wait_for_all_acked(Duration(seconds=10))
        probe.wait_until(lambda: rounds, "a round")
    assert (len(rounds), tree.newest("base", "elbow")) == (1, 80)
