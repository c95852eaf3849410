import math

import numpy as np
import pytest

from emag_ros.planning.entry import Entry, draw_paths, entry_chance, first_entry


def test_the_chance_of_entry_is_the_gaussians_tail():
    covariances = np.array([np.zeros((2, 2)), 0.01 * np.eye(2)])
    chance = entry_chance(np.zeros((2, 2)), covariances, np.array([0.1, -9]), np.array([9, 9]))
    assert chance == pytest.approx(math.erfc(1 / math.sqrt(2)) / 2, abs=0.005)


def test_a_path_through_a_thin_box_enters_it():
    path, exact = np.array([[0.0, 0], [1, 0]]), np.zeros((2, 2, 2))
    low = np.array([[0.5, -1], [0.5, 0.1]])
    assert entry_chance(path, exact, low, low + np.array([0.001, 2])).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("face", "expected"), [(-1, (1, 0)), (0.5, (1, 0.125)), (2.5, (1, 0.8125)), (4, Entry())]
)
def test_the_time_of_entry_is_read_along_the_path(face, expected):
    paths = draw_paths(np.array([[0.0, 0], [1, 0], [3, 0]]), np.zeros((3, 2, 2)))
    times = np.array([0, 0.25, 1])
    assert first_entry(paths, times, np.array([face, -1]), np.array([9, 1])) == expected
