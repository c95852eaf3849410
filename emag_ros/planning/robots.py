"""A speed scale as each kind of robot takes it. For three of them, a plain 0 does not stop it."""

import math
from dataclasses import dataclass
from typing import Protocol

from emag_ros.core.settings import Settings, setting
from emag_ros.planning.links import Brake, Link, Setpoint

ROBOTS = ("ros2_control", "ur", "servo", "nav2")  # the adapters that take the scale

_CREEP = 0.01  # the least that Universal Robots' slider takes
_STEPS = 20  # to which a scale is rounded down for a service, so that it is called less often


@dataclass(frozen=True)
class RobotSettings(Settings):
    """Which adapters run, and where the robot listens."""

    adapters: tuple[str, ...] = setting(
        (), "Which of them run.", choices=(*ROBOTS, "moveit", "tf", "paths", "detections")
    )
    wearers: tuple[str, ...] = setting(
        (), "The namespaces whose hands are passed on. Empty for the node's own."
    )
    silent_after: float = setting(
        0.3, "Seconds of silence that count as a scale of 0, or a hand gone.", (0.1, 10.0)
    )
    controller: str = setting(
        "/joint_trajectory_controller", "The node of ros2_control's trajectory controller."
    )
    ur_slider: str = setting(
        "/io_and_status_controller/set_speed_slider", "The service of the UR's speed slider."
    )
    ur_pause: str = setting(
        "/dashboard_client/pause", "Pauses the UR's program at 0. If empty, it creeps at 1%."
    )
    ur_play: str = setting(
        "", "Resumes it, as `/dashboard_client/play` does. If empty, a person must."
    )
    servo_node: str = setting("/servo_node", "MoveIt Servo's node.")
    nav2_topic: str = setting("/speed_limit", "The `speed_limit_topic` of Nav2's controller.")
    moveit_topic: str = setting("/collision_object", "Where MoveIt takes collision objects.")
    hand_radius: float = setting(
        0.1, "Metres from a hand's centre to its collision object's skin, at least.", (0.01, 2.0)
    )


class Watchdog:
    """The last scale that came, or 0 if that was too long ago or is no scale."""

    def __init__(self, silent_after: float) -> None:
        self._silent_after = silent_after
        self._scale, self._heard = 0.0, -math.inf

    def hear(self, scale: float, now: float) -> None:
        """Take a scale."""
        self._scale, self._heard = scale if 0 <= scale <= 1 else 0.0, now

    def is_silent(self, now: float) -> bool:
        """Whether the scales have ceased."""
        return now - self._heard > self._silent_after

    def scale(self, now: float) -> float:
        """What the robot should be given now."""
        return 0.0 if self.is_silent(now) else self._scale


class Robot(Protocol):
    """An adapter that takes the scale."""

    def drive(self, scale: float, now: float) -> str:
        """Call this often. Gives what keeps the robot from following the scale, if anything."""


class TrajectoryController:
    """ros2_control's. It pauses at 0, and holds the last factor for ever.

    `check` refuses if the controller reads its factor from the hardware and can't write it there.
    """

    def __init__(self, factor: Link, check: Link) -> None:
        self._factor, self._check = factor, Setpoint(check)

    def drive(self, scale: float, now: float) -> str:
        """The topic is latched, so a controller that starts later gets the factor too."""
        self._factor.send(scale, lambda _: None)
        if not self._factor.is_ready():
            return f"can't slow or stop the robot: nothing subscribes to {self._factor.name}"
        self._check.hold(True, now)
        if self._check.refused:
            return (
                "can't slow or stop the robot: the controller overwrites the factor from its "
                "speed_scaling.state_interface; on a UR, use the ur adapter"
            )
        return ""


class _SetAndPaused:
    """A speed that can't be 0, and a pause for when it should be."""

    def __init__(self, speed: Link, brake: Brake | None) -> None:
        self._speed, self._brake = Setpoint(speed), brake
        self._last = 1.0

    def _drive(self, scale: float, at_full_speed: float, now: float) -> str:
        speed = max(math.floor(scale * _STEPS + 1e-9) / _STEPS, _CREEP)
        self._speed.hold(at_full_speed if speed == 1 else speed, now, urgent=speed < self._last)
        self._last = speed
        troubles = [f"can't slow the robot: {self._speed.trouble}"] * bool(self._speed.trouble)
        if self._brake is None:
            troubles.append("can't stop the robot: with no pause service, it creeps at 1%")
        elif trouble := self._brake.set(scale == 0, now):
            troubles.append(f"can't {'resume' if scale else 'stop'} the robot: {trouble}")
        return "; ".join(troubles)


class UniversalRobot(_SetAndPaused):
    """Its slider refuses 0 and stays where it was, so a stop is 1% and a pause."""

    def drive(self, scale: float, now: float) -> str:
        """Set the slider."""
        return self._drive(scale, 1.0, now)


class Servo(_SetAndPaused):
    """MoveIt Servo takes 0 for "no override", which is what full speed should be."""

    def drive(self, scale: float, now: float) -> str:
        """Set the override."""
        return self._drive(scale, 0.0, now)


class Nav2:
    """Its speed limit takes 0 for "no limit", and there is no pause."""

    def __init__(self, percentage: Link) -> None:
        self._percentage = percentage

    def drive(self, scale: float, now: float) -> str:
        """Set the limit."""
        self._percentage.send(100 * max(scale, _CREEP), lambda _: None)
        if not self._percentage.is_ready():
            return f"can't slow or stop the robot: nothing subscribes to {self._percentage.name}"
        return "" if scale else "can't stop the robot: Nav2's least speed limit is 1%"
