"""A model and its map in rows, as the terminal and the report both show them."""

from bayesight.evaluate.confusion import percent
from bayesight.learning.overview import as_table, class_columns, validation_text
from bayesight.pixels.classification import MapSummary
from bayesight.pixels.model import PixelModel
from bayesight.types import TextTable


def accuracy_text(model: PixelModel) -> str:
    if model.revised and not model.validation:
        return "Held-out accuracy was not measured with these priors and this context."
    return validation_text(model, "pixels")


def nodata_text(summary: MapSummary) -> str:
    """Empty if next to all of the image has data."""
    if (share := summary.tally[-1] / summary.tally.sum()) < 0.01:
        return ""
    return f"{percent(share)} of the image is nodata, cloud or masked, and has no class."


def class_table(model: PixelModel, summary: MapSummary | None) -> TextTable:
    """A header, and a row for each class."""
    model = model.with_priors(summary.priors) if summary else model
    columns = class_columns(model, "pixels", model.priors)
    if (ids := [*map(str, model.legend.ids)]) != columns["Class"]:
        columns = {"Class": [], "Id": ids} | columns
    header, rows = as_table(columns)
    if summary is None:
        return header, rows
    counts = summary.tally[:-1]
    if counts[-1]:
        rows.append(["(unclassified)", *[""] * (len(header) - 1)])
    for row, count in zip(rows, counts, strict=False):
        row.append(percent(count / max(counts.sum(), 1)))
    return [*header, "Share of map"], rows
