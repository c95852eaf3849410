"""Rays and metres through the nodes."""

import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from rig import rig
from scenes import RATE, SIZE
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from emag_ros.messages.reading import read_forecast
from emag_ros.ros.wiring.messages import MESSAGES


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


@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
def test_depth_and_tf_give_points_and_their_absence_is_flagged(scene, sample, encoding):
    with rig(depth_topic="cam/depth", target_frame="bench") as nodes:
        depths = nodes.node.create_publisher(Image, f"{nodes.namespace}/cam/depth", 10)
        transforms = nodes.node.create_publisher(TFMessage, "/tf", 100)
        calibrate(nodes, scene, sample[0].image)
        nodes.wait_until(
            lambda: depths.get_subscription_count() and nodes.node.count_subscribers("/tf"),
            "inputs",
        )
        nodes.spin_for(0.3)

        def play(indices, depth=True, pose=True):
            for index in indices:
                message, metres = nodes.message(sample[index].image), sample[index].depth
                if depth:
                    stored = (metres * 1000).astype(np.uint16) if encoding == "16UC1" else metres
                    depths.publish(MESSAGES.image(message.header, stored, encoding))
                if pose:
                    header = MESSAGES.header(nodes.stamp_ns, "bench")
                    poses = {"optical": scene.camera_pose(index / RATE)}
                    transforms.publish(MESSAGES.transforms(header, poses))
                forecast = read_forecast(nodes.answer(message))
            return forecast

        for _ in range(2):  # the second time round, as when a bag loops
            nodes.stamp_ns -= 20 * 10**9
            forecast = play(range(45))
            assert (forecast.point_frame, forecast.depth_missing, forecast.transform_missing) == (
                "bench",
                False,
                False,
            )
            assert forecast.right.point.xyz == pytest.approx(sample[44].hand_points[1], abs=0.04)
            assert all(waypoint.point for waypoint in forecast.right.waypoints)

        lost = play(range(45, 56), pose=False)
        assert (lost.transform_missing, lost.depth_missing, lost.right.point) == (True, False, None)
        blind = play(range(56, 78), depth=False)
        assert (blind.transform_missing, blind.depth_missing, blind.right.point) == (
            False,
            True,
            None,
        )
        assert blind.right.waypoints[0].ray
