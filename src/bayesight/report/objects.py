"""Reports on measuring, learning and classifying objects."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bayesight.errors import listing
from bayesight.io.files import short_names
from bayesight.objects import FEATURES, GROUPS, Batch, Classified, Examples, ObjectModel
from bayesight.objects.outlines import outlined, portrait
from bayesight.report import tables
from bayesight.report.cases import Subjects
from bayesight.report.figures.gaussians import panels
from bayesight.report.page import Page, Picture, Section, plot_style
from bayesight.tables import Prediction

_MOST_PICTURES = 8
_MOST_ROWS = 200
_PREVIEW_SIDE = 1100


def _captions(batch: Batch) -> list[str]:
    return short_names([picture.path for picture in batch.pictures])


def _subjects(batch: Batch) -> Subjects:
    owners, numbers, names = batch.owners, batch.in_pixels["object"], _captions(batch)

    def title(index: int) -> str:
        return f"{names[owners[index]]}, object {numbers[index]}"

    return Subjects("objects", title, partial(portrait, batch))


def _pictures(batch: Batch, prediction: Prediction | None = None) -> Section:
    section, total = Section("Pictures"), len(batch.pictures)
    if batch.skipped:
        section.warning(f"Skipped: {listing(short_names(list(batch.skipped)), most=50)}.")
    if total > _MOST_PICTURES:
        section.text(f"{_MOST_PICTURES} of the {total:,} pictures; --outlines writes them all.")
    shown, names = [], _captions(batch)
    for index in np.linspace(0, total - 1, min(total, _MOST_PICTURES)).round().astype(int):
        image, picture = outlined(batch, index, prediction), batch.pictures[index]
        image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
        shown.append(
            Picture(np.array(image), f"{names[index]}: {len(picture)} found", lossless=False)
        )
    section.pictures(shown, 420 if max(map(len, batch.pictures)) > 3 else 220)
    return section


def measurement_report(batch: Batch, features: Sequence[str] = FEATURES) -> Page:
    page = Page("Measured objects", f"Objects: {len(batch):,}. Pictures: {len(batch.pictures):,}.")
    page.sections.append(_pictures(batch))
    measured = batch.columns(features)
    whole = (measured["on_border"] == 0) | measured["on_border"].all()
    columns = {name: measured[name][whole] for name in features if name not in GROUPS["position"]}
    columns = {name: v[~np.isnan(v)] for name, v in columns.items() if not np.isnan(v).all()}
    if not columns:
        return page
    section = page.section("Measurements")
    section.text(f"Of {whole.sum():,} objects{' clear of the border' * (not whole.all())}.")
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
    page = tables.training_report(model.table, _subjects(examples.batch))
    page.sections.insert(1, _pictures(examples.batch))
    return page


def classification_report(found: Classified) -> Page:
    page = tables.classification_report(found.tally, _subjects(found.batch))
    section, legend = _pictures(found.batch, found.prediction), found.tally.model.legend
    section.legend(legend)
    counts = zip(_captions(found.batch)[:_MOST_ROWS], found.counts.tolist(), strict=False)
    title = f" (the first {_MOST_ROWS})" * (len(found.batch.pictures) > _MOST_ROWS)
    section.details(f"Counts by picture{title}").table(
        ["File", *legend.names, "Abstained"], ([name, *own] for name, own in counts)
    )
    page.sections.insert(1, section)
    return page
