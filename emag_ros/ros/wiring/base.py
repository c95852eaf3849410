"""What our nodes share: parameters from their settings, the lifecycle, and diagnostics."""

import traceback
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.qos_overriding_options import QoSOverridingOptions

from emag_ros.core.errors import EmagError
from emag_ros.core.settings import Setting
from emag_ros.ros.wiring.diagnostics import Diagnostics
from emag_ros.ros.wiring.parameters import NodeSettings, own_values

Own = TypeVar("Own", bound=NodeSettings)

QUEUE_DEPTH = 10


class EmagNode(LifecycleNode, Generic[Own]):
    """A lifecycle node. Subclasses `load` when configured and `connect` when activated."""

    def __init__(self, name: str, defaults: Own, **options: Any) -> None:
        options.setdefault("namespace", "/emag")
        # Declaring whatever was given is the one way to see, and refuse, a misspelt name.
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)
        given = {
            key: parameter.value for key, parameter in self.get_parameters_by_prefix("").items()
        }
        own, known = own_values(name, given), defaults.declarations(given)
        self.settings = defaults.updated({key: own[key] for key in own if key in known})
        values = self.settings.values()
        declared = self.settings.declarations(values)
        for key, value in values.items():
            if key in given:
                self.undeclare_parameter(key)
            self.declare_parameter(key, value, _descriptor(declared[key]), ignore_override=True)
        self.add_on_set_parameters_callback(self._on_parameters)

        self.failure: EmagError | None = None  # why the last transition failed
        self.while_active = ExitStack()
        self.diagnostics = Diagnostics(self)
        self._loaded = False

    def load(self, settings: Own) -> None:
        """Load what the settings name, at configuration and after a live change. May refuse."""

    def connect(self) -> None:
        """Subscribe. What is put on `while_active` is undone at deactivation."""

    def advertise(self, kind: Any, topic: str) -> Any:
        """A reliable publisher, which suits either kind of subscriber, with QoS overrides."""
        overrides = QoSOverridingOptions.with_default_policies()
        return self.create_publisher(kind, topic, QUEUE_DEPTH, qos_overriding_options=overrides)

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """While active, call back by the wall's clock, which runs even when `/clock` doesn't."""
        timer = self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self.while_active.callback(self.destroy_timer, timer)

    def start(self) -> None:
        """Become active, unless a lifecycle manager is to do that."""
        if self.settings.autostart:
            for transition in self.trigger_configure, self.trigger_activate:
                if transition() != TransitionCallbackReturn.SUCCESS:
                    raise self.failure or RuntimeError(f"{transition.__name__} failed")

    def on_configure(self, _: Any) -> Any:
        """Load the models."""
        result = self._attempt(lambda: self.load(self.settings))
        self._loaded = result == TransitionCallbackReturn.SUCCESS
        return result

    def on_activate(self, _: Any) -> Any:
        """Start taking messages."""
        self.diagnostics.expect_input()
        self.every(1.0, self.diagnostics.publish)
        return self._attempt(self.connect)

    def on_deactivate(self, _: Any) -> Any:
        """Stop taking messages."""
        self.while_active.close()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_deactivate

    def on_cleanup(self, _: Any) -> Any:
        """The next configuration loads anew."""
        self._loaded = False
        return TransitionCallbackReturn.SUCCESS

    def _attempt(self, step: Callable[[], None]) -> Any:
        """rclpy swallows a transition's exceptions, so keep them for `start` to raise."""
        try:
            step()
        except Exception as error:  # noqa: BLE001
            self.while_active.close()
            self.failure = self._explained(error)
            if not self.settings.autostart:
                self.get_logger().error(str(self.failure))
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _on_parameters(self, parameters: list[Any]) -> Any:
        declared = self.settings.declarations([p.name for p in parameters])
        changes = {
            p.name: list(p.value) if isinstance(declared[p.name].default, tuple) else p.value
            for p in parameters
            if p.name in declared
        }
        try:
            settings = self.settings.updated(changes)
            if self._loaded and settings != self.settings:
                self.load(settings)
        except Exception as error:  # noqa: BLE001 - the node goes on as it was
            return SetParametersResult(successful=False, reason=str(self._explained(error)))
        self.settings = settings
        return SetParametersResult(successful=True)

    def _explained(self, error: Exception) -> EmagError:
        """An error as one line. One that we didn't foresee is logged with its traceback too."""
        if isinstance(error, EmagError):
            return error
        self.get_logger().error("".join(traceback.format_exception(error)))
        return EmagError(f"{type(error).__name__}: {' '.join(str(error).split())}")


def _descriptor(setting: Setting) -> Any:
    descriptor = ParameterDescriptor(description=setting.description, read_only=not setting.live)
    if setting.choices:
        descriptor.additional_constraints = f"One of: {', '.join(setting.choices)}"
    if setting.limits and isinstance(setting.default, float):
        low, high = map(float, setting.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor
