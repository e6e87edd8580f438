"""Class-by-class tables as heat maps: confusion and separability."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesight.evaluate.confusion import Confusion, ratio
from bayesight.report.page import INK, new_figure
from bayesight.types import Array

_MOST_NUMBERED = 24
_LONGEST_NAME = 24


def confusion_figure(confusion: Confusion, answer: str = "Classified as") -> Figure:
    """Counts, shaded by their share of the true class."""
    unanswered = bool(confusion.unanswered.any())
    counts = confusion.counts if unanswered else confusion.matrix
    shares = np.nan_to_num(ratio(counts, confusion.support[:, None]))
    texts = [[_compact(count) if count else "" for count in row] for row in counts]
    columns = [*confusion.names, *["no answer"] * unanswered]
    figure, ax = _heat_map(shares, texts, confusion.names, columns, "Blues")
    ax.set(xlabel=answer, ylabel="Labelled as")
    return figure


def separability_figure(separability: Array, names: Sequence[str]) -> Figure:
    """Jeffries-Matusita distances, darker where two classes are harder to tell apart."""
    lower = np.where(np.tri(len(names), k=-1, dtype=bool), separability, np.nan)[1:, :-1]
    texts = [["" if np.isnan(value) else f"{value:.2f}" for value in row] for row in lower]
    return _heat_map(0.05 + (2 - lower) / 1.3, texts, names[1:], names[:-1], "Oranges")[0]


def _compact(count: float) -> str:
    if count >= 1e6:
        return f"{count / 1e6:.1f}M"
    return f"{count / 1e3:.0f}k" if count >= 1e4 else f"{count:.0f}"


def _heat_map(
    shades: Array, texts: list[list[str]], rows: Sequence[str], columns: Sequence[str], colours: str
) -> tuple[Figure, Axes]:
    rows, columns = (
        [n if len(n) <= _LONGEST_NAME else f"{n[: _LONGEST_NAME - 1]}…" for n in names]
        for names in (rows, columns)
    )
    margin = 0.6 + 0.06 * max(map(len, [*rows, *columns]))
    cell = min(0.55, 7 / len(columns))
    figure = new_figure(margin + 0.3 + cell * len(columns), 0.7 * margin + 0.3 + cell * len(rows))
    ax = figure.add_subplot()
    ax.imshow(shades, colours, vmin=0, vmax=1, aspect="auto")
    size = min(9, 45 * cell)
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(columns)), columns, size=size, **slanted if margin > 0.8 else {})
    ax.set_yticks(range(len(rows)), rows, size=size)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": min(size, 22 * cell)}
    for row, column in np.ndindex(shades.shape) if len(columns) <= _MOST_NUMBERED else ():
        if text := texts[row][column]:
            ink = "white" if shades[row, column] > 0.6 else INK
            ax.text(column, row, text, color=ink, in_layout=False, **style)
    return figure, ax
