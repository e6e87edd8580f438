"""Classifying and clustering every image of a folder."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from bayesight.errors import UnreadableError
from bayesight.io.codec import encode
from bayesight.io.folders import Folder, as_folder
from bayesight.io.maps.writing import Storage
from bayesight.io.modelfile import as_model
from bayesight.io.scenes.scene import Scene
from bayesight.io.stamps import digest
from bayesight.models.decision import Costs
from bayesight.models.mixture.clusters import MOST_TRIED
from bayesight.models.priors import Priors
from bayesight.pixels.clustering import Clusters, check_layers, cluster_mapper, find_clusters
from bayesight.pixels.fill import Fill
from bayesight.pixels.folders.batch import FolderMaps, check_roots, run_batch
from bayesight.pixels.folders.images import contact_sheet, undamaged
from bayesight.pixels.mapping.answering import layer_paths
from bayesight.pixels.mapping.layers import write_layers
from bayesight.pixels.mapping.map_setup import MapOptions, MapSetup
from bayesight.pixels.mapping.mapper import mapper_in_batch
from bayesight.pixels.model import PixelModel
from bayesight.pixels.spatial.context import Context
from bayesight.run import Progress, job, silent
from bayesight.types import Array, PathLike


@job
def classify_folder(
    folder: Folder | PathLike,
    model: PixelModel | PathLike,
    output: PathLike,
    *,
    confidence: PathLike | None = None,
    probabilities: PathLike | None = None,
    typicality: PathLike | None = None,
    priors: Priors = "auto",
    costs: Costs | None = None,
    abstain_below: float = 0.0,
    reject: float = 0.0,
    context: Context | None = None,
    force: bool = False,
    adapt: bool = True,
    compress: str = "deflate",
    cog: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    tile_size: int | None = None,
    progress: Progress = silent,
) -> FolderMaps:
    """As `classify`, but each output is a folder that gets a GeoTIFF for each image.

    An image that fails is warned of and listed in the result. Maps that an earlier run made from
    the same image, model and options are kept, unless `overwrite` is set.

    Parameters
    ----------
    folder
        A folder of images, or a `Folder`.
    output
        The folder for the class maps.
    confidence
        A folder for how sure each answer is.
    probabilities
        A folder for the posterior of every class.
    typicality
        A folder for how well each pixel fits any class.
    model, reject, context, adapt
        As for `classify`.
    """
    roots = layer_paths(output, confidence, probabilities, typicality)
    options = MapOptions(priors, costs, abstain_below, reject, context, force, adapt)
    setup = MapSetup(as_model(model, PixelModel), roots, options)

    def write(scene: Scene, paths: Mapping[str, Path], storage: Storage) -> Array:
        return write_layers(mapper_in_batch(setup, scene), paths, storage, tile_size)

    images, storage = as_folder(folder), Storage(compress, cog, overwrite)
    outcomes = run_batch(images, roots, write, _recipe(setup), storage, force)
    return FolderMaps(images, setup.model.legend, outcomes)


def _recipe(setup: MapSetup) -> list[Any]:
    """What was learned and what was asked, but not how this release spells or stores them."""
    model, options, decision = setup.model, setup.options, setup.answering.decision
    learned = [_numbers(part) for part in (model.likelihood, model.ensemble) if part]
    levels = float(options.abstain_below), float(options.reject)
    asked = model.ensemble and model.ensemble.context, setup.priors, decision.costs, levels
    return [model.legend.to_json(), learned, asked, options.adapt]


def _numbers(part: object) -> list[str]:
    return sorted(map(digest, encode(part)[1].values()))


@job
def cluster_folder(
    folder: Folder | PathLike,
    output: PathLike,
    k: int | None = None,
    *,
    method: str = "mixture",
    covariance: str = "auto",
    most: int = MOST_TRIED,
    restarts: int = 4,
    seed: int = 0,
    sample: int | None = None,
    confidence: PathLike | None = None,
    probabilities: PathLike | None = None,
    compress: str = "deflate",
    cog: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    tile_size: int | None = None,
    progress: Progress = silent,
) -> tuple[Clusters, FolderMaps]:
    """One set of clusters for all the images, so that a number means the same in every map.

    Parameters
    ----------
    folder
        A folder of images, or a `Folder`.
    output
        The folder for the maps of cluster numbers.
    k, method, covariance, most, restarts, seed, sample
        As for `find_clusters`.
    confidence
        A folder for the responsibility of the mapped cluster.
    probabilities
        A folder for the responsibility of every cluster.
    """
    roots = layer_paths(output, confidence, probabilities, None)
    check_layers(roots, method)
    images, storage = as_folder(folder), Storage(compress, cog, overwrite)
    check_roots(images, roots.values())
    search = partial(
        find_clusters,
        k=k,
        method=method,
        covariance=covariance,
        most=most,
        restarts=restarts,
        seed=seed,
        sample=sample,
        tile_size=tile_size,
    )
    try:
        found = search(contact_sheet(images))
    except UnreadableError:  # damage past a header shows only in the reading
        found = search(contact_sheet(images, undamaged(images)))
    mixture, sheet = found.mixture, found.scene
    bands, source_count, empty = sheet.bands, sheet.source_count, sheet.excused

    def write(scene: Scene, paths: Mapping[str, Path], storage: Storage) -> Array:
        scene = Fill().applied(scene).matching(bands, source_count)
        mapper = cluster_mapper(scene.excusing(empty), mixture, paths)
        return write_layers(mapper, paths, storage, tile_size)

    recipe = [mixture.weights, _numbers(mixture.clusters)]
    return found, FolderMaps(images, found.legend, run_batch(images, roots, write, recipe, storage))
