"""A model and its map in words and rows, as the terminal and the report both show them."""

from bayesight.evaluate.confusion import percent
from bayesight.pixels.classification import MapSummary
from bayesight.pixels.model import PixelModel


def validation_text(model: PixelModel) -> str:
    if model.validation:
        return model.validation.summary()
    return (
        "There are too few labels to hold any out, so the accuracy is unknown. "
        "Label several separate regions of each class."
    )


def class_table(model: PixelModel, summary: MapSummary | None) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each class."""
    legend = model.legend
    columns = {
        "Class": list(legend.names),
        "Id": [str(class_id) for class_id in legend.ids],
        "Training pixels": [f"{count:,}" for count in model.counts],
        "Prior": [percent(prior) for prior in (summary.priors if summary else model.priors)],
    }
    if columns["Id"] == columns["Class"]:
        del columns["Id"]
    if model.validation:
        columns["Held-out recall"] = [percent(x) for x in model.validation.confusion.recall]
        columns["Held-out precision"] = [percent(x) for x in model.validation.confusion.precision]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    if summary is None:
        return list(columns), rows
    counts = summary.tally[:-1]
    if counts[-1]:
        rows.append(["(unclassified)", *[""] * (len(columns) - 1)])
    for row, count in zip(rows, counts, strict=False):
        row.append(percent(count / max(counts.sum(), 1)))
    return [*columns, "Share of map"], rows
