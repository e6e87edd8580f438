"""Labels together with what their file cannot say about itself."""

import os
from dataclasses import dataclass
from typing import Any

from bayesight.io.tables.classes import ClassReading, Unlabelled


@dataclass(frozen=True, eq=False)
class LabelFile:
    """Labels, with the answer to a question that they raise. It goes wherever labels do.

    Parameters
    ----------
    source
        The labels: a file, a folder, an array, or a mask for each class.
    unlabelled
        The values, colours or names that mean "no class", besides a file's own nodata. With
        "none", 0 is a class, and so is what lies outside all shapes or masks.
    spellings
        "join" if names such as "Oak" and "oak" are one class, or "keep" if they are two.
    """

    source: Any
    unlabelled: Unlabelled = None
    spellings: str | None = None

    def __fspath__(self) -> str:
        return os.fspath(self.source)

    def __str__(self) -> str:
        return str(self.source)


def as_label_file(labels: Any) -> LabelFile:
    return labels if isinstance(labels, LabelFile) else LabelFile(labels)


def reading_of(labels: LabelFile) -> ClassReading:
    return ClassReading.stated(labels.unlabelled, labels.spellings, "LabelFile")


def cure(keyword: str, value: object) -> str:
    """How this run's user answers a question about labels."""
    return reading_of(LabelFile(None)).cure(keyword, value)
