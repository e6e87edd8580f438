"""From an image without labels to a map of clusters."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, TypedDict, Unpack

import numpy as np

from bayesight.errors import InputError
from bayesight.io.maps.writing import Layout, Storage, check_maps
from bayesight.io.raster.grid import Window
from bayesight.io.raster.scene import Image, Scene, as_scene
from bayesight.io.raster.tiling import Tiling, plan_tiles
from bayesight.learning.clusters import (
    check_method,
    cluster_table,
    explain_clusters,
    search_clusters,
)
from bayesight.legend import Legend
from bayesight.models.mixture.clusters import KMEANS, MOST_CLUSTERS, MOST_TRIED, Mixture, fit_kmeans
from bayesight.models.mixture.space import count_distinct
from bayesight.models.rules import Naming
from bayesight.models.scoring import Scorer
from bayesight.pixels.fill import without_fill
from bayesight.pixels.mapping.layers import layer_paths, write_layers
from bayesight.pixels.mapping.mapper import MappedTile
from bayesight.pixels.mapping.preview import Preview
from bayesight.pixels.sampling.survey import survey
from bayesight.pixels.sampling.uniform import distinct_pixels, random_pixels
from bayesight.run import Progress, job, silent
from bayesight.types import Array, PathLike

_SAMPLED_PIXELS = 100_000
_SAMPLED_VALUES = 2**21


class Searching(TypedDict, total=False):
    """How clusters are found; see `find_clusters`."""

    method: str
    covariance: str
    most: int
    restarts: int
    seed: int
    sample: int | None


@dataclass(frozen=True, eq=False)
class Clusters:
    """The clusters of a scene, numbered from 1 in order of brightness."""

    scene: Scene
    mixture: Mixture
    rows: Array = field(repr=False)
    """The sampled pixels that they were fitted to."""

    @property
    def legend(self) -> Legend:
        return Legend.of_ids(range(1, len(self.mixture) + 1))

    @property
    def explanation(self) -> str:
        return explain_clusters(self.mixture, "pixels")

    @job
    def predict(self, threads: int | None = None) -> tuple[Array, Array]:
        """For a scene that fits in memory: cluster numbers (0 for nodata), and responsibilities
        shaped (rows, columns, clusters)."""
        shape = self.scene.grid.shape
        numbers = np.empty(shape, np.uint8)
        shares = np.empty((len(self.mixture), *shape), np.float32)
        with self.tiling().map(_Mapper(self, {"probabilities"}), "Clustering") as results:
            for answers in results:
                where = answers.tile.window.slices
                numbers[where] = answers.layers["classes"]
                shares[:, *where] = answers.layers["probabilities"]
        return numbers, np.moveaxis(shares, 0, -1)

    @job
    def write(
        self,
        paths: Mapping[str, PathLike],
        storage: Storage,
        *,
        preview: bool = False,
        threads: int | None = None,
        tile_size: int | None = None,
        progress: Progress = silent,
    ) -> ClusterSummary:
        """Write "classes", "confidence" or "probabilities", each to its path."""
        small, soft = Preview(self.scene) if preview else None, self.mixture.covariance != KMEANS
        kmeans = fit_kmeans(self.rows, len(self.mixture)) if preview and soft else None
        mapper = _Mapper(self, {*paths, *(["confidence"] if kmeans else [])}, kmeans)
        outputs = {name: (path, _layout(name, self.legend)) for name, path in paths.items()}
        tiling = self.tiling(tile_size)
        tally = write_layers(tiling, mapper, outputs, storage, small)
        return ClusterSummary(self, tally[:-2], int(tally[-1]), small, kmeans)

    def tiling(self, tile_size: int | None = None) -> Tiling:
        return plan_tiles(self.scene, 4 * len(self.mixture) + 10, 0, tile_size)


class _Mapper:
    """From a window to its layers. With `kmeans`, they include that rival's map."""

    def __init__(
        self, clusters: Clusters, wanted: Collection[str], kmeans: Mixture | None = None
    ) -> None:
        self._scene, self._wanted = clusters.scene, wanted
        self._scorer = Scorer(clusters.mixture.clusters, clusters.mixture.weights)
        self._rival = kmeans and Scorer(kmeans.clusters, kmeans.weights)

    def __call__(self, window: Window) -> MappedTile:
        tile, classes = self._scene.read(window), self._scorer.classes
        planes = tile.values.reshape(classes.n_features, -1)
        missing = None if tile.missing is None else tile.missing.reshape(planes.shape)
        soft = "confidence" in self._wanted or "probabilities" in self._wanted
        scores = self._scorer.score(planes, missing, posteriors=soft)
        numbers = scores.labels + np.uint8(1)
        if missing is not None:
            nodata = missing[classes.used].all(axis=0)
            numbers[nodata if tile.valid is None else nodata | ~tile.valid.ravel()] = 0
        layers = {"classes": numbers}
        if scores.posteriors is not None:
            if missing is not None:
                np.copyto(scores.posteriors, np.nan, where=numbers == 0)
            layers["probabilities"] = scores.posteriors
            if "confidence" in self._wanted:
                layers["confidence"] = scores.posteriors.max(axis=0)
        if self._rival:
            layers["kmeans"] = (self._rival.score(planes, missing).labels + 1) * (numbers > 0)
        shaped = {name: a.reshape(*a.shape[:-1], *window.shape) for name, a in layers.items()}
        tally = np.bincount(numbers, minlength=classes.n_classes + 2)
        return MappedTile(tile, shaped, np.roll(tally, -1))


