"""From an image and labels to a model."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from bayesight.errors import InputError, listing, warn
from bayesight.io.labels import Labels, LabelSource, training_labels
from bayesight.io.raster.opening import is_folder
from bayesight.io.scenes.scene import Image, Scene, as_scene
from bayesight.kernels.ahead import compiling_ahead
from bayesight.learning.crossfit import Learned, learn_named
from bayesight.learning.methods import METHODS, default_priors
from bayesight.learning.samples import LabelledRows
from bayesight.models import GaussianClasses, fit_rule
from bayesight.models.priors import Priors
from bayesight.pixels.indices import with_bands_found
from bayesight.pixels.model import PixelModel, TrainingPixels
from bayesight.pixels.origin import Origin, learn_domain
from bayesight.pixels.prepare import settled_fill, surveyed
from bayesight.pixels.sampling.examples import LabelledPixels, prepare, too_few_classes
from bayesight.pixels.sampling.labelled import gather
from bayesight.pixels.spatial.context import Context
from bayesight.pixels.spatial.explanation import explain
from bayesight.pixels.spatial.options import TrainingOptions
from bayesight.run import Progress, job, serial_blas, silent
from bayesight.types import Array, PathLike

_LEAST_SHRINKAGE = 0.05


@job
@compiling_ahead()
def train(
    image: Image,
    labels: LabelSource,
    *,
    field: str | None = None,
    layer: str | None = None,
    method: str = "auto",
    components: int | None = None,
    priors: Priors = "auto",
    features: str | Sequence[str] | None = None,
    context: Context | None = None,
    dinov2: bool | PathLike = False,
    threads: int | None = None,
    tile_size: int | None = None,
    progress: Progress = silent,
) -> PixelModel:
    """Learn the labelled classes of an image, and check them on held-out regions.

    Parameters
    ----------
    image
        A `Scene` or anything that makes one; or a folder of images, or a `Folder`.
    labels
        A raster, an array, a file of polygons or points, or a mask for each class. For a folder
        of images: a folder with a file named after each labelled one, or one georeferenced file.
    field, layer
        In a vector file, the column that holds the class, and the layer to read.
    method
        "auto" averages several classifiers. A named method is the textbook rule.
    components
        For "mixture", the Gaussians of each class; by default BIC says.
    features
        "auto", "none", or words such as "texture,ndvi". A named method has none unless asked.
    context
        "auto", "none", or a level from 1 to 4. A named method has none unless asked.
    dinov2
        Add a classifier on DINOv2's patch features: True, or the folder of the network's weights.
    """
    options = TrainingOptions.stated(method, priors, features, context, components, dinov2)
    if is_folder(image):
        from bayesight.pixels.folders.training import (
            TrainingFolder,  # one image starts faster without it
        )

        folder = TrainingFolder(image, labels, field, layer)  # type: ignore[arg-type]
        examples = collect(folder.scene, folder.labels, tile_size)
        if not options.textbook and folder.even_out(examples):
            examples = collect(folder.scene, folder.labels, tile_size)
        with contextlib.closing(folder.scene):
            model = fit(folder.by_image(examples), folder.labels, options)
        return replace(folder.located(model), origin=folder.origin(examples, model))
    scene = as_scene(image)
    marks = training_labels(labels, scene, field, layer)
    with contextlib.closing(scene):
        fill = settled_fill(scene, marks, tile_size)
        examples = collect(scene := fill.applied(scene), marks, tile_size)
        model = fit(examples, marks, options)
    assert model.evidence
    fill = fill if fill.stated else replace(fill, value=scene.nodata)
    fill = fill.with_labels(examples.scene, examples.sample, examples.counts)
    return replace(model, origin=Origin.of(examples.scene, fill, [model.evidence.prepared.rows]))


@serial_blas()
def collect(scene: Scene, labels: Labels, tile_size: int | None) -> LabelledPixels:
    """Read the labelled pixels, leaving out any band that none of them has."""
    gathered = gather(scene, labels, tile_size) if len(labels.legend) else None
    if gathered is None:
        raise InputError(too_few_classes(labels, []))
    seen = gathered.census.band_counts > 0
    if seen.all() or not seen.any():
        return prepare(scene, labels, gathered)
    narrowed = scene.select(np.flatnonzero(seen).tolist())
    examples = collect(narrowed, labels, tile_size)
    empty = listing(np.array(scene.band_names)[~seen])
    examples.notes.insert(0, f"Left out, having no data at any labelled pixel: {empty}.")
    return replace(examples, offered_bands=scene.band_names)


@serial_blas()  # the matrices are small, and the answer must repeat
def fit(examples: LabelledPixels, labels: Labels, options: TrainingOptions) -> PixelModel:
    if examples.offered_bands:
        options = options.with_bands_named(examples.offered_bands)
    options = replace(options, features=with_bands_found(options.features, examples.scene.bands))
    examples = examples if options.plain else examples.without_wild_pixels()
    scene, legend, sample = examples.scene, examples.legend, examples.sample
    priors = examples.resolve_priors(
        options.priors, default_priors(options.method, examples.counts)
    )
    learned, classes = _on_bands(examples, options, priors)
    prepared = surveyed(scene)
    if options.plain:
        held_out, ensemble = examples.held_out(learned.held_out), None
        title, count = METHODS[options.method].title, classes.used.sum()
        summary = f"{title[0].upper()}{title[1:]} on {count} band{'s' * int(count != 1)}."
        summary = f"{summary} {learned.remark}".strip()
    else:
        from bayesight.pixels.spatial.fitting import fit_ensemble  # plain rules start faster

        fitted = fit_ensemble(examples, labels, prepared.rows, priors, options)
        held_out, ensemble = fitted.held_out, fitted.ensemble
        priors = fitted.priors if options.chooses_priors else priors
        summary = explain(ensemble, options, examples.group)
    level = ensemble.context if ensemble else 0
    validation = examples.validation(held_out, priors, level)

    refit = partial(_gaussians, learned)
    domain, unexplained = learn_domain(
        classes, examples.data, refit, prepared.rows, options.textbook
    )
    notes = [*examples.notes, *learned.repairs, *unexplained]
    for note in notes:
        warn(note)
    suspects = held_out.suspects(legend, priors, level, labels.feature_numbers)
    return PixelModel(
        legend=legend,
        bands=tuple(scene.bands),
        source_count=scene.source_count,
        counts=examples.counts,
        priors=priors,
        method=options.method,
        summary=summary,
        classes=classes,
        domain=domain,
        validation=validation,
        checks=held_out.compact() if validation else None,
        notes=tuple(notes),
        likelihood=learned.likelihood,
        ensemble=ensemble,
        evidence=TrainingPixels(sample.rows, sample.labels, examples.places, suspects, prepared),
    )


def _on_bands(
    examples: LabelledPixels, options: TrainingOptions, priors: Array
) -> tuple[Learned, GaussianClasses]:
    """The likelihood of a pixel's own bands, and Gaussians for typicality and gaps."""
    if not options.textbook:
        fit = fit_rule(examples.moments, "rda", _LEAST_SHRINKAGE, examples.naming)
        left_out = fit.repairs[: not fit.classes.used.all()]  # to regularise is no repair here
        return Learned(options.method, fit.classes, np.empty(0), left_out), fit.classes
    learned = learn_named(examples.data, options.method, priors, options.components)
    if isinstance(learned.likelihood, GaussianClasses):
        return learned, learned.likelihood
    return learned, fit_rule(examples.moments, "rda", naming=examples.naming).classes


def _gaussians(learned: Learned, part: LabelledRows) -> GaussianClasses:
    """Those of `_on_bands` again, from a part of the samples."""
    if learned.method not in METHODS:
        return fit_rule(part.moments, "rda", _LEAST_SHRINKAGE, part.naming).classes
    if not isinstance(learned.likelihood, GaussianClasses):
        return fit_rule(part.moments, "rda", naming=part.naming).classes
    return cast(GaussianClasses, METHODS[learned.method].fit(part, learned.settings).classes)
