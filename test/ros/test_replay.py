"""Bags and videos replayed by `emag run`, `emag play` and the real `ros2 launch`."""

import shutil
import signal
import subprocess

import pytest
from commands import EMAG
from emag_ros.msg import HandForecast
from media import ROS2, image_message, write_messages, write_video
from rgbd import write_rgbd_bag
from rosgraph_msgs.msg import Clock
from scenes import RATE
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from emag_ros.core.clock import nanoseconds
from emag_ros.messages.writing import MessageWriter
from emag_ros.outputs.mcap_writer import bag_types
from emag_ros.ros.tools.probe import Probe
from emag_ros.ros.tools.session import command_node

LAUNCH = ["ros2", "launch", "emag_ros", "forecast.launch.py"]
needs_launch = pytest.mark.skipif(
    not shutil.which("ros2"), reason="the ROS from PyPI has no ros2 launch"
)
each_launcher = pytest.mark.parametrize(
    "launcher", ["emag run", pytest.param("ros2 launch", marks=needs_launch)]
)


@pytest.fixture
def probe():
    with command_node("test") as node:
        yield Probe(node)


@pytest.fixture(scope="module")
def camera_bag(scene, sample, tmp_path_factory):
    """JPEG frames with CameraInfo and depth, under a name that is not the default."""
    messages = []
    for index, frame in enumerate(sample[:60]):
        stamp = 10**18 + index * 10**9 // RATE
        image = image_message(frame.image, stamp, compressed=True)
        info = MessageWriter(bag_types).make(
            "sensor_msgs/CameraInfo",
            header=image.header,
            width=320,
            height=240,
            k=scene.camera_matrix.ravel(),
        )
        depth = image_message((frame.depth * 1000).astype("uint16"), stamp)
        topics = {"/head/camera_info": info, "/head/depth": depth, "/head/image/compressed": image}
        messages += [(topic, stamp, message) for topic, message in topics.items()]
    return write_messages(tmp_path_factory.mktemp("bags") / "head", messages, store=ROS2)


def run_to_end(probe, command, status=0):
    with subprocess.Popen(command) as process:
        try:
            probe.wait_until(lambda: process.poll() is not None, "the end", 90)
        finally:
            process.terminate()
    probe.spin_for(0.1)
    assert process.returncode == status


def replay(launcher, bag, *, loop=False):
    if launcher == "emag run":
        return [*EMAG, "run", "--bag", bag, *["--loop"] * loop]
    return [*LAUNCH, f"bag:={bag}", f"loop:={loop}"]


@each_launcher
def test_a_looped_bag_gives_forecasts_with_rays_to_its_end(probe, camera_bag, launcher):
    """Looped, so that a pass is counted which began after this subscriber had connected."""
    forecasts = probe.collect(HandForecast, "/emag/hand_forecast")

    def beginnings():
        stamps = [nanoseconds(forecast.header.stamp) for forecast in forecasts]
        return [index for index in range(1, len(stamps)) if stamps[index] < stamps[index - 1]]

    with subprocess.Popen(replay(launcher, camera_bag, loop=True)) as process:
        try:
            probe.wait_until(lambda: len(beginnings()) >= 2, "a whole pass", 90)
        finally:
            process.send_signal(signal.SIGINT)
    whole = forecasts[slice(*beginnings()[:2])]
    # A busy machine drops some frames, so they are not counted.
    assert nanoseconds(whole[-1].header.stamp) >= 10**18 + 45 * 10**9 // RATE
    assert all(forecast.left.valid and forecast.right.valid for forecast in whole)
    assert whole[-1].right.waypoints[-1].has_ray


def test_raw_frames_with_a_transform_each_never_miss_it(probe, scene, sample, tmp_path):
    writer = MessageWriter(bag_types)

    def as_vga(index, messages):
        """Larger than Fast DDS's own shared memory, and sent just after the transforms."""
        image = sample[index].image.repeat(2, axis=0).repeat(2, axis=1)
        header = messages["cam/image_raw"].header
        transforms = {topic: messages[topic] for topic in ("/tf_static", "/tf")}
        return transforms | {"cam/image_raw": writer.image(header, image, "bgr8")}

    bag = write_rgbd_bag(tmp_path / "bag", scene, sample, 45, as_vga)
    forecasts = probe.collect(HandForecast, "/emag/hand_forecast")
    run_to_end(probe, [*replay("emag run", bag), "--target-frame", "bench", "--fov", "70"])
    assert {(each.transform_missing, each.pose_source) for each in forecasts} == {(False, "tf")}


@each_launcher
def test_everything_stops_at_the_bags_end(probe, camera_bag, launcher):
    run_to_end(probe, replay(launcher, camera_bag))


@needs_launch
@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("forecast_model:=none.onnx", "no such model file"),
        ("bag:=none.mcap", "no such file"),
        ("device:=gpu", "device is 'gpu'"),
    ],
)
def test_ros2_launch_fails_rather_than_respawn_for_ever(probe, capfd, argument, cause):
    run_to_end(probe, [*LAUNCH, argument], status=1)
    assert cause in "".join(capfd.readouterr())


def test_play_sends_a_bags_camera_with_its_companions_and_the_clock(probe, camera_bag):
    kinds = {
        "/head/image/compressed": CompressedImage,
        "/head/camera_info": CameraInfo,
        "/head/depth": Image,
        "/clock": Clock,
    }
    heard = [probe.collect(kind, topic) for topic, kind in kinds.items()]
    run_to_end(probe, [*EMAG, "play", camera_bag, "--rate", "2"])
    assert list(map(len, heard)) == [60] * 4
    assert heard[3][-1].clock == heard[0][-1].header.stamp


def test_play_sends_a_video_on_its_own_stamps(probe, images, tmp_path):
    heard = probe.collect(Image, "/camera/image_raw")
    run_to_end(probe, [*EMAG, "play", write_video(tmp_path / "a.mp4", images[:5], fps=10)])
    assert [nanoseconds(image.header.stamp) for image in heard] == [n * 10**8 for n in range(5)]


def test_doctor_describes_a_camera(camera_bag):
    with subprocess.Popen([*EMAG, "play", camera_bag, "--loop"]) as player:
        try:
            report = subprocess.check_output(
                [*EMAG, "doctor", "--seconds", "1.5"], text=True, timeout=90
            )
        finally:
            player.terminate()
    assert "device cpu: runs both models" in report
    assert "/head/image/compressed: jpeg" in report
    assert "use image_topic:=/head/image/compressed" in report
