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
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from rig import rig
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String

from emag_ros.recordings.reader import open_recording
from emag_ros.ros.dds import profile_variable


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
        "import sys; from emag_ros.ros import main, preprocess_node\n"
        "preprocess_node.PreprocessNode.load = lambda *_: 1 / 0; sys.exit(main.preprocess())"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=60, check=False
    )
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1] == "preprocess: ZeroDivisionError: division by zero"


def test_emag_run_ends_when_a_node_refuses():
    assert "no such model file" in emag("run", "--forecast-model", "none.onnx", status=2).stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_nodes_cleanly(stop):
    with subprocess.Popen(node_command("both"), stderr=subprocess.PIPE, text=True) as nodes:
        while "forecasting with" not in nodes.stderr.readline():
            assert nodes.poll() is None
        nodes.send_signal(stop)
        assert (nodes.communicate(timeout=20)[1], nodes.returncode) == ("", 0)


def test_silence_is_reported_with_its_likely_cause(capfd):
    log = []

    def warned(text):
        log.append(capfd.readouterr().err)
        return text in "".join(log)

    with rig(one_process=True) as nodes:
        topic = f"{nodes.namespace}/cam/image_raw"
        nodes.node.create_publisher(Image, "/elsewhere/image", 1)
        foreign = nodes.node.create_publisher(String, topic, 1)
        nodes.wait_until(lambda: warned("exist: /elsewhere/image"), "the other topics")
        nodes.wait_until(lambda: warned(f"{topic} is std_msgs/msg/String"), "the type")
        nodes.node.destroy_publisher(foreign)
        nodes.node.create_publisher(CompressedImage, f"{topic}/compressed", qos_profile_sensor_data)
        nodes.wait_until(lambda: warned("nothing arrives; large best-effort"), "the advice")
        status, _ = nodes.diagnostics("preprocess")
    assert (status.level, status.hardware_id) == (DiagnosticStatus.ERROR, socket.gethostname())
    assert f"no image on {topic}" in "".join(log)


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
    lines = emag("demo", "--seconds", 0.5, cwd=tmp_path).stdout.splitlines()
    assert all(words in lines[-2] for words in ("right hand  0.", "speed"))
    assert (tmp_path / "emag_demo.mp4").read_text() == "mine"
    with open_recording(tmp_path / "emag_demo_2.mp4") as video:
        assert [frame.image.shape for frame in video] == [(480, 640, 3)] * 15


CAMERA = """
import numpy as np
from rclpy.qos import qos_profile_sensor_data
from rig import rig

with rig() as nodes:
    nodes.plug_in(np.zeros((64, 64, 3), np.uint8), qos=qos_profile_sensor_data)
    print(sum(nodes.forecast(np.zeros((1080, 1920, 3), np.uint8)).width for _ in range(10)))
"""


@pytest.mark.parametrize("profile", [None, "config/large_images.xml"])
def test_1080p_frames_arrive_from_a_best_effort_camera_with_either_profile(profile):
    tests = Path(__file__).parents[1]  # a process reads its profile once, so this needs its own
    chosen = {profile_variable(os.environ): str(tests.parent / profile)} if profile else {}
    widths = subprocess.check_output(
        [sys.executable, "-c", CAMERA], cwd=tests, env=os.environ | chosen, timeout=90
    )
    assert int(widths) == 10 * 1920


def test_rviz_opens_in_the_cameras_frame_and_on_the_nodes_clock(tmp_path, monkeypatch, images):
    (program := tmp_path / "rviz2").write_text(
        f'#!/bin/sh\necho "$@" >{tmp_path}/a; mv {tmp_path}/a {tmp_path}/said'
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("AMENT_PREFIX_PATH", os.environ.get("AMENT_PREFIX_PATH", sys.prefix))
    with rig(rviz=True, use_sim_time=True, one_process=True) as nodes:
        nodes.plug_in(images[0])
        nodes.knock(images[0], until=(tmp_path / "said").exists)
    expected = f"-f optical --ros-args -r __ns:={nodes.namespace} -p use_sim_time:=true"
    assert expected in (tmp_path / "said").read_text()
