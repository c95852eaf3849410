import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from emag_ros.core import homographies
from emag_ros.core.view import MOUNTINGS, View

offsets = arrays(float, (4, 2), elements=st.floats(-0.1, 0.1))


@given(offsets)
def test_corner_offsets_round_trip(wanted):
    homography = homographies.from_corner_offsets(wanted)
    moved = homographies.apply(homography, homographies.CORNERS)
    assert moved - homographies.CORNERS == pytest.approx(wanted, abs=1e-7)  # float32


@given(offsets, offsets, offsets)
def test_composing_and_inverting_round_trips(first, second, points):
    first, second = map(homographies.from_corner_offsets, (first, second))
    there = homographies.apply(second, homographies.apply(first, points))
    back = homographies.apply(homographies.inverse(second @ first), there)
    assert back == pytest.approx(points, abs=1e-9)


@given(offsets, offsets, st.sampled_from(list(MOUNTINGS)))
def test_a_motion_is_the_same_in_pixels_and_in_view_units(motion, points, mounting):
    view, in_units = View(640, 360, mounting), homographies.from_corner_offsets(motion)
    in_pixels = homographies.in_coordinates(in_units, view.to_pixels, view.to_units)
    moved = homographies.apply(in_pixels, homographies.apply(view.to_pixels, points))
    assert homographies.apply(view.to_units, moved) == pytest.approx(
        homographies.apply(in_units, points), abs=1e-9
    )
