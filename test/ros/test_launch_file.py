"""The launch file, under the real `launch`, which the ROS from PyPI lacks."""

from pathlib import Path

import pytest

launch_ros = pytest.importorskip("launch_ros.actions", reason="needs ROS's launch_ros")

from launch import LaunchDescription, LaunchService  # noqa: E402
from launch.actions import (  # noqa: E402
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessStart  # noqa: E402

FILE = str(Path(__file__).parents[2] / "launch" / "forecast.launch.py")


def launched(*before, **arguments):
    """The first process's command, and the launch configurations that a later action sees."""
    commands, after = [], {}

    def on_start(event, _):
        commands.append(" ".join(event.cmd))
        return Shutdown()

    service = LaunchService()
    actions = [
        RegisterEventHandler(OnProcessStart(on_start=on_start)),
        *before,
        IncludeLaunchDescription(FILE, launch_arguments=arguments.items()),
        OpaqueFunction(function=lambda context: after.update(context.launch_configurations)),
    ]
    service.include_launch_description(LaunchDescription(actions))
    service.run()
    return "".join(commands[:1]), after


def test_a_parents_namespace_is_pushed_and_its_own_arguments_stay_out():
    own = {"namespace": "robot", "params_file": "nav2.yaml", "device": "/dev/video0"}
    declared = [DeclareLaunchArgument(name, default_value=value) for name, value in own.items()]
    inherited = DeclareLaunchArgument("mounting", default_value="mirrored")
    command, after = launched(*declared, inherited, launch_ros.PushRosNamespace("cell"))
    assert "__ns:=/cell/emag " in command
    assert 'mounting:="mirrored"' in command
    assert after == {**own, "mounting": "mirrored", "ros_namespace": "/cell"}


@pytest.mark.parametrize(("given", "expected"), [("ann", "/cell/ann"), ("/ann", "/ann")])
def test_what_the_include_passes_is_used(given, expected):
    push = launch_ros.PushRosNamespace("cell")
    command, _ = launched(push, namespace=given, bridge_seconds="0.25")
    assert f"__ns:={expected} " in command
    assert "bridge_seconds:=0.25" in command


def test_a_misspelt_argument_starts_nothing():
    assert launched(speedscale="true")[0] == ""
