"""Classifying and clustering every image of a folder."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from bayesight.errors import UnreadableError
from bayesight.io.codec import encode
from bayesight.io.folders import Folder, as_folder
from bayesight.io.maps.writing import Storage
from bayesight.io.modelfile import as_model
from bayesight.io.raster.bands import match
from bayesight.io.raster.scene import Scene
from bayesight.models.decision import Decision
from bayesight.pixels.classification import Deciding
from bayesight.pixels.clustering import Clusters, Searching, check_layers, find_clusters
from bayesight.pixels.fill import without_fill
from bayesight.pixels.folders.batch import FolderMaps, check_roots, run_batch
from bayesight.pixels.folders.images import contact_sheet, undamaged
from bayesight.pixels.mapping.layers import layer_paths, write_layers
from bayesight.pixels.mapping.mapper import Mapper
from bayesight.pixels.model import PixelModel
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
    compress: str = "deflate",
    cog: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    tile_size: int | None = None,
    progress: Progress = silent,
    **deciding: Unpack[Deciding],
) -> FolderMaps:
    """As `classify`, but each output is a folder that gets a GeoTIFF for each image.

    An image that fails is warned of and listed in the result. Maps that an earlier run made from
    the same image, model and options are kept, unless `overwrite` is set.
    """
    roots = layer_paths(output, confidence, probabilities, typicality)
    loaded = as_model(model, PixelModel)
    trained = replace(loaded.with_context(deciding.get("context")), evidence=None)
    # A mistake in these would otherwise be reported once for each image.
    priors = trained.resolve_priors(deciding.get("priors", "auto"))
    decision = Decision.stated(trained.legend.names, deciding.get("costs"), ids=trained.legend.ids)

    def write(scene: Scene, paths: Mapping[str, Path], storage: Storage) -> Array:
        mapper = Mapper(scene, trained, paths, **deciding)
        return write_layers(mapper.tiling(tile_size), mapper, mapper.outputs(paths), storage, None)

    images, storage = as_folder(folder), Storage(compress, cog, overwrite)
    # With the defaults filled in, so that Python can resume what the command line began.
    recipe = {**(Mapper.__init__.__kwdefaults__ or {}), **deciding}
    recipe |= {"model": _digest(trained), "priors": priors, "costs": decision.costs}
    forced = bool(recipe.pop("force"))
    outcomes = run_batch(images, roots, write, recipe, storage, forced)
    return FolderMaps(images, trained.legend, outcomes)


@job
def cluster_folder(
    folder: Folder | PathLike,
    output: PathLike,
    k: int | None = None,
    *,
    confidence: PathLike | None = None,
    probabilities: PathLike | None = None,
    compress: str = "deflate",
    cog: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    tile_size: int | None = None,
    progress: Progress = silent,
    **searching: Unpack[Searching],
) -> tuple[Clusters, FolderMaps]:
    """One set of clusters for all the images, so that a number means the same in every map."""
    roots = layer_paths(output, confidence, probabilities, None)
    check_layers(roots, searching.get("method"))
    images, storage = as_folder(folder), Storage(compress, cog, overwrite)
    check_roots(images, roots.values())
    sheet = contact_sheet(images)
    search = partial(find_clusters, k=k, tile_size=tile_size, **searching)
    try:
        found = search(sheet)
    except UnreadableError:  # damage past a header shows only in the reading
        sheet = contact_sheet(images, undamaged(images))
        found = search(sheet)
    mixture, bands, source_count = found.mixture, sheet.bands, sheet.source_count
    empty, no_rows = found.scene.excused, found.rows[:0].copy()

    def write(scene: Scene, paths: Mapping[str, Path], storage: Storage) -> Array:
        scene = without_fill(scene).select(match(bands, scene.bands, source_count)).excusing(empty)
        own = Clusters(scene, mixture, no_rows)
        written = own.write(paths, storage, tile_size=tile_size)
        return np.append(written.pixels, [0, written.nodata_pixels])

    recipe: dict[str, Any] = {"weights": mixture.weights, **encode(mixture.clusters)[1]}
    outcomes = run_batch(images, roots, write, recipe, storage)
    return found, FolderMaps(images, found.legend, outcomes)


def _digest(model: PixelModel) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        model.save(file := Path(scratch, "model"))
        return hashlib.sha256(file.read_bytes()).hexdigest()
