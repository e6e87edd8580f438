"""A classifier in words and rows, as the terminal and the reports show it."""

from bayesight.evaluate.confusion import percent
from bayesight.learning.classifier import Classifier
from bayesight.types import Array, TextTable


def validation_text(model: Classifier, samples: str) -> str:
    if model.validation:
        return model.validation.summary(samples)
    return (
        f"There are too few separate labelled {samples} to hold any out, so the accuracy is "
        "unknown. Add some to each class."
    )


def class_columns(model: Classifier, samples: str, priors: Array) -> dict[str, list[str]]:
    columns = {
        "Class": list(model.legend.names),
        f"Training {samples}": [f"{count:,}" for count in model.counts],
        "Prior": [*map(percent, priors)],
    }
    if model.held_out:
        columns["Held-out recall"] = [*map(percent, model.held_out.recall)]
        columns["Held-out precision"] = [*map(percent, model.held_out.precision)]
    return columns


def as_table(columns: dict[str, list[str]]) -> TextTable:
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]
