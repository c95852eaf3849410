"""Real nodes, each in a process of its own, with a camera and a planner in this one."""

import itertools
from contextlib import contextmanager

from diagnostic_msgs.msg import DiagnosticArray
from emag_ros.msg import HandForecast
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from scenes import RATE
from sensor_msgs.msg import Image

from emag_ros.core.clock import nanoseconds
from emag_ros.ros.launching import plan
from emag_ros.ros.tools.probe import Probe
from emag_ros.ros.tools.session import command_node
from emag_ros.ros.tools.supervisor import Supervisor
from emag_ros.ros.wiring.messages import MESSAGES

_numbers = itertools.count()


class Rig(Probe):
    def __init__(self, node, nodes, namespace):
        super().__init__(node, nodes.poll)
        self.nodes, self.namespace = nodes, namespace
        self.forecasts = self.collect(HandForecast, f"{namespace}/hand_forecast")
        self._reports = self.collect(DiagnosticArray, "/diagnostics")
        self.camera = None
        self.stamp_ns = 10**12

    def plug_in(self, image, kind=Image, qos=10, suffix=""):
        """Replace the camera, and knock until both nodes answer."""
        if self.camera:
            self.node.destroy_publisher(self.camera)
        self.camera = self.node.create_publisher(
            kind, f"{self.namespace}/cam/image_raw{suffix}", qos
        )
        self.knock(image)

    def knock(self, image, until=None):
        """Send until a forecast comes. The next frame then begins a new history."""
        self.spin_for(0.1)
        self.forecasts.clear()
        self.send_until(lambda: self.send(image), until or (lambda: self.forecasts), "the nodes")
        self.spin_for(0.1)
        self.stamp_ns += 10**10

    def message(self, image):
        """The next frame, in the camera's type."""
        self.stamp_ns += 10**9 // RATE
        header = MESSAGES.header(self.stamp_ns, "optical")
        if self.camera.msg_type is Image:
            return MESSAGES.image(header, image, "bgr8")
        return MESSAGES.jpeg(header, image)

    def send(self, image):
        self.camera.publish(self.message(image))

    def answer(self, message):
        """Publish a frame, and wait for its forecast."""
        self.forecasts.clear()
        self.camera.publish(message)
        stamp = nanoseconds(message.header.stamp)
        self.wait_until(
            lambda: self.forecasts and nanoseconds(self.forecasts[-1].header.stamp) == stamp,
            "a forecast",
        )
        return self.forecasts[-1]

    def forecast(self, *images):
        """The forecast after these frames, each sent once the one before is answered."""
        return [self.answer(self.message(image)) for image in images][-1]

    def diagnostics(self, node):
        """The node's next status, with its values as a dictionary."""
        self.spin_for(0.05)
        self._reports.clear()

        def own():
            return [
                r.status[0] for r in self._reports if r.status[0].name == f"{self.namespace}/{node}"
            ]

        self.wait_until(own, "diagnostics")
        return own()[0], {pair.key: pair.value for pair in own()[0].values}

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, f"{self.namespace}/{name}")
        self.wait_until(client.service_is_ready, name)
        future = client.call_async(kind.Request(**fields))
        self.wait_until(future.done, name)
        self.node.destroy_client(client)
        return future.result()

    def set_parameter(self, node, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]


@contextmanager
def rig(**arguments):
    """Each in a namespace of its own, with the camera at `cam/image_raw` in it."""
    namespace = arguments.get("namespace", f"/wearer{next(_numbers)}")
    launch = plan({"namespace": namespace, "image_topic": "cam/image_raw", **arguments})
    with Supervisor(launch) as nodes, command_node("test") as node:
        yield Rig(node, nodes, namespace)
