"""A bag of the rendered sample with depth, CameraInfo and TF."""

import numpy as np
from media import write_messages
from scenes import RATE, SIZE

from emag_ros import Camera
from emag_ros.core.pose import pose_matrix
from emag_ros.messages.definitions import typestore
from emag_ros.messages.writing import MessageWriter
from emag_ros.outputs.mcap_writer import bag_types

FRAMES = 24
MOUNT = pose_matrix([0.1, 0.02, -0.03], [0.5, -0.5, 0.5, -0.5])  # the camera on the head


def stamp_of(index):
    return 100 * 10**9 + index * 10**9 // RATE


def millimetres(frame):
    return (frame.depth[::2, ::2] * 1000).round().astype(np.uint16)


def rgbd_messages(writer, scene, sample, index, depth_frame="optical"):
    """One frame's messages by topic, with the image first, as if the others were slower."""

    def header(frame):
        return writer.header(stamp_of(index), frame)

    head = scene.camera_pose(index / RATE) @ np.linalg.inv(MOUNT)
    camera = Camera(scene.camera_matrix, size=SIZE)
    return {
        "cam/image_raw": writer.image(header("optical"), sample[index].image, "bgr8"),
        "cam/camera_info": writer.camera_info(header("optical"), camera),
        "cam/depth": writer.image(header(depth_frame), millimetres(sample[index]), "16UC1"),
        "/tf": writer.transforms(header("bench"), {"head": head}),
        "/tf_static": writer.transforms(header("head"), {"optical": MOUNT}),
    }


def write_rgbd_bag(
    path, scene, sample, frames=FRAMES, change=lambda index, messages: messages, **options
):
    writer = MessageWriter(bag_types)
    rows = [
        ("/" + topic.lstrip("/"), stamp_of(index) + order * 10**6, message)
        for index in range(frames)
        for order, (topic, message) in enumerate(
            change(index, rgbd_messages(writer, scene, sample, index, **options)).items()
        )
    ]
    return write_messages(path, rows, store=typestore())
