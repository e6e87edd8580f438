"""From example pictures to a model of objects."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.features.regions import FEATURES, GROUPS, chosen_features
from bayesight.io.files import class_folders
from bayesight.io.tables.cells import tidy
from bayesight.legend import Legend
from bayesight.models.priors import Priors
from bayesight.objects.batch import Batch, measure
from bayesight.objects.finding.finder import Finder
from bayesight.objects.model import ObjectModel, Recipe, is_cut
from bayesight.run import Progress, job, silent
from bayesight.tables.schema import Schema
from bayesight.tables.training import fit_model
from bayesight.types import Array, PathLike

if TYPE_CHECKING:
    from bayesight.io.labels import LabelSource

# Where an object lies says nothing about what it is.
DEFAULT_FEATURES = tuple(name for name in FEATURES if name not in GROUPS["position"])
# Pictures are held out whole when each class has this many.
_ENOUGH_PICTURES = 3


@dataclass(frozen=True, eq=False)
class Examples:
    batch: Batch
    labels: Array
    """A class index for each object of the batch; -1 for none."""
    legend: Legend


@job
def gather_examples(
    source: PathLike,
    labels: LabelSource | None = None,
    finder: Finder | None = None,
    *,
    field: str | None = None,
    layer: str | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Examples:
    """The objects in a folder with a subfolder per class, or in one picture with `labels` on it."""
    if (labels is None) != Path(source).is_dir():
        raise InputError(
            f"{source} is not what training takes: either a folder with a subfolder per class, "
            "or one picture with --labels."
        )
    if labels is not None:
        from bayesight.objects.marks import marked_classes  # GDAL is slow to import

        batch = measure(source, finder)
        return Examples(batch, *marked_classes(batch.pictures[0], labels, field, layer))
    folders = class_folders(source)
    classes = {path: k for k, paths in enumerate(folders.values()) for path in paths}
    batch = measure(classes, finder)
    of_pictures = np.array([classes[picture.path] for picture in batch.pictures])
    return Examples(batch, of_pictures[batch.owners], Legend.of_names(map(tidy, folders)))


@job
def train(
    examples: Examples | PathLike,
    labels: LabelSource | None = None,
    finder: Finder | None = None,
    *,
    field: str | None = None,
    layer: str | None = None,
    features: str | Iterable[str] = DEFAULT_FEATURES,
    pixel_size: float | None = None,
    method: str = "auto",
    priors: Priors = "auto",
    components: int | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> ObjectModel:
    """Learn from what `gather_examples` takes, or from what it found."""
    wanted = chosen_features(features)
    if not isinstance(examples, Examples):
        examples = gather_examples(examples, labels, finder, field=field, layer=layer)
    elif labels is not None or finder is not None:
        raise InputError("These examples are found and labelled already. Give nothing more.")
    batch, legend, measured = examples.batch, examples.legend, examples.batch.in_pixels
    kept, whole_objects = _usable(examples, is_cut(measured))
    recipe, classes = Recipe(pixel_size, whole_objects), examples.labels[kept]
    evidence = recipe.evidence(measured)
    names = tuple(name for name in wanted if not np.isnan(evidence[name][kept]).all())
    if not names:
        raise InputError(f"These pictures have no {listing(wanted)}. Choose other --features.")
    owners = batch.owners[kept]
    pictures = np.bincount(np.unique(np.column_stack([classes, owners]), axis=0)[:, 0])
    grouped = pictures.min() >= _ENOUGH_PICTURES
    table = fit_model(
        Schema(names),
        np.column_stack([evidence[name][kept] for name in names]).astype(np.float64),
        classes,
        legend,
        method=method,
        priors=priors,
        components=components,
        groups=owners if grouped else None,
        group="picture" if grouped else None,
        lines=kept,
        samples="objects",
    )
    return ObjectModel(table, recipe, batch.finder)


def _usable(examples: Examples, cut: Array) -> tuple[Array, bool]:
    """The indices of the examples to learn from, and whether they are all whole."""
    names, labelled = np.array(examples.legend.names), examples.labels >= 0
    totals = np.bincount(examples.labels[labelled], minlength=len(names))
    if not totals.all() or len(names) < 2:
        raise InputError(
            f"Training needs objects of at least two classes, and has none of "
            f"{listing(names[totals == 0]) or 'a second'}. To see what was found, "
            "run `bayesight objects measure` with --outlines."
        )
    whole = labelled & ~cut
    if (np.bincount(examples.labels[whole], minlength=len(names)) < totals / 3).any():
        return np.flatnonzero(labelled), False
    if left_out := np.sum(labelled & cut):
        logging.getLogger("bayesight").info(f"Left out {left_out} objects that the border cuts.")
    return np.flatnonzero(whole), True
