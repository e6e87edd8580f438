"""Classes marked on one picture: painted, outlined or pointed at."""

import numpy as np

from bayesight.errors import InputError, listing, warn
from bayesight.io.labels import LabelSource, open_labels
from bayesight.legend import Legend
from bayesight.objects.finding.finder import Measured
from bayesight.objects.finding.reading import grid_of
from bayesight.types import Array

# An object takes the class that has at least this share of the marks on it.
_AGREEMENT = 0.8


def marked_classes(
    picture: Measured, marks: LabelSource, field: str | None, layer: str | None
) -> tuple[Array, Legend]:
    """A class index for each of the picture's objects; -1 where it has no marks, or mixed ones."""
    labels = picture.labels
    source = open_labels(marks, grid_of(picture.path, picture.shape), field, layer, picture.path)
    tile, legend = source.read(picture.patchwork.window), source.legend
    source.close()
    painted = np.full(labels.shape, -1) if tile is None else tile.classes
    objects, classes = labels[painted >= 0], painted[painted >= 0]
    if tile and tile.shapes is not None and source.feature_numbers is not None:
        _check_hits(source.name, source.feature_numbers, tile.shapes[(painted >= 0) & (labels > 0)])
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


def _check_hits(name: str, numbers: Array, hits: Array) -> None:
    astray = np.setdiff1d(numbers, numbers[hits])
    if 2 * len(astray) > len(np.unique(numbers)):
        raise InputError(
            f"Most marks of {name} lie on no object. Give x and y in pixels from the top left, "
            "and look at the outlines of what `objects measure` finds."
        )
    if len(astray):
        warn(f"These marks of {name} lie on no object: {listing(astray)}.")
