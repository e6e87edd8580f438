"""One offline HTML page, built from the same few blocks for every job."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from bayesight import __version__
from bayesight.errors import SkipReason, listing
from bayesight.forks import forked_map, may_fork
from bayesight.io.files import short_names
from bayesight.io.outputs import atomic_output, check_extension
from bayesight.legend import Legend
from bayesight.report.ticks import lay_out
from bayesight.types import Array, PathLike

INK = "#22303c"
_STYLE: Any = {
    "axes.edgecolor": "#9aa5ad",
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "text.color": INK,
    "text.parse_math": False,  # a class called "$x$" stays text
    "xtick.color": INK,
    "ytick.color": INK,
}
_DOTS_PER_INCH = 130
_CSS_PIXELS_PER_INCH = 96


def plot_style() -> Any:
    """Draw inside `with plot_style():`, which leaves the caller's matplotlib settings alone."""
    return matplotlib.rc_context(_STYLE)


def new_figure(width: float, height: float) -> Figure:
    """A figure sized in inches; the page is 11 wide."""
    return Figure(figsize=(width, height), dpi=_DOTS_PER_INCH, layout="constrained")


def _drawn(plot: Figure | Callable[[], Figure]) -> dict[str, Any]:
    figure = plot if isinstance(plot, Figure) else plot()
    canvas: Any = FigureCanvasAgg(figure)  # with one renderer, which remembers each text's size
    lay_out(figure)
    canvas.draw()  # `savefig` would draw twice
    return {
        "source": Illustration(np.asarray(canvas.buffer_rgba())[..., :3]).source,
        "width": round(figure.get_figwidth() * _CSS_PIXELS_PER_INCH),
    }


@dataclass(frozen=True)
class Illustration:
    """Grey, RGB or RGBA uint8 pixels. They are encoded afresh, so no metadata reaches the page."""

    pixels: Array
    caption: str = ""
    lossless: bool = True

    @property
    def source(self) -> str:
        content, kind = io.BytesIO(), "png" if self.lossless else "jpeg"
        Image.fromarray(self.pixels).save(content, kind, quality=85)
        return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"


@dataclass
class Section:
    """A heading and its blocks, in the order in which they are added."""

    title: str
    blocks: list[dict[str, Any]] = field(default_factory=list)

    def text(self, text: str) -> None:
        self.blocks.append({"kind": "text", "text": text})

    def warning(self, text: str) -> None:
        self.blocks.append({"kind": "warning", "text": text})

    def skipped(self, files: Mapping[Path, SkipReason]) -> None:
        """A warning for each kind of cause."""
        names: dict[str, list[str]] = {}
        for name, reason in zip(short_names(list(files)), files.values(), strict=True):
            names.setdefault(reason.gist, []).append(name)
        for gist, alike in names.items():
            self.warning(f"Skipped ({gist}): {listing(alike, most=50)}.")

    def facts(self, facts: Mapping[str, object]) -> None:
        """Headline numbers, each above its label."""
        self.blocks.append({"kind": "facts", "facts": facts})

    def table(self, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
        self.blocks.append({"kind": "table", "header": header, "rows": list(rows)})

    def bars(self, bars: Sequence[tuple[str, float]], colours: Sequence[str]) -> None:
        """Labelled lengths, in one colour to the left of zero and another to its right."""
        unit = 50 / (max(abs(length) for _, length in bars) or 1)
        self.blocks.append({"kind": "bars", "bars": bars, "colours": colours, "unit": unit})

    def legend(self, legend: Legend) -> None:
        self.blocks.append({"kind": "legend", "classes": legend.to_json()})

    def figure(self, figure: Figure | Callable[[], Figure], caption: str = "") -> None:
        """Figures are drawn side by side when it is written. A slow one can be made then."""
        self.blocks.append({"kind": "figure", "figure": figure, "caption": caption})

    def pictures(self, pictures: Iterable[Illustration], width: int = 140) -> None:
        """A grid of pictures, each at least `width` CSS pixels wide."""
        self.blocks.append({"kind": "pictures", "pictures": list(pictures), "width": width})

    def details(self, title: str) -> Section:
        """A folded section that the reader opens with a click."""
        inner = Section(title)
        self.blocks.append({"kind": "details", "section": inner})
        return inner

    def _undrawn(self) -> Iterator[dict[str, Any]]:
        for block in self.blocks:
            if "figure" in block:
                yield block
            elif "section" in block:
                yield from block["section"]._undrawn()


@dataclass
class Page:
    title: str
    subtitle: str = ""
    sections: list[Section] = field(default_factory=list)

    def section(self, title: str) -> Section:
        self.sections.append(Section(title))
        return self.sections[-1]

    def html(self) -> str:
        blocks = [block for section in self.sections for block in section._undrawn()]
        figures = [block["figure"] for block in blocks]
        with plot_style():
            drawn = (forked_map if may_fork() else map)(_drawn, figures)
            for block, picture in zip(blocks, drawn, strict=True):
                block |= picture
                del block["figure"]
        loader = jinja2.PackageLoader("bayesight.report")
        templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
        return templates.get_template("page.html").render(page=self, version=__version__)

    def write(self, path: PathLike, overwrite: bool = False) -> None:
        check_extension(path, "report")
        with atomic_output(path, overwrite) as draft:
            draft.write_text(self.html(), encoding="utf-8", errors="replace")
