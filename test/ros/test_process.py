"""How the nodes start, complain and stop."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from commands import emag
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from rclpy.qos import ReliabilityPolicy
from rig import rig
from sensor_msgs.msg import Image

from emag_ros.recordings.reader import open_recording


def node_command(name, *parameters):
    assignments = [part for parameter in parameters for part in ("-p", parameter)]
    return [sys.executable, "-m", "emag_ros.ros.main", name, "--ros-args", *assignments]


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ("mountng:=upright", "did you mean mounting"),
        ("bridge_seconds:=7", "bridge_seconds is 7.0"),
        ("detector_model:=none.onnx", "none.onnx: no such model file"),
        ("image_topic:=/a//b", "not a valid topic name"),
    ],
)
def test_a_bad_parameter_is_refused_at_start_in_one_line(parameter, cause):
    done = subprocess.run(
        node_command("preprocess", parameter),
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert done.returncode == 2
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_an_unforeseen_error_in_configuring_is_named_and_not_respawned():
    program = (
        "import sys, cv2; from emag_ros.ros import main\n"
        "del cv2.DISOpticalFlow, cv2.DISOpticalFlow_create; sys.exit(main.preprocess())"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=60, check=False
    )
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("preprocess: AttributeError: module 'cv2'")


def test_emag_run_ends_when_a_node_refuses():
    assert "no such model file" in emag("run", "--forecast-model", "none.onnx", status=2).stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_nodes_cleanly(stop):
    with subprocess.Popen(node_command("both"), stderr=subprocess.PIPE, text=True) as nodes:
        while "forecasting with" not in nodes.stderr.readline():
            assert nodes.poll() is None
        nodes.send_signal(stop)
        assert (nodes.communicate(timeout=20)[1], nodes.returncode) == ("", 0)


def test_silence_is_reported_with_the_topics_that_do_exist(capfd):
    log = []

    def warned():
        log.append(capfd.readouterr().err)
        return "exist: /elsewhere/image" in "".join(log)

    with rig() as nodes:
        nodes.node.create_publisher(Image, "/elsewhere/image", 1)
        nodes.wait_until(warned, "the warning")
        status, _ = nodes.diagnostics("preprocess")
    assert (status.level, status.hardware_id) == (DiagnosticStatus.ERROR, socket.gethostname())
    assert f"no image on {nodes.namespace}/cam/image_raw" in "".join(log)


def test_two_wearers_run_side_by_side(images):
    with rig(one_process=True) as first, rig(one_process=True, mounting="mirrored") as second:
        first.plug_in(images[0])
        second.plug_in(images[0][:, ::-1])
        first.forecasts.clear()
        mirrored = second.forecast(images[0][:, ::-1])
        first.spin_for(0.2)
        assert not first.forecasts
        assert first.forecast(images[0]).left.position.x == pytest.approx(
            320 - mirrored.left.position.x, abs=1
        )


def test_a_file_overrides_qos_and_leaves_a_node_to_its_lifecycle_manager(tmp_path):
    (tmp_path / "p.yaml").write_text(
        "/**/forecast: {ros__parameters: {autostart: false, qos_overrides:"
        " {/qos/hand_forecast: {publisher: {reliability: best_effort}}}}}"
    )
    with rig(params_file=tmp_path / "p.yaml", namespace="/qos") as nodes:
        state = nodes.call(GetState, "forecast/get_state").current_state
        nodes.wait_until(lambda: nodes.node.count_publishers("/qos/hand_forecast"), "the publisher")
        (publisher,) = nodes.node.get_publishers_info_by_topic("/qos/hand_forecast")
    assert state.id == State.PRIMARY_STATE_UNCONFIGURED
    assert publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT


def test_the_demo_prints_forecasts_and_writes_a_video_without_replacing_one(tmp_path):
    (tmp_path / "emag_demo.mp4").write_text("mine")
    lines = emag("demo", "--seconds", 1, cwd=tmp_path).stdout.splitlines()
    assert all(word in lines[-2] for word in ("ok", "left", "right"))
    assert (tmp_path / "emag_demo.mp4").read_text() == "mine"
    with open_recording(tmp_path / "emag_demo_2.mp4") as video:
        assert [frame.image.shape for frame in video] == [(480, 640, 3)] * 30


CAMERA = """
import numpy as np
from rclpy.qos import qos_profile_sensor_data
from rig import rig

with rig() as nodes:
    nodes.plug_in(np.zeros((64, 64, 3), np.uint8), qos=qos_profile_sensor_data)
    print(sum(nodes.forecast(np.zeros((1080, 1920, 3), np.uint8)).width for _ in range(10)))
"""


def test_1080p_frames_arrive_from_a_best_effort_camera_with_the_shipped_profile():
    tests = Path(__file__).parents[1]  # a process reads its profile once, so this needs its own
    environment = os.environ | {
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(tests.parent / "config/large_images.xml")
    }
    widths = subprocess.check_output(
        [sys.executable, "-c", CAMERA], cwd=tests, env=environment, timeout=90
    )
    assert int(widths) == 10 * 1920
