import math

import pytest

from emag_ros.planning import robots
from emag_ros.planning.links import Brake


class End:
    """A robot's topic or service, which keeps the values that it takes."""

    def __init__(self, takes=lambda _: True, *, ready=True, answers=True):
        self.name, self.takes, self.ready, self.answers = "/end", takes, ready, answers
        self.asked, self.taken = [], []

    def is_ready(self):
        return self.ready

    def send(self, value, answer):
        self.asked.append(value)
        self.taken += [value] * self.takes(value)
        if self.answers:
            answer(self.takes(value))


def slider(**options):
    return End(lambda fraction: 0.01 <= fraction <= 1, **options)


def drive(robot, *scales, start=0.0, step=0.05):
    return [robot.drive(scale, start + step * n) for n, scale in enumerate(scales)][-1]


@pytest.mark.parametrize(
    ("heard", "after", "scale"), [(0.7, 0.2, 0.7), (0.7, 0.4, 0), (math.nan, 0, 0), (50.0, 0, 0)]
)
def test_silence_and_nonsense_count_as_0(heard, after, scale):
    watchdog = robots.Watchdog(0.3)
    assert watchdog.scale(0) == 0
    watchdog.hear(heard, 10)
    assert watchdog.scale(10 + after) == scale


def test_the_trajectory_controller_takes_the_scale_or_is_said_not_to():
    factor, check = End(ready=False), End(lambda _: False)
    assert "nothing subscribes" in drive(robots.TrajectoryController(factor, End()), 0.0)
    factor.ready = True
    assert drive(robots.TrajectoryController(factor, End()), 0.5, 0.0) == ""
    assert factor.taken == [0, 0.5, 0]
    assert "overwrites" in drive(robots.TrajectoryController(factor, check), 0.0)


def test_a_ur_is_never_sent_0_and_is_paused_instead():
    speed, pause, play = slider(), End(), End()
    robot = robots.UniversalRobot(speed, Brake(pause, play))
    assert drive(robot, 1.0, 1.0, 0.57, 0.56, 0.0, 0.0) == ""
    assert (speed.asked, pause.asked, play.asked) == ([1, 0.55, 0.01], [True], [])
    assert (drive(robot, 0.004, start=0.3), play.asked) == ("", [])
    assert drive(robot, 0.3, 0.3, 0.0, start=0.7) == ""
    assert (speed.taken[3:], len(pause.asked), len(play.asked)) == ([0.3, 0.01], 2, 1)


@pytest.mark.parametrize(
    ("brake", "trouble"),
    [
        (None, "can't stop the robot: with no pause service"),
        (Brake(End(ready=False), None), "can't stop the robot: nothing serves /end"),
        (Brake(End(lambda _: False), None), "can't stop the robot: /end refused"),
        (Brake(End(answers=False), None), "can't stop the robot: /end does not answer"),
    ],
)
def test_a_ur_that_cannot_be_stopped_creeps_and_says_so(brake, trouble):
    speed = slider()
    assert trouble in drive(robots.UniversalRobot(speed, brake), 1.0, 0.0, 0.0, step=1.1)
    assert speed.taken[-1] == 0.01


def test_only_what_was_paused_here_is_resumed():
    play = End()
    drive(
        robots.UniversalRobot(slider(), Brake(End(lambda _: False), play)), 1.0, 0.0, 1.0, step=0.4
    )
    assert not play.asked


def test_a_pause_whose_answer_was_lost_is_still_undone():
    pause, play = End(answers=False), End()
    robot = robots.UniversalRobot(slider(), Brake(pause, play))
    drive(robot, 0.0, 1.0)
    pause.answers = True
    assert not play.asked
    drive(robot, 1.0, 1.0, start=1.1)
    assert len(play.asked) == 1


def test_a_pause_is_repeated_and_a_refusal_to_pause_again_is_no_trouble():
    pause = End(lambda _: len(pause.asked) == 1)
    assert drive(robots.UniversalRobot(slider(), Brake(pause, None)), 0.0, 0.0, step=1.1) == ""
    assert len(pause.asked) == 2


def test_a_fall_does_not_wait_for_a_slow_service_and_a_rise_does():
    speed = slider(answers=False)
    drive(robots.UniversalRobot(speed, None), 0.5, 0.6, 0.7, 0.2)
    assert speed.asked == [0.5, 0.2]


def test_a_driver_that_comes_back_is_set_at_once():
    speed = slider()
    robot = robots.UniversalRobot(speed, Brake(End(), None))
    drive(robot, 0.5)
    speed.ready = False
    assert "can't slow the robot: nothing serves" in drive(robot, 0.5, start=0.1)
    speed.ready = True
    assert (drive(robot, 0.5, start=0.2), speed.taken) == ("", [0.5, 0.5])


def test_servo_gets_no_override_at_full_speed_and_a_pause_at_0():
    override, pause = End(), End()
    drive(robots.Servo(override, Brake(pause, pause)), 1.0, 0.5, 0.0, 0.2, step=0.4)
    assert (override.taken, pause.taken) == ([0, 0.5, 0.01, 0.2], [True, False])


def test_nav2_is_never_told_that_there_is_no_limit():
    limit = End()
    assert "can't stop" in drive(robots.Nav2(limit), 1.0, 0.5, 0.0)
    assert limit.taken == [100, 50, 1]
