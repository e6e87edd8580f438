"""Reports on measuring, learning and classifying objects."""

import itertools
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from bayesight.features.regions import chosen_columns
from bayesight.io.files import short_names
from bayesight.objects import GROUPS, Batch, Classified, Examples, ObjectModel, TaughtFinder
from bayesight.objects.outlines import outlined, portrait
from bayesight.objects.outputs import Classes, classes_by_picture
from bayesight.report import tables
from bayesight.report.cases import Subjects
from bayesight.report.figures.gaussians import panels
from bayesight.report.page import Illustration, Page, Section, plot_style
from bayesight.types import Array

_MOST_PICTURES = 8
_MOST_ROWS = 200
_PREVIEW_SIDE = 2400


def _captions(batch: Batch) -> list[str]:
    return short_names([picture.path for picture in batch.pictures])


def _subjects(batch: Batch) -> Subjects:
    owners, numbers, names = batch.owners, batch.in_pixels["object"], _captions(batch)

    def title(index: int) -> str:
        return f"{names[owners[index]]}, object {numbers[index]}"

    return Subjects("objects", title, partial(portrait, batch))


def _pictures(batch: Batch, classes: Classes | None = None) -> Section:
    section, total = Section("Pictures"), len(batch.pictures)
    section.skipped(batch.skipped)
    section.text("Click a picture to enlarge it. The numbers are the table's.")
    if total > _MOST_PICTURES:
        section.text(
            f"These are {_MOST_PICTURES} of the {total:,} pictures. To see them all, write the "
            "outlines to a folder."
        )
    shown, names, classes = [], _captions(batch), classes or classes_by_picture(batch)
    for index in np.linspace(0, total - 1, min(total, _MOST_PICTURES)).round().astype(int):
        picture = batch.pictures[index]
        image = outlined(picture, classes[index])
        image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
        interval = " ({:,} to {:,})".format(*picture.interval) if picture.interval else ""
        caption = f"{names[index]}: {len(picture):,} found{interval}"
        shown.append(Illustration(np.array(image), caption, lossless=False))
    section.pictures(shown, 420 if max(map(len, batch.pictures)) > 3 else 220)
    return section


def _counts(section: Section, batch: Batch, by_class: Mapping[str, Array]) -> None:
    totals, rest = batch.totals(), len(batch.pictures) - _MOST_ROWS
    del totals["file"]
    columns = {"File": _captions(batch), **by_class, **{k.title(): v for k, v in totals.items()}}
    title = f" (the first {_MOST_ROWS}; {rest:,} are left out)" * (rest > 0)
    rows = itertools.islice(zip(*columns.values(), strict=True), _MOST_ROWS)
    section.details(f"Counts by picture{title}").table(list(columns), rows)


def teaching_report(finder: TaughtFinder, batch: Batch) -> Page:
    page = Page("A taught finder", "What it finds in the pictures that it learned from.")
    width = f"{finder.describe()['diameter']:.0f} px"
    page.section("Result").facts(
        {"examples": f"{finder.examples:,}", "found": f"{len(batch):,}", "typical width": width}
    )
    page.sections[0].text(
        "It keeps only what is like most of the examples, and may find what was not marked, so the "
        "two counts can differ. It will do a little worse on other pictures."
    )
    page.sections.append(_pictures(batch))
    return page


def measurement_report(batch: Batch, features: Sequence[str] = ("all",)) -> Page:
    page = Page("Measured objects", f"Objects: {len(batch):,}. Pictures: {len(batch.pictures):,}.")
    page.sections.append(_pictures(batch))
    _counts(page.sections[0], batch, {})
    measured = batch.columns(features)
    features = chosen_columns(features, measured)
    whole = (measured["on_border"] == 0) | measured["on_border"].all()
    columns = {name: measured[name][whole] for name in features if name not in GROUPS["position"]}
    columns = {name: v[~np.isnan(v)] for name, v in columns.items() if not np.isnan(v).all()}
    if not columns:
        return page
    section = page.section("Measurements")
    cut = f" The other {np.sum(~whole):,} touch the border, which may cut them." * (not whole.all())
    section.text(
        f"Of {whole.sum():,} objects.{cut}{f' Sizes are in {batch.unit}.' * bool(batch.unit)}"
    )
    statistics = np.mean, np.std, np.min, np.median, np.max
    section.table(
        ["Feature", "Mean", "SD", "Least", "Median", "Most"],
        ([name, *(f"{of(values):.5g}" for of in statistics)] for name, values in columns.items()),
    )
    with plot_style():
        figure, axes = panels(len(columns), 1.7)
        for ax, (name, values) in zip(axes, columns.items(), strict=True):
            ax.hist(
                values.astype(np.float32).astype(float), int(np.clip(len(values) ** 0.5 * 2, 5, 50))
            )
            ax.set(xlabel=name)
        section.figure(figure)
    return page


def training_report(model: ObjectModel, examples: Examples) -> Page:
    batch, legend = examples.batch, examples.legend
    page = tables.training_report(model.table, _subjects(batch))
    section = _pictures(batch, classes_by_picture(batch, (legend, examples.labels)))
    section.legend(legend)
    unmarked = int(np.sum(examples.labels < 0))
    cut = len(batch) - unmarked - int(model.table.counts.sum())
    reasons = {"have no class marked, or several": unmarked, "are cut by the border": cut}
    if why := [f"{count:,} {reason}" for reason, count in reasons.items() if count]:
        page.sections[0].text(
            f"The pictures have {len(batch):,} objects. Fewer were learned from, because "
            f"{' and '.join(why)}."
        )
    page.sections.insert(1, section)
    return page


def classification_report(found: Classified) -> Page:
    batch, legend = found.batch, found.tally.model.legend
    page = tables.classification_report(found.tally, _subjects(batch))
    section = _pictures(batch, classes_by_picture(batch, (legend, found.prediction.labels)))
    section.legend(legend)
    names = *(f"Class {name}" for name in legend.names), "Abstained"
    _counts(section, batch, dict(zip(names, found.counts.T, strict=True)))
    page.sections.insert(1, section)
    return page
