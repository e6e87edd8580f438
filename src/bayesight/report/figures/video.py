"""The figures of the video reports, and the picture for choosing a line."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import patheffects, ticker
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.image import NonUniformImage

from bayesight.io.outputs import atomic_output
from bayesight.report.page import new_figure, plot_style
from bayesight.types import Array, PathLike
from bayesight.video import Counts, Line, PixelRecord, SlitScan, Survey, Zone

_DIRECTION_COLOURS = {"left": "#e8710a", "right": "#1a9fe0", "up": "#d63fc4", "down": "#2fb457"}
_INTERVALS = (1, 2, 5, 10, 30, 60, 120, 300, 900, 1800, 3600, 6 * 3600, 24 * 3600)
_MOST_BARS = 30
_CROWDED_COLOUR = "#f2a900"
_OUTLINED: Any = [patheffects.withStroke(linewidth=4, foreground="black")]
_LABEL_BOX = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none"}
_FAINT = 0.1  # a probability too small to draw


def write_paths(
    path: PathLike,
    survey: Survey,
    lines: Sequence[Line] = (),
    zone: Zone | None = None,
    overwrite: bool = False,
) -> None:
    """Save `paths_map` as a picture."""
    with plot_style(), atomic_output(path, overwrite) as draft:
        paths_map(survey, lines, zone).savefig(draft)


def _scene(survey: Survey, picture: Array) -> tuple[Figure, Axes]:
    """Axes in the coordinates that lines are given in."""
    width, height = survey.coverage.width, survey.coverage.height
    stretch = survey.coverage.pixel_aspect
    inches = min(8.5 / (width * stretch), 6.5 / height)
    figure = new_figure(max(width * stretch * inches + 1.2, 5), height * inches + 1)
    axes = figure.subplots()
    axes.imshow(picture, cmap="gray", vmin=0, vmax=255, aspect=1 / stretch)
    axes.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5), xlabel="x", ylabel="y")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        axis.set_minor_locator(ticker.AutoMinorLocator())
    return figure, axes


def paths_map(survey: Survey, lines: Sequence[Line], zone: Zone | None) -> Figure:
    figure, axes = _scene(survey, survey.background)
    axes.grid(color="white", alpha=0.35, linewidth=0.6)
    alpha = float(np.clip(8 / np.sqrt(len(survey.paths) + 1), 0.25, 0.9))
    for direction, colour in _DIRECTION_COLOURS.items():
        paths = [path[:, :2] for path in survey.paths if _heading(path) == direction]
        if paths:
            label = f"mostly {direction} ({len(paths)})"
            axes.add_collection(
                LineCollection(paths, color=colour, alpha=alpha, linewidth=1.2, label=label)
            )
    if zone:
        axes.fill(
            *zip(*zone.corners, strict=True),
            fill=False,
            color=Zone.COLOUR,
            linewidth=2,
            label="zone",
        )
    for number, line in enumerate(lines, start=1):
        x, y = [line.x1, line.x2], [line.y1, line.y2]
        axes.plot(
            x,
            y,
            color=Line.COLOUR,
            linewidth=2,
            path_effects=_OUTLINED,
            label=f"line {number}: {line}",
        )
        at = 0.95 * line.x1 + 0.05 * line.x2, 0.95 * line.y1 + 0.05 * line.y2
        axes.text(
            *at,
            str(number),
            ha="center",
            va="center",
            bbox={"boxstyle": "circle", "fc": Line.COLOUR},
        )
    if survey.paths or lines or zone:
        figure.legend(loc="outside upper center", ncols=4 if figure.get_figwidth() > 7 else 2)
    return figure


def _heading(path: Array) -> str:
    x, y = path[-1, :2] - path[0, :2]
    if abs(x) > abs(y):
        return "right" if x > 0 else "left"
    return "down" if y > 0 else "up"


def activity_map(survey: Survey) -> Figure:
    figure, axes = _scene(survey, survey.background.mean(axis=2))
    percent = 100 * survey.activity
    top = max(float(np.percentile(percent, 99.8)), 0.1)
    place: Any = {"extent": axes.images[0].get_extent(), "aspect": axes.get_aspect()}
    alpha = np.clip(percent / top * 6, 0, 0.85)
    heat = axes.imshow(percent, cmap="plasma", vmin=0, vmax=top, alpha=alpha, **place)
    figure.colorbar(heat, label="% of frames", shrink=0.7)
    axes.plot(survey.pixel.x, survey.pixel.y, "w+", markersize=12, path_effects=_OUTLINED)
    return figure


def _time_axis(axes: Axes, seconds: float, counts: Counts | None = None) -> None:
    """For a span of so many seconds; as the time of day, if the counts have a start."""
    step = next((step for step in _INTERVALS if seconds / step <= 12), _INTERVALS[-1])
    start = counts and counts.start
    offset = 3600 * start.hour + 60 * start.minute + start.second if start else 0
    axes.xaxis.set_major_locator(ticker.MultipleLocator(step, -offset % step))
    axes.xaxis.set_major_formatter(lambda s, _: _clock(s + offset, days=bool(start)))
    axes.set_xlabel("time of day" if start else "time in the video")


def _clock(seconds: float, days: bool) -> str:
    seconds = seconds % (24 * 3600) if days else seconds
    return f"{seconds // 3600:.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:02.0f}"


def _shade_crowding(axes: Axes, counts: Counts, line: int, **style: Any) -> None:
    first, last = axes.get_xlim()
    ends = [(max(c.start, first), min(c.end, last)) for c in counts.crowded if c.line == line]
    spans = [(start, end - start) for start, end in ends if end > start]
    if spans:
        place = axes.get_xaxis_transform()
        axes.broken_barh(spans, color=_CROWDED_COLOUR, transform=place, label="crowded", **style)


def slit_scan(counts: Counts, scan: SlitScan) -> Figure:
    """Each object leaves its own image, stretched the more slowly it went."""
    line, times = counts.lines[scan.line - 1], scan.seconds
    ends = (line.y1, line.y2) if line.upright else (line.x1, line.x2)
    figure = new_figure(10, 3.2)
    axes = figure.subplots()
    image = NonUniformImage(axes, extent=(times[0], times[-1], *ends))
    order = 1 if ends[0] < ends[1] else -1
    image.set_data(
        times, np.linspace(min(ends), max(ends), len(scan.picture)), scan.picture[::order]
    )
    axes.add_image(image)
    for direction, marker in zip(line.directions, "<>" if line.upright else "^v", strict=True):
        for group, name, face in (
            (counts.crossings, direction, _DIRECTION_COLOURS[direction]),
            (counts.doubtful, f"{direction}, not counted", "none"),
        ):
            own = [c for c in group if (c.line, c.direction) == (scan.line, direction)]
            own = [c for c in own if times[0] <= c.seconds <= times[-1] and c.p_crossing >= _FAINT]
            points = [(c.seconds, c.y if line.upright else c.x) for c in own]
            if points:
                x, y = np.transpose(points)
                edge = _DIRECTION_COLOURS[direction] if face == "none" else "white"
                axes.scatter(x, y, 40, marker=marker, fc=face, ec=edge, label=name)
            for crossing, point in zip(own, points, strict=True):
                if crossing.p_crossing < 1 - _FAINT:
                    look: Any = {"fontsize": 8, "bbox": _LABEL_BOX}
                    axes.annotate(
                        f"{crossing.p_crossing:.0%}",
                        point,
                        (4, 4),
                        textcoords="offset points",
                        **look,
                    )
    axes.set(
        xlim=(times[0], max(times[-1], times[0] + 1e-3)),
        ylim=sorted(ends)[::-1],
        ylabel="y" if line.upright else "x",
    )
    _shade_crowding(axes, counts, scan.line, yrange=(1.01, 0.04), clip_on=False)
    _time_axis(axes, times[-1] - times[0], counts)
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside upper right", ncols=5)
    return figure


def counts_over_time(counts: Counts, interval: float | None) -> Figure:
    first, last = counts.span
    if interval is None or (last - first) / interval > 20 * _MOST_BARS:
        interval = next((s for s in _INTERVALS if (last - first) / s <= _MOST_BARS), _INTERVALS[-1])
    figure = new_figure(10, 0.6 + 1.9 * len(counts.lines))
    rows = figure.subplots(len(counts.lines), sharex=True, squeeze=False)[:, 0]
    edges = np.array([*sorted({total.start for total in counts.totals(interval)}), last + 1e-3])
    for number, (line, axes) in enumerate(zip(counts.lines, rows, strict=True), start=1):
        times = [
            [c.seconds for c in counts.crossings if (c.line, c.direction) == (number, direction)]
            for direction in line.directions
        ]
        colours = [_DIRECTION_COLOURS[direction] for direction in line.directions]
        axes.hist(times, edges, color=colours, label=line.directions, stacked=True, rwidth=0.9)
        axes.set_title(f"line {number}", loc="left")
        axes.set(
            ylabel=f"crossings per {interval:g} s",
            xlim=edges[[0, -1]],
            ylim=(0, max(axes.get_ylim()[1], 1)),
        )
        _shade_crowding(axes, counts, number, yrange=(0, 1), alpha=0.25, linewidth=0, zorder=0)
        axes.yaxis.set_major_locator(ticker.MaxNLocator(5, integer=True))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    _time_axis(rows[-1], last - first, counts)
    return figure


def foreground_over_time(shares: Array) -> Figure:
    figure = new_figure(10, 2.4)
    axes = figure.subplots()
    axes.stairs(100 * shares[:, 1], [*shares[:, 0], shares[-1, 0] + 1], fill=True)
    axes.set(ylabel="% of the frame", xlim=(0, shares[-1, 0] + 1))
    _time_axis(axes, shares[-1, 0])
    return figure


def pixel_mixture(pixel: PixelRecord) -> Figure:
    """Square-root heights, because a passing object is a hundredth as common as the road."""
    figure = new_figure(10, 3.2)
    axes = figure.subplots()
    shares = pixel.histogram / max(pixel.histogram.sum(), 1)
    axes.stairs(shares, np.arange(257) - 0.5, fill=True, color="#c3cad0", label="frames")
    levels = np.linspace(0, 255, 1021)
    for weight, mean, sigma, background in pixel.components:
        density = (
            weight * np.exp(-(((levels - mean) / sigma) ** 2) / 2) / (sigma * np.sqrt(2 * np.pi))
        )
        kind, colour = ("background", "#1a6fc4") if background else ("foreground", "#e8710a")
        axes.plot(levels, density, color=colour, label=f"{kind}, weight {weight:.3f}")
    axes.set_yscale("function", functions=(lambda y: np.sqrt(np.maximum(y, 0)), np.square))
    axes.set(
        xlabel="luma (16 is black, 235 white)",
        ylabel="share of frames (square-root scale)",
        xlim=(0, 255),
    )
    axes.set_ylim(0, None)
    axes.legend()
    return figure
