"""Keeping the tick labels of any figure clear of one another."""

import math

import numpy as np
from matplotlib.axis import XAxis, YAxis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

_MOST_LAYOUTS = 4


def lay_out(figure: Figure) -> None:
    """Settle a figure's layout, so that no tick label touches the next.

    A scale keeps every second or third of its ticks. Names are all kept, upright or smaller.
    """
    engine = figure.get_layout_engine()
    assert engine
    for _ in range(_MOST_LAYOUTS):
        engine.execute(figure)
        axes = (axis for each in figure.axes if each.axison for axis in (each.xaxis, each.yaxis))
        changed = [axis for axis in axes if _made_room(axis, figure.dpi)]
        if not changed:
            break
    figure.set_layout_engine("none")  # saving would only find the same again


def _made_room(axis: XAxis | YAxis, dpi: float) -> bool:
    low, high = sorted(axis.get_view_interval())
    across = int(isinstance(axis, YAxis))
    labels = [each for each in axis.get_ticklabels() if low <= each.get_position()[across] <= high]
    if (crowding := _crowding(labels, across, dpi)) <= 1:
        return False
    if not isinstance(axis.get_major_locator(), FixedLocator):
        places = [each.get_position()[across] for each in labels]
        axis.set_major_locator(FixedLocator(places[:: min(math.ceil(crowding), len(places) - 1)]))
    elif not across and not labels[0].get_rotation():
        axis.set_tick_params(labelrotation=90)
    else:
        axis.set_tick_params(labelsize=0.95 * float(labels[0].get_fontsize()) / crowding)
    return True


def _crowding(labels: list[Text], across: int, dpi: float) -> float:
    """The room that neighbouring labels need, over the room that they have."""
    labels = [each for each in labels if each.get_text()]
    if len(labels) < 2:
        return 0
    anchors = [each.get_transform().transform(each.get_position())[across] for each in labels]
    sizes = np.array([each.get_window_extent().size[across] for each in labels])
    height = dpi / 72 * float(labels[0].get_fontsize())
    if not across and (angle := math.radians(labels[0].get_rotation())):
        sizes[:] = height / abs(math.sin(angle))  # slanted ones lie side by side
    elif not across:
        sizes += height / 2
    return float(np.max((sizes[1:] + sizes[:-1]) / 2 / np.abs(np.diff(anchors))))
