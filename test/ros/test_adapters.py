"""Stand-ins with each consumer's QoS and refusals. A test skips without its message package."""

from dataclasses import replace

import pytest
from hands import FAR, INSIDE, seen
from planner_rig import planner_rig
from rcl_interfaces.msg import ParameterValue, SetParametersResult
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Float64
from std_srvs.srv import SetBool, Trigger
from tf2_msgs.msg import TFMessage

REACH = seen(right=(FAR, INSIDE))


def hold(rig, scale, done):
    """Publish a scale, or for None nothing, until `done()`."""
    if not hasattr(rig, "scale"):
        rig.scale = rig.node.create_publisher(Float64, f"{rig.namespace}/speed_scale", 10)

    def send():
        if scale is not None:
            rig.scale.publish(Float64(data=scale))

    rig.send_until(send, done, f"the effect of a scale of {scale}")


def serve(rig, kind, name, answer):
    """A list to which the service's requests are added."""
    requests = []

    def respond(request, _):
        requests.append(request)
        return kind.Response(**answer(request))

    rig.node.create_service(kind, name, respond)
    return requests


def says(rig, words):
    return any(words in report.status[0].message for report in rig._reports)


def end(rig):
    process = rig.nodes.processes.pop("adapters")
    process.terminate()
    assert process.wait() == 0


def test_servo_is_slowed_and_paused_and_the_hands_are_in_tf():
    with planner_rig("arm", adapters="servo,tf", silent_after=0.5) as rig:
        taken = {"results": [SetParametersResult(successful=True)]}
        sets = serve(rig, SetParameters, "/servo_node/set_parameters", lambda _: taken)
        pauses = serve(rig, SetBool, "/servo_node/pause_servo", lambda _: {"success": True})
        frames = rig.collect(TFMessage, "/tf")

        def is_at(override, paused):
            last = sets and pauses and (sets[-1].parameters[0].value.double_value, pauses[-1].data)
            return last == (override, paused)

        hold(rig, None, lambda: is_at(0.01, True))
        hold(rig, 0.5, lambda: is_at(0.5, False))
        hold(rig, None, lambda: is_at(0.01, True))
        rig.send_until(lambda: rig.show("arm", REACH), lambda: frames, "a frame")
        assert frames[-1].transforms[0].child_frame_id == "arm/right_hand"
        hold(rig, 1.0, lambda: is_at(0, False))
        end(rig)
        rig.wait_until(lambda: is_at(0.01, True), "a last stop")


def test_the_trajectory_controller_gets_a_latched_factor_and_a_last_0():
    kind = pytest.importorskip("control_msgs.msg").SpeedScalingFactor
    with planner_rig("arm", adapters="ros2_control") as rig:
        hold(rig, 0.5, lambda: says(rig, "can't slow or stop the robot: nothing subscribes"))
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        got = rig.collect(kind, "/joint_trajectory_controller/speed_scaling_input", latched)
        for scale, factor in (0.5, 0.5), (None, 0), (1.0, 1):
            hold(rig, scale, lambda: got and got[-1].factor == factor)  # noqa: B023
        read_only = [ParameterValue(type=4, string_value=name) for name in ("speed/factor", "")]
        name = "/joint_trajectory_controller/get_parameters"
        serve(rig, GetParameters, name, lambda _: {"values": read_only})
        hold(rig, 1.0, lambda: says(rig, "overwrites") and got[-1].factor == 1)
        end(rig)
        rig.wait_until(lambda: got[-1].factor == 0, "a last 0")


def test_a_ur_is_paused_or_said_not_to_be():
    kind = pytest.importorskip("ur_msgs.srv").SetSpeedSliderFraction
    with planner_rig("arm", adapters="ur", ur_play="/dashboard_client/play") as rig:
        name = "/io_and_status_controller/set_speed_slider"
        asked = serve(rig, kind, name, lambda r: {"success": 0.01 <= r.speed_slider_fraction <= 1})
        hold(rig, 0.0, lambda: asked and says(rig, "can't stop the robot: nothing serves"))
        pauses, plays = (
            serve(rig, Trigger, f"/dashboard_client/{verb}", lambda _: {"success": True})
            for verb in ("pause", "play")
        )
        hold(rig, 0.0, lambda: pauses)
        hold(rig, 0.6, lambda: plays and asked[-1].speed_slider_fraction == 0.6)
        pauses.clear()
        hold(rig, None, lambda: pauses and asked[-1].speed_slider_fraction == 0.01)
        assert min(request.speed_slider_fraction for request in asked) == 0.01


def test_nav2_gets_a_percentage_that_is_never_0():
    kind = pytest.importorskip("nav2_msgs.msg").SpeedLimit
    with planner_rig("arm", adapters="nav2") as rig:
        got = rig.collect(kind, "/speed_limit")
        hold(rig, 0.5, lambda: got and (got[-1].percentage, got[-1].speed_limit) == (True, 50))
        hold(rig, None, lambda: got[-1].speed_limit == 1 and says(rig, "can't stop the robot"))


def test_the_hands_reach_moveit_paths_and_detections():
    obstacle = pytest.importorskip("moveit_msgs.msg").CollisionObject
    path = pytest.importorskip("nav_msgs.msg").Path
    detections = pytest.importorskip("vision_msgs.msg").Detection2DArray
    boxed = replace(REACH, right=replace(REACH.right, box=(10.0, 20.0, 50.0, 40.0)))
    with planner_rig("arm", adapters="moveit,paths,detections", wearers="ann") as rig:
        objects = rig.collect(obstacle, "/collision_object")
        paths, boxes = (
            rig.collect(path, "/ann/right_path"),
            rig.collect(detections, "/ann/detections"),
        )

        def last_was(operation):
            return objects and (objects[-1].id, objects[-1].operation) == (
                "ann/right_hand",
                operation,
            )

        def added():
            return last_was(obstacle.ADD) and paths and boxes

        rig.send_until(lambda: rig.show("ann", boxed), added, "the hands")
        assert (len(paths[-1].poses), boxes[-1].detections[0].bbox.size_x) == (5, 40)
        rig.wait_until(lambda: last_was(obstacle.REMOVE), "a removal when stale")
        rig.send_until(lambda: rig.show("ann", boxed), added, "the hands again")
        end(rig)
        rig.wait_until(lambda: last_was(obstacle.REMOVE), "a removal at the end")
