import itertools

import pytest

from bayesight.report.page import Page, new_figure, plot_style


def drawn_boxes(axis):
    low, high = sorted(axis.get_view_interval())
    ticks = (tick for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high)
    return [tick.label1.get_window_extent() for tick in ticks][: len(axis.get_majorticklocs())]


@pytest.mark.parametrize("limits", [(20_000, 250_000), (-0.00123, -0.00118), (0, 1)])
def test_no_tick_label_overprints_another_and_no_name_is_dropped(limits):
    names = [f"a long name {number}" for number in range(24)]
    with plot_style():
        figure = new_figure(6, 2.4)
        scale, across, down = figure.subplots(1, 3, width_ratios=[1, 2, 1])
        scale.set(xlim=limits)
        scale.locator_params(axis="x", nbins=8)
        across.set_xticks(range(24), names)
        down.set_yticks(range(24), names)
        (page := Page("")).section("").figure(figure)
        page.html()
        boxes = [drawn_boxes(axis) for axis in (scale.xaxis, across.xaxis, down.yaxis)]
    assert len(boxes[0]) >= 2
    assert len(boxes[1]) == len(boxes[2]) == 24
    assert not any(a.overlaps(b) for own in boxes for a, b in itertools.pairwise(own))
