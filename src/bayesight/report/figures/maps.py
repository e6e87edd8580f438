"""Layers of a map as RGBA pictures."""

from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from bayesight.legend import Legend, rgb_colour
from bayesight.report.page import INK, new_figure
from bayesight.types import Array


def class_picture(classes: Array, legend: Legend) -> Array:
    """Class ids in their colours, and anything else transparent."""
    colours = np.array([(*rgb_colour(colour), 255) for colour in legend.colours], np.uint8)
    indices = np.searchsorted(legend.ids, classes).clip(max=len(legend) - 1)
    return colours[indices] * (np.array(legend.ids)[indices] == classes)[..., None]


def share_picture(shares: Array) -> Array:
    """From dark purple at 0 to yellow at 1, and NaN transparent."""
    return np.asarray(matplotlib.colormaps["viridis"](shares, bytes=True))


def highlighted(picture: Array, marked: Array, colours: Array) -> Array:
    """A pale grey copy of an RGBA picture, with the marked pixels in `colours`."""
    pale = picture.copy()
    pale[..., :3] = 150 + 0.4 * picture[..., :3].mean(axis=-1, keepdims=True)
    return np.where(marked[..., None], colours, pale).astype(np.uint8)


def marked_figure(picture: Array, points: Sequence[tuple[float, float]]) -> Figure:
    """A picture with numbers, from 1, that point at (x, y) places."""
    height, width = picture.shape[:2]
    inches = min(9 / width, 5.5 / height)
    figure = new_figure(max(width * inches, 1), max(height * inches, 1))
    ax = figure.add_subplot()
    ax.imshow(picture, interpolation="nearest")
    ax.set_axis_off()
    badge = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": INK}
    line = {"arrowstyle": "-", "color": INK, "shrinkA": 0, "shrinkB": 0}
    for number, (x, y) in enumerate(points, start=1):
        inward = (12 if x < width / 2 else -18), (-16 if y < height / 2 else 12)
        ax.annotate(
            str(number),
            (x, y),
            inward,
            textcoords="offset points",
            bbox=badge,
            arrowprops=line,
            size=7,
        )
    return figure
