"""Starts the preprocess and forecast nodes and, if asked, the governor, a replay or RViz."""

import inspect
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessExit
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from emag_ros.core.errors import REFUSED, EmagError
from emag_ros.ros.launching import ARGUMENTS, SWITCHES, plan

# An included file sees all of its parent's arguments, and most robots' files have these too.
_NOT_INHERITED = ("namespace", "params_file", "device")


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, in a scope that keeps their empty defaults from other files."""
    declared = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in (ARGUMENTS | SWITCHES).items()
    ]
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=_processes)])])


def _processes(context: LaunchContext) -> list[Any]:
    visible, passed = context.launch_configurations, _passed_names(context)
    ignored = [name for name in _NOT_INHERITED if visible[name] and name not in passed]
    given = {
        name: visible[name] for name in (*ARGUMENTS, *SWITCHES, *passed) if name not in ignored
    }
    chosen = plan(given, under=visible.get("ros_namespace", "/"))
    actions = [
        LogInfo(msg=f"emag_ros takes {name} only from launch_arguments, so not the parent's")
        for name in ignored
    ]
    for executable, arguments in chosen.executables.items():
        node = Node(
            # Found now: an error once others are starting would leave those behind.
            executable=ExecutableInPackage(executable, "emag_ros").perform(context),
            namespace=chosen.namespace,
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
    for name, arguments in chosen.commands.items():
        command = ExecuteProcess(
            cmd=[ExecutableInPackage("emag", "emag_ros"), name, *arguments],
            name=name,
            additional_env=chosen.environment,
            output="screen",
            on_exit=_stop_at_the_end if name == "play" else None,
        )
        actions.append(command)
    return actions


def _passed_names(context: LaunchContext) -> list[str]:
    """The arguments given to this file itself, on the command line or by the including action.

    launch stores them among the parent's. Only that action knows, and it is running this file.
    """
    running = (value for call in inspect.stack(0) for value in call.frame.f_locals.values())
    include = next((each for each in running if isinstance(each, IncludeLaunchDescription)), None)
    if include is None:
        return list(_NOT_INHERITED)
    names = (normalize_to_list_of_substitutions(name) for name, _ in include.launch_arguments)
    return [perform_substitutions(context, name) for name in names]


def _fail_if_refused(event: Any, _: LaunchContext) -> None:
    """Respawning won't mend a bad model file or parameter."""
    if event.returncode == REFUSED:
        raise EmagError(f"{event.process_name} refused its input; its error is above")


def _stop_at_the_end(event: Any, context: LaunchContext) -> Shutdown:
    if event.returncode and not context.is_shutdown:
        raise EmagError("the replay failed; its error is above")
    return Shutdown(reason="the bag has ended")
