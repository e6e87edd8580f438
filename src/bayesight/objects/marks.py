"""Classes marked on one picture: painted, outlined or pointed at."""

from pathlib import Path

import numpy as np

from bayesight.errors import InputError, listing, warn
from bayesight.io.labels import LabelSource, open_labels
from bayesight.io.raster.grid import Grid
from bayesight.io.raster.opening import open_raster
from bayesight.io.tables.cells import WORKBOOKS
from bayesight.io.tables.tablefile import TableFile
from bayesight.legend import Legend
from bayesight.objects.batch import Measured
from bayesight.tables.names import distinct_names, indices_of
from bayesight.types import Array

# An object takes the class that has at least this share of the marks on it.
_AGREEMENT = 0.8


def marked_classes(
    picture: Measured, marks: LabelSource, field: str | None, layer: str | None
) -> tuple[Array, Legend]:
    """A class index for each of the picture's objects; -1 where it has no marks, or mixed ones."""
    labels = picture.labels
    if isinstance(marks, str | Path) and Path(marks).suffix.lower() in (".csv", ".tsv", *WORKBOOKS):
        objects, classes, legend = _points(Path(marks), field, labels)
    else:
        source = open_labels(marks, _grid(picture), field, layer)
        tile, legend = source.read(Grid(labels.shape[0], labels.shape[1]).window), source.legend
        source.close()
        painted = np.full(labels.shape, -1) if tile is None else tile.classes
        objects, classes = labels[painted >= 0], painted[painted >= 0]
    votes = np.zeros((len(picture) + 1, len(legend)), np.int64)
    np.add.at(votes, (objects, classes), 1)
    marked, agreed = (
        votes[1:].any(axis=1),
        votes[1:].max(axis=1) >= _AGREEMENT * votes[1:].sum(axis=1),
    )
    if not agreed.all():
        mixed = listing(picture.columns["object"][~agreed])
        warn(f"Left out for being marked with several classes: object {mixed}.")
    return np.where(marked & agreed, votes[1:].argmax(axis=1), -1), legend


def _grid(picture: Measured) -> Grid:
    """A GeoTIFF's own, so that marks in map coordinates find their place."""
    if picture.path.suffix.lower() in (".tif", ".tiff"):
        raster = open_raster(picture.path)
        raster.close()
        if raster.grid.shape == picture.shape:
            return raster.grid
    return Grid(picture.shape[0], picture.shape[1])


def _points(path: Path, field: str | None, labels: Array) -> tuple[Array, Array, Legend]:
    """The object under each point of a table with columns x, y and the class."""
    table = TableFile(path).read()
    if not (field or table.find("class")):
        raise InputError(
            f"Name the column of classes in {path} with --field: {listing(table.names)}."
        )
    cells, x, y = table.texts(field or "class"), table.numbers("x"), table.numbers("y")
    inside = (x > -0.5) & (x < labels.shape[1]) & (y > -0.5) & (y < labels.shape[0])
    for row in np.flatnonzero(~inside)[:1]:
        raise InputError(
            f"{path}, row {table.lines[row]}: ({x[row]:g}, {y[row]:g}) is not a pixel of the "
            f"{labels.shape[1]} x {labels.shape[0]} picture."
        )
    names, joined = distinct_names(filter(None, cells))
    if not names:
        raise InputError(f"{path} gives no point a class. Fill in its column {field or 'class'!r}.")
    if joined:
        warn(f"In {path}, read {joined}.")
    classes, objects = indices_of(cells, names), labels[y.astype(int), x.astype(int)]
    if np.mean(objects[classes >= 0] == 0) > 1 / 2:
        raise InputError(
            f"Most points of {path} lie on no object. Give x and y in pixels from the top left, "
            "and see what was found by running `bayesight objects measure` with --outlines."
        )
    if not objects.all():
        warn(f"These points of {path} lie on no object: row {listing(table.lines[objects == 0])}.")
    return objects[classes >= 0], classes[classes >= 0], Legend.of_names(names)
