"""From an image and labels to a model."""

import contextlib

import numpy as np

from bayesight.errors import InputError, listing, warn
from bayesight.io.labels import Labels, LabelSource, open_labels
from bayesight.io.scene import Image, Scene, as_scene
from bayesight.models.priors import Priors
from bayesight.pixels.examples import Examples, prepare, too_few_classes
from bayesight.pixels.learners import learner
from bayesight.pixels.model import Evidence, PixelModel
from bayesight.pixels.sampling import gather
from bayesight.pixels.survey import Familiar, survey
from bayesight.progress import Progress, silent


def train(
    image: Image,
    labels: LabelSource,
    *,
    field: str | None = None,
    layer: str | None = None,
    method: str = "auto",
    components: int | None = None,
    priors: Priors = "auto",
    threads: int | None = None,
    tile_size: int | None = None,
    progress: Progress = silent,
) -> PixelModel:
    """Learn the labelled classes of an image, and check them on held-out regions.

    `image` is a `Scene` or anything that makes one. `labels` is a raster, an array, a file of
    polygons or points whose class is in `field`, or a mask for each class.
    """
    learner(method, components)
    scene = as_scene(image)
    marks = open_labels(labels, scene.grid, field, layer)
    with contextlib.closing(scene):
        examples = collect(scene, marks, threads, tile_size, progress)
        return fit(examples, marks, method, priors, components)


def collect(
    scene: Scene, labels: Labels, threads: int | None, tile_size: int | None, progress: Progress
) -> Examples:
    """Read the labelled pixels, leaving out any band that none of them has."""
    gathered = gather(scene, labels, threads, tile_size, progress) if len(labels.legend) else None
    if gathered is None:
        raise InputError(too_few_classes(labels, []))
    seen = gathered.census.band_counts > 0
    if seen.all() or not seen.any():
        return prepare(scene, labels, gathered)
    narrowed = scene.select(np.flatnonzero(seen).tolist())
    examples = collect(narrowed, labels, threads, tile_size, progress)
    empty = listing(np.array(scene.band_names)[~seen])
    examples.notes.insert(0, f"Left out, having no data at any labelled pixel: {empty}.")
    return examples


def fit(
    examples: Examples, labels: Labels, method: str, priors: Priors, components: int | None = None
) -> PixelModel:
    scene, legend, sample = examples.scene, examples.legend, examples.sample
    learned = learner(method, components)(examples, priors)

    familiar = Familiar.of(learned.classes, sample.rows, survey(scene).rows)
    notes = [*examples.notes, *learned.repairs]
    if familiar.unexplained > 0.5:
        notes.append(
            f"{familiar.unexplained:.0%} of the image fits none of the labelled classes. Label "
            "what is missing, declare nodata with --nodata, or leave it unmapped with --reject."
        )
    for note in notes:
        warn(note)
    held_out = examples.held_out(learned.held_out)
    suspects = held_out.suspects(legend, labels.feature_numbers)
    return PixelModel(
        legend=legend,
        bands=tuple(scene.bands),
        source_count=scene.source_count,
        counts=examples.counts,
        priors=learned.priors,
        method=method,
        explanation=learned.explanation,
        classes=learned.classes,
        familiar=familiar,
        validation=held_out.validation(legend, examples.blocked),
        notes=tuple(notes),
        histograms=learned.histograms,
        evidence=Evidence(sample.rows, sample.labels, examples.places, suspects),
    )
