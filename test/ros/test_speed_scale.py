from dataclasses import replace

import pytest
from emag_ros.msg import HandForecast
from hands import FAR, INSIDE, forecast_of
from std_msgs.msg import Float64

from emag_ros.ros.launching import plan
from emag_ros.ros.tools.probe import Probe
from emag_ros.ros.tools.session import command_node
from emag_ros.ros.tools.supervisor import Supervisor
from emag_ros.ros.wiring.messages import MESSAGES


@pytest.fixture
def probe():
    launch = plan({"namespace": "robot", "speed_scale": True})
    alone = replace(launch, executables={"speed_scale": launch.executables["speed_scale"]})
    with Supervisor(alone) as nodes, command_node("test") as node:
        yield Probe(node, nodes.poll)


def test_the_scale_follows_forecasts_and_fails_safe_over_dds(probe):
    scales = probe.collect(Float64, "/robot/speed_scale")
    forecasts = probe.node.create_publisher(HandForecast, "/robot/hand_forecast", 10)

    def expect(scale, forecast, age_ns=0):
        def send():
            header = MESSAGES.header(probe.node.get_clock().now().nanoseconds - age_ns, "optical")
            if forecast:
                forecasts.publish(MESSAGES.forecast(header, forecast))

        scales.clear()
        probe.send_until(
            send, lambda: [s.data for s in scales[-3:]] == [scale] * 3, f"a scale of {scale}"
        )

    expect(0, None)
    for trouble in (
        {"forecast": forecast_of(FAR, INSIDE)},
        {"forecast": forecast_of(FAR, points=False)},
        {"forecast": forecast_of(FAR), "age_ns": 2 * 10**9},
        {"forecast": None},
    ):
        expect(1, forecast_of(FAR))
        expect(0, **trouble)
