import pytest

from emag_ros.core.errors import EmagError
from emag_ros.ros.wiring.parameters import own_values, read_parameter_file

ROBOT = """\
/**:
  ros__parameters: {robot_name: ur5, camera_info_url: x, frame_rate: 5, limits: {speed: 2}}
/lidar/preprocessor:
  ros__parameters: {device: /dev/ttyUSB0}
/weather/forecast:
  ros__parameters: {days: 3}
forecaster:
  ros__parameters: {days: 3}
"""


def read(tmp_path, text):
    (tmp_path / "robot.yaml").write_text(text)
    values = read_parameter_file(tmp_path / "robot.yaml", "/emag")
    return {node: own for node, own in values.items() if own}


def test_other_packages_parameters_are_left_alone(tmp_path):
    assert read(tmp_path, ROBOT) == {}
    ours = "/**/forecast:\n  ros__parameters: {fov: 70}"
    assert read(tmp_path, ROBOT + ours) == {"forecast": {"fov": 70.0}}
    assert own_values("forecast", {"robot_name": "ur5", "fov": 70}) == {"fov": 70.0}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ROBOT.replace("robot_name", "target_fram"), "did you mean target_frame"),
        (ROBOT + "/emag/forecast:\n  ros__parameters: {robot_name: ur5}", "not a setting"),
        (ROBOT + "/**/forcast:\n  ros__parameters: {fov: 70}", "did you mean forecast"),
        (ROBOT + "/ann/forecast:\n  ros__parameters: {fov: 70}", "/ann/forecast"),
    ],
)
def test_a_slip_in_a_shared_file_is_still_refused(tmp_path, text, cause):
    with pytest.raises(EmagError, match=cause):
        read(tmp_path, text)