@dataclass(frozen=True, eq=False)
class ClusterSummary:
    clusters: Clusters
    pixels: Array
    """How many pixels of the map each cluster has."""
    nodata_pixels: int
    preview: Preview | None
    kmeans: Mixture | None
    """With a preview, what k-means makes of the same pixels."""

    def describe(self) -> dict[str, Any]:
        mixture = self.clusters.mixture
        clusters = [
            {"id": k + 1, "pixels": int(self.pixels[k]), **cluster}
            for k, cluster in enumerate(mixture.describe_clusters())
        ]
        return mixture.describe_fit() | {
            "features": self.clusters.scene.band_names,
            "clusters": clusters,
            "nodata_pixels": self.nodata_pixels,
        }

    def table(self) -> tuple[list[str], list[list[str]]]:
        """A header, and each cluster's size and mean in the first few bands."""
        found = self.clusters
        return cluster_table(found.mixture, self.pixels, found.scene.band_names, "pixels")


@job
def find_clusters(
    image: Image,
    k: int | None = None,
    *,
    method: str = "mixture",
    covariance: str = "auto",
    most: int = MOST_TRIED,
    restarts: int = 4,
    seed: int = 0,
    sample: int | None = None,
    threads: int | None = None,
    tile_size: int | None = None,
    progress: Progress = silent,
) -> Clusters:
    """Fit `k` clusters, or up to `most` by BIC, to a random `sample` of pixels.

    For "kmeans" without `k`, the mixture's BIC still chooses the number.
    """
    check_method(method)
    scene = as_scene(image)
    with contextlib.closing(scene):
        scene = without_fill(scene)
        scene = scene.excusing(survey(scene).empty_bands)
    size = len(scene.bands)
    sample = min(_SAMPLED_PIXELS, _SAMPLED_VALUES // size) if sample is None else sample
    rows = _sample(plan_tiles(scene, 24, 0, tile_size), sample, k, seed)

    mixture = search_clusters(
        rows,
        k,
        Naming([], scene.band_names, "pixels", "bands"),
        method=method,
        covariance=covariance,
        most=most,
        restarts=restarts,
        seed=seed,
    )
    return Clusters(scene, mixture, rows)


def _sample(tiling: Tiling, most: int, k: int | None, seed: int) -> Array:
    if most < 1 or seed < 0:
        raise InputError(f"sample must be positive and seed not negative, not {most} and {seed}.")
    rows, needed = random_pixels(tiling, most, seed), min(k or 2, MOST_CLUSTERS)
    if len(rows) == most and count_distinct(rows, max(needed, 2)) < max(needed, 2):
        # Before a scene is refused as too plain, make sure that it is not just the sample.
        rows = np.concatenate([rows, distinct_pixels(tiling, MOST_CLUSTERS)])
    return rows


@job
def cluster(
    image: Image,
    output: PathLike,
    k: int | None = None,
    *,
    confidence: PathLike | None = None,
    probabilities: PathLike | None = None,
    compress: str = "deflate",
    cog: bool = False,
    overwrite: bool = False,
    preview: bool = False,
    threads: int | None = None,
    tile_size: int | None = None,
    progress: Progress = silent,
    **searching: Unpack[Searching],
) -> ClusterSummary:
    """Find the clusters of a scene of any size, and write their map one tile at a time.

    `probabilities` gets a responsibility band for each cluster, and `confidence` the largest.
    With `preview`, the summary keeps the small pictures that a report needs.
    """
    scene, storage = as_scene(image), Storage(compress, cog, overwrite)
    paths = layer_paths(output, confidence, probabilities, None)
    check_layers(paths, searching.get("method"))
    check_maps(paths.values(), scene.files, overwrite)
    for name, path in paths.items():
        storage.check(path, _layout(name, Legend.of_ids([1])), in_parts=True)

    found = find_clusters(scene, k, tile_size=tile_size, **searching)
    return found.write(paths, storage, preview=preview, tile_size=tile_size)


def check_layers(names: Collection[str], method: str | None) -> None:
    if method == "kmeans" and set(names) - {"classes"}:
        raise InputError("k-means gives no probabilities or confidence. Use the mixture for those.")


def _layout(name: str, legend: Legend) -> Layout:
    if name == "classes":
        return Layout.of_classes(legend)
    return Layout.of_posteriors(legend) if name == "probabilities" else Layout.of_floats([name])
