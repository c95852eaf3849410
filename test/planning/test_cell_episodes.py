"""EMAG_EPISODES=1000, with pytest's -s, gives the figures in docs/speed_scale.md."""

import os

from cell_episodes import Tally, Truth, run_episode

EPISODES = int(os.environ.get("EMAG_EPISODES", "30"))
EACH_SCENE = 10


def test_the_scale_is_never_1_while_a_hand_is_in_the_zone():
    tally = Tally()
    for scene in range(EPISODES // EACH_SCENE):
        truth = Truth.of_scene(scene)
        for episode in range(EACH_SCENE):
            tally.add(truth, run_episode(truth, EACH_SCENE * scene + episode))
    print(f"\n{EPISODES} episodes with faults\n{tally}")
    assert tally.in_zone > 10 * EPISODES
    assert tally.full_speed == 0
    assert tally.above_cautious < 0.01 * tally.in_zone


def test_without_faults_it_is_mostly_1_while_no_hand_is_near():
    tally = Tally()
    scenes = [scene for scene in range(max(EPISODES // EACH_SCENE, 6)) if scene % 3]
    for scene in scenes:
        truth = Truth.of_scene(scene, looks_away=False)
        tally.add(truth, run_episode(truth, scene, faults=()))
    print(f"\n{len(scenes)} episodes at the robot's zone, without faults\n{tally}")
    assert tally.slowed.total() < 0.25 * tally.idle
