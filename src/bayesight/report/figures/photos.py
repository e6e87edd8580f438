"""Figures of a photo model: its network, and what each cue looks like in each class."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesight.legend import Legend
from bayesight.photos.cues.calibration import MARGIN_EDGES
from bayesight.photos.cues.exif import FLASH
from bayesight.photos.cues.metadata import RankedCue
from bayesight.photos.model import PhotoModel
from bayesight.report.page import INK, new_figure
from bayesight.types import Array

_ROOT_FILL, _METADATA_FILL, _CONTENT_FILL = "#dfe4e8", "#fff1cc", "#dcebf7"
_PANELS_ACROSS = 3
_MOST_TICKS = 6


def network_figure(model: PhotoModel) -> Figure:
    """The root above a row of cues; links between cues arc below."""
    linked = any(len(model.network[cue].parents) > 1 for cue in model.cues)
    figure = new_figure(min(1.45 * len(model.cues) + 0.5, 11), 2.5 if linked else 1.7)
    ax = figure.add_subplot(
        xlim=(-0.6, len(model.cues) - 0.4), ylim=(-0.9 if linked else -0.2, 1.2)
    )
    ax.axis("off")
    places = {cue: (float(x), 0.0) for x, cue in enumerate(model.cues)}
    places[model.ROOT] = ((len(model.cues) - 1) / 2, 1.0)
    for name, place in places.items():
        fill = _CONTENT_FILL if name in model.classifiers else _METADATA_FILL
        box = {
            "boxstyle": "round,pad=0.5",
            "fc": _ROOT_FILL if name == model.ROOT else fill,
            "ec": INK,
        }
        ax.text(*place, name, ha="center", va="center", bbox=box)
    for cue in model.cues:
        x = places[cue][0]
        for parent in model.network[cue].parents:
            start, end, bend = (places[parent][0], 0.85), (x, 0.17), 0.0
            if parent != model.ROOT:
                start, end, bend = (places[parent][0] + 0.1, -0.15), (x - 0.1, -0.16), 0.35
            arrow = {"arrowstyle": "-|>", "color": INK, "connectionstyle": f"arc3,rad={bend}"}
            ax.annotate("", end, start, arrowprops=arrow)
    return figure


def metadata_figure(ranking: list[RankedCue], legend: Legend) -> Figure:
    figure, axes = _panels(len(ranking))
    for ax, ranked in zip(axes, ranking, strict=True):
        cue, centres = ranked.cue, ranked.cue.centres
        for k, (shares, colour) in enumerate(
            zip(ranked.distributions, legend.colours, strict=True)
        ):
            if cue.name == FLASH:
                width = 0.8 / len(legend)
                ax.bar(centres - 0.4 + (k + 0.5) * width, shares, width, color=colour)
            else:
                _histogram(ax, shares, np.append(centres, centres[-1] + 1) - 0.5, colour)
        ticks = centres[:: math.ceil(len(centres) / _MOST_TICKS)]
        ax.set_xticks(ticks, [cue.spell(tick) for tick in ticks], size=7.5)
        ax.set_title(
            f"{cue.name}: {ranked.divergence:.2f} bits{'' if ranked.selected else ', not used'}"
        )
    return figure


def content_figure(model: PhotoModel) -> Figure:
    shown = len(model.legend) if model.TURNS == 1 else 1  # by symmetry, all rotations are alike
    figure, axes = _panels(len(model.classifiers))
    for ax, (cue, classifier) in zip(axes, model.classifiers.items(), strict=True):
        for shares, colour in zip(classifier.margins[:shown], model.legend.colours, strict=False):
            _histogram(ax, shares, MARGIN_EDGES, colour)
        ax.axvline(0, color=INK, linewidth=0.8)
        ax.set(title=cue, xlabel="Bits for the photo's true class")
    return figure


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    across, down = min(count, _PANELS_ACROSS), math.ceil(count / _PANELS_ACROSS)
    figure = new_figure(3.6 * across, 2.2 * down)
    axes = [figure.add_subplot(down, across, place + 1) for place in range(count)]
    for ax in axes[::across]:
        ax.set_ylabel("Share of the class")
    return figure, axes


def _histogram(ax: Axes, shares: Array, edges: Array, colour: str) -> None:
    ax.stairs(shares, edges, color=colour, fill=True, alpha=0.15)
    ax.stairs(shares, edges, color=colour, linewidth=1.4)
