"""From a plain camera and a tags file to points and TF, on each interface."""

import json

import numpy as np
import pytest
from commands import emag_here
from media import write_bag
from rclpy.qos import DurabilityPolicy, QoSProfile
from rgbd import MOUNT, stamp_of
from rig import rig
from scenes import RATE
from tf2_msgs.msg import TFMessage

from emag_ros import EmagError, Pipeline
from emag_ros.core.clock import nanoseconds
from emag_ros.messages.reading import read_forecast
from emag_ros.ros.wiring.messages import MESSAGES
from emag_ros.sample import Cell
from emag_ros.spatial.transforms import TransformTree


def test_all_three_interfaces_find_the_same_pose_and_tf_gets_it(tmp_path):
    cell, tags = Cell(), tmp_path / "tags.yaml"
    tags.write_text(cell.tags.to_yaml())
    fov = float(np.degrees(2 * np.arctan(cell.size[0] / 2 / cell.camera_matrix[0, 0])))
    images, stamps = [cell.render(i / RATE).image for i in range(3)], list(map(stamp_of, range(3)))

    pipeline = Pipeline(fov=fov, tags=tags)
    *_, wanted = (
        pipeline.update(image, ns / 1e9) for image, ns in zip(images, stamps, strict=True)
    )
    assert (wanted.point_frame, wanted.pose_source) == (cell.tags.frame, "tags")
    assert wanted.head_pose == pytest.approx(cell.camera_pose(2 / RATE).ravel(), abs=0.03)

    bag, out = write_bag(tmp_path / "bag", images, stamps), tmp_path / "out.jsonl"
    emag_here("forecast", bag, "--fov", fov, "--tags", tags, "--out", out)
    line = json.loads(out.read_text().splitlines()[-1])
    assert line["head_pose"] == pytest.approx(wanted.head_pose, abs=1e-6)

    with rig(fov=fov, tags=tags) as nodes:
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        mount = MESSAGES.transforms(MESSAGES.header(0, "camera_link"), {"optical": MOUNT})
        nodes.node.create_publisher(TFMessage, "/tf_static", latched).publish(mount)
        sent = nodes.collect(TFMessage, "/tf")
        nodes.plug_in(images[0])
        nodes.knock(images[0], lambda: sent and sent[-1].transforms[0].child_frame_id != "optical")
        live = read_forecast(nodes.forecast(*images))
        nodes.wait_until(
            lambda: nanoseconds(sent[-1].transforms[0].header.stamp) == nodes.stamp_ns, "TF"
        )
    assert live.head_pose == pytest.approx(wanted.head_pose, abs=1e-4)
    tree = TransformTree()
    tree.add_message(mount, static=True)
    tree.add_message(sent[-1])
    assert tree.lookup(cell.tags.frame, "optical", None).ravel() == pytest.approx(live.head_pose)


def test_a_target_frame_that_is_not_the_tags_is_refused():
    with pytest.raises(EmagError, match="target_frame is elsewhere, but the tags file"):
        Pipeline(fov=70, tags=Cell().tags, target_frame="elsewhere")
