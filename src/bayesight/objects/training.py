"""From example pictures to a model of objects."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.features.regions import CHANNELS, FEATURES, GROUPS, chosen_columns, chosen_features
from bayesight.io.files import class_folders
from bayesight.io.raster.opening import is_folder
from bayesight.io.tables.cells import tidy
from bayesight.legend import Legend
from bayesight.models.priors import Priors
from bayesight.models.sampling import spaced
from bayesight.objects.batch import Batch, measure
from bayesight.objects.finding.finder import Finder
from bayesight.objects.finding.reading import OpenPicture
from bayesight.objects.finding.untaught import shows_one_specimen
from bayesight.objects.marks import marked_classes
from bayesight.objects.model import ObjectModel, Recipe, is_cut
from bayesight.run import Progress, each_file, job, option, silent
from bayesight.tables import Schema, fit_model
from bayesight.types import Array, PathLike

if TYPE_CHECKING:
    from bayesight.io.labels import LabelSource

# Where an object lies says nothing about what it is.
DEFAULT_FEATURES = tuple(name for name in (*FEATURES, CHANNELS) if name not in GROUPS["position"])
# Pictures are held out whole when each class has this many.
_ENOUGH_PICTURES = 3
# A folder is one of specimens if this share of a few pictures of each class show one each.
_SPECIMEN_SHARE, _LOOKED_AT = 0.8, 5


@dataclass(frozen=True, eq=False)
class Examples:
    """Objects whose classes are known."""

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
    force: bool = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> Examples:
    """The objects in a folder with a subfolder per class, or in one picture with `labels` on it.

    Parameters
    ----------
    source
        The folder, or the picture.
    labels
        Classes marked on the one picture: points, polygons or a painted mask.
    finder
        How to find the objects. If it leaves `single` open, the folder's pictures settle it.
    field, layer
        Of `labels`: the field that holds the class, and the layer.
    """
    if (labels is None) != is_folder(source):
        raise InputError(
            f"{source} is not what training takes: either a folder with a subfolder per class, "
            f"or one picture with {option('labels')}."
        )
    if labels is not None:
        batch = measure(source, _settled(finder or Finder(), []), force=force)
        return Examples(batch, *marked_classes(batch.pictures[0], labels, field, layer))
    folders = class_folders(source)
    classes = {path: k for k, paths in enumerate(folders.values()) for path in paths}
    batch = measure(classes, _settled(finder or Finder(), list(folders.values())), force=force)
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
    dinov2: bool | PathLike = False,
    force: bool = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> ObjectModel:
    """Learn from what `gather_examples` takes, or from what it found.

    Parameters
    ----------
    examples
        A folder with a subfolder per class, one picture, or what `gather_examples` found.
    labels
        Classes marked on the one picture: points, polygons or a painted mask.
    finder
        How to find the objects. The model keeps it.
    field, layer
        Of `labels`: the field that holds the class, and the layer.
    features
        Names or groups of measurements.
    pixel_size
        The side of a pixel. By default it is the files' own, if all state it.
    method, components
        As for tables.
    dinov2
        Also learn from DINOv2's description of each object: True, or a folder with its weights.
    """
    wanted = chosen_features(features)
    if not isinstance(examples, Examples):
        examples = gather_examples(examples, labels, finder, field=field, layer=layer, force=force)
    elif labels is not None or finder is not None:
        raise InputError("These examples are found and labelled already. Give nothing more.")
    batch, legend, measured = examples.batch, examples.legend, examples.batch.in_pixels
    kept, whole_objects = _usable(examples, is_cut(measured))
    batch, classes = replace(batch, pixel_size=pixel_size), examples.labels[kept]
    folder = None if isinstance(dinov2, bool) else os.fspath(dinov2)
    recipe = Recipe(pixel_size, whole_objects, None, bool(dinov2), folder)
    if np.isfinite(stated := batch.stated_sizes(batch.unit)).all():
        recipe = replace(recipe, pixel_size=float(np.median(stated)), unit=batch.unit)
    evidence = recipe.of_batch(batch)
    unwanted = {*chosen_columns("all", evidence)} - {*chosen_columns(wanted, evidence)}
    names = tuple(
        n for n in evidence if n not in unwanted and not np.isnan(evidence[n][kept]).all()
    )
    if not names:
        raise InputError(
            f"These pictures have no {listing(wanted)}. Choose other {option('features')}."
        )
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


def _settled(finder: Finder, classes: Sequence[Sequence[Path]]) -> Finder:
    """With `single` decided, once, by the pictures of each class."""
    if finder.single is not None or finder.source or finder.taught:
        return finder
    if min(map(len, classes), default=0) < 2:
        return replace(finder, single=False)

    def shows_one(path: Path) -> bool:
        with OpenPicture(path, finder.bands) as opened:
            return shows_one_specimen(opened.field, finder.ground or "auto")

    some = [path for paths in classes for path in spaced(paths, _LOOKED_AT)]
    single = np.mean(each_file(shows_one, some, "Looking", quiet=True).results) >= _SPECIMEN_SHARE
    if single:
        logging.getLogger("bayesight").info("Each picture is taken as one specimen.")
    return replace(finder, single=bool(single))


def _usable(examples: Examples, cut: Array) -> tuple[Array, bool]:
    """The indices of the examples to learn from, and whether they are all whole."""
    names, labelled = np.array(examples.legend.names), examples.labels >= 0
    totals = np.bincount(examples.labels[labelled], minlength=len(names))
    if not totals.all() or len(names) < 2:
        raise InputError(
            f"Training needs objects of at least two classes, and has none of "
            f"{listing(names[totals == 0]) or 'a second'}. To see what was found, "
            "look at the outlines of `objects measure`."
        )
    whole = labelled & ~cut
    if (np.bincount(examples.labels[whole], minlength=len(names)) < totals / 3).any():
        return np.flatnonzero(labelled), False
    if left_out := np.sum(labelled & cut):
        logging.getLogger("bayesight").info(f"Left out {left_out} objects that the border cuts.")
    return np.flatnonzero(whole), True
