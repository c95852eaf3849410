"""Each robot's topics and services, in the types of its own packages."""

import importlib
from collections.abc import Callable
from typing import Any

from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_srvs.srv import SetBool, Trigger

from emag_ros.planning import robots
from emag_ros.planning.links import Brake
from emag_ros.planning.robots import Robot, RobotSettings
from emag_ros.ros.wiring.base import EmagNode
from emag_ros.ros.wiring.messages import message_class
from emag_ros.ros.wiring.subscriptions import resolve

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_SCALING_INTERFACES = ["speed_scaling.state_interface", "speed_scaling.command_interface"]
_SERVO_OVERRIDE = "moveit_servo.override_velocity_scaling_factor"

Fields = Callable[[Any], dict[str, Any]]  # of the message or request that carries a value


class _Topic:
    def __init__(self, node: EmagNode[Any], type_name: str, name: str, fields: Fields) -> None:
        self.name, self._kind, self._fields = resolve(node, name), message_class(type_name), fields
        self._publisher = node.create_publisher(self._kind, name, _LATCHED)

    def is_ready(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def send(self, value: Any, answer: Callable[[bool], None]) -> None:
        self._publisher.publish(self._kind(**self._fields(value)))


class _Service:
    def __init__(
        self,
        node: EmagNode[Any],
        kind: Any,
        name: str,
        fields: Fields = lambda _: {},
        taken: Callable[[Any], bool] = lambda response: response.success,
    ) -> None:
        self.name, self._kind, self._fields, self._taken = resolve(node, name), kind, fields, taken
        self._client = node.create_client(kind, name)
        self._future: Any = None

    def is_ready(self) -> bool:
        return bool(self._client.service_is_ready())

    def send(self, value: Any, answer: Callable[[bool], None]) -> None:
        if self._future and not self._future.done():  # its answer no longer matters
            self._client.remove_pending_request(self._future)
        self._future = self._client.call_async(self._kind.Request(**self._fields(value)))
        self._future.add_done_callback(lambda future: answer(self._taken(future.result())))


def _ros2_control(node: EmagNode[Any], settings: RobotSettings) -> Robot:
    def is_writable(response: Any) -> bool:
        state, command = [value.string_value for value in response.values] or ["", ""]
        return bool(command or not state)

    topic = f"{settings.controller}/speed_scaling_input"
    return robots.TrajectoryController(
        _Topic(node, "control_msgs/SpeedScalingFactor", topic, lambda scale: {"factor": scale}),
        _Service(
            node,
            GetParameters,
            f"{settings.controller}/get_parameters",
            lambda _: {"names": _SCALING_INTERFACES},
            is_writable,
        ),
    )


def _ur(node: EmagNode[Any], settings: RobotSettings) -> Robot:
    kind = importlib.import_module("ur_msgs.srv").SetSpeedSliderFraction
    slider = _Service(node, kind, settings.ur_slider, lambda at: {"speed_slider_fraction": at})
    pause, play = (
        _Service(node, Trigger, name) if name else None
        for name in (settings.ur_pause, settings.ur_play)
    )
    return robots.UniversalRobot(slider, Brake(pause, play) if pause else None)


def _servo(node: EmagNode[Any], settings: RobotSettings) -> Robot:
    override = _Service(
        node,
        SetParameters,
        f"{settings.servo_node}/set_parameters",
        lambda at: {"parameters": [Parameter(_SERVO_OVERRIDE, value=at).to_parameter_msg()]},
        lambda response: response.results[0].successful,
    )
    pause = _Service(node, SetBool, f"{settings.servo_node}/pause_servo", lambda on: {"data": on})
    return robots.Servo(override, Brake(pause, pause))


def _nav2(node: EmagNode[Any], settings: RobotSettings) -> Robot:
    def fields(percent: float) -> dict[str, Any]:
        return {"percentage": True, "speed_limit": percent}

    return robots.Nav2(_Topic(node, "nav2_msgs/SpeedLimit", settings.nav2_topic, fields))


CONNECT: dict[str, Callable[[EmagNode[Any], RobotSettings], Robot]] = {
    "ros2_control": _ros2_control,
    "ur": _ur,
    "servo": _servo,
    "nav2": _nav2,
}
