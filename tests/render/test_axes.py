"""Axes and markers at the edge of what a chart can show."""

from by_hand import evidence

from reportgen.render.charts.plot import Axis, Plot


def test_an_axis_of_one_value_still_has_a_length():
    assert (Axis("", (3, 3)).limits, Axis("", (0, 0)).limits) == ((3, 6), (0, 1))


def test_a_marker_beyond_its_axis_is_left_out():
    axis = Axis("", (0, 1))
    assert Plot(evidence(), axis, axis).marker(0.5, "Budget").layers
    assert not Plot(evidence(), axis, axis).marker(2, "Budget").layers
