"""Starts the preprocess and forecast nodes, and a bag's replay or RViz if asked."""

from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.conditions import IfCondition
from launch.event_handlers import OnProcessExit
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage, FindPackageShare

from emag_ros.core.errors import REFUSED, EmagError
from emag_ros.ros.launching import ARGUMENTS, SWITCHES, plan


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments; what to start depends on their values."""
    declared = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in (ARGUMENTS | SWITCHES).items()
    ]
    rviz = DeclareLaunchArgument("rviz", default_value="false", description="Also start RViz.")
    return LaunchDescription([*declared, rviz, OpaqueFunction(function=_processes)])


def _processes(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    chosen = plan(given)
    actions = []
    for executable, arguments in chosen.executables.items():
        node = Node(
            package="emag_ros",
            executable=executable,
            ros_arguments=arguments,
            additional_env=chosen.environment,
            output="screen",
            respawn=True,
            respawn_delay=0.5,
        )
        actions += [
            RegisterEventHandler(OnProcessExit(target_action=node, on_exit=_fail_if_refused)),
            node,
        ]
    if chosen.play_arguments:
        play = ExecuteProcess(
            cmd=[ExecutableInPackage("emag", "emag_ros"), *chosen.play_arguments],
            name="play",
            additional_env=chosen.environment,
            output="screen",
            on_exit=_stop_at_the_end,
        )
        actions.append(play)
    fixed_frame = ["-f", given["target_frame"]] if given["target_frame"] else []
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=chosen.namespace,  # the config's topics are relative
        arguments=["-d", [FindPackageShare("emag_ros"), "/config/forecast.rviz"], *fixed_frame],
        condition=IfCondition(LaunchConfiguration("rviz")),
    )
    return [*actions, rviz]


def _fail_if_refused(event: Any, _: LaunchContext) -> None:
    """Respawning won't mend a bad model file or parameter."""
    if event.returncode == REFUSED:
        raise EmagError(f"{event.process_name} refused its input; its error is above")


def _stop_at_the_end(event: Any, context: LaunchContext) -> Shutdown:
    if event.returncode and not context.is_shutdown:
        raise EmagError("the replay failed; its error is above")
    return Shutdown(reason="the bag has ended")
