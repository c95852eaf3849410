"""The speed_scale and adapters nodes in processes of their own, with the wearers in this one."""

from contextlib import contextmanager
from dataclasses import replace

from emag_ros.msg import HandForecast
from rig import Rig

from emag_ros.ros.launching import plan
from emag_ros.ros.tools.session import command_node
from emag_ros.ros.tools.supervisor import Supervisor
from emag_ros.ros.wiring.messages import MESSAGES


class PlannerRig(Rig):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._wearers = {}

    def show(self, wearer, forecast, age=0):
        """Publish a forecast, stamped `age` seconds ago."""
        if wearer not in self._wearers:
            topic = f"/{wearer}/hand_forecast"
            self._wearers[wearer] = self.node.create_publisher(HandForecast, topic, 10)
        header = MESSAGES.header(self.node.get_clock().now().nanoseconds - age * 10**9, "optical")
        self._wearers[wearer].publish(MESSAGES.forecast(header, forecast))


@contextmanager
def planner_rig(namespace, **arguments):
    launch = plan({"namespace": namespace, **arguments})
    names = launch.executables.keys() - {"preprocess", "forecast"}
    alone = replace(launch, executables={name: launch.executables[name] for name in names})
    with Supervisor(alone) as nodes, command_node("test") as node:
        yield PlannerRig(node, nodes, f"/{namespace}")
