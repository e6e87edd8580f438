"""What every kind of label source gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from bayesight.errors import LimitError
from bayesight.io.raster.grid import Grid, Window
from bayesight.legend import Legend
from bayesight.types import Array

UNLABELLED = -1
CONTESTED = -2
MAX_CLASSES = 255


@dataclass(frozen=True, eq=False)
class LabelTile:
    classes: Array
    """int16 indices into the legend, `UNLABELLED`, or `CONTESTED` where classes overlap."""
    shapes: Array | None = None
    """For vector labels, the index of the shape on each labelled pixel."""


class Labels(ABC):
    """Labels on an image's grid, read by windows from any thread."""

    name: str
    legend: Legend
    numbered: bool
    """Whether the ids are the user's own, rather than given in order of name or colour."""
    feature_numbers: Array | None = None
    """For vector labels, each shape's feature in the file, counted from 1."""
    blank_features = 0
    """For vector labels, how many features have no class."""
    strata: Array | None = None
    """For a drawn sample, the stratum of each shape."""
    own_grid: Grid | None = None
    """For a raster, the grid that it is stored on."""
    zero_is_blank = False
    """Whether a raster uses 0, or black, for what is unlabelled."""
    zero_in_doubt = False
    """Whether it is so only by custom: neither the file nor the user says so."""

    @abstractmethod
    def read(self, window: Window) -> LabelTile | None:
        """The labels of a window; None is a quick way to say that there are none."""

    def close(self) -> None:  # noqa: B027
        """Release any files. They reopen if the labels are read again."""


def runs(values: Array, most: int | None = None) -> tuple[Array, Array]:
    """The flat start and the length of each run of one value in a row, cut at every `most` columns.

    A map has far fewer runs than pixels, so they are quicker to count.
    """
    first = np.ones(values.shape, bool)
    np.not_equal(values[..., 1:], values[..., :-1], out=first[..., 1:])
    if most:
        first[..., ::most] = True
    starts = np.flatnonzero(first)
    return starts, np.diff(starts, append=values.size)


def check_class_count(count: int, name: str, cure: str) -> None:
    if count > MAX_CLASSES:
        raise LimitError(f"{name} has more than {MAX_CLASSES} classes, the limit. {cure}")
