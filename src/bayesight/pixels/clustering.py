"""From an image without labels to a map of clusters."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayesight.errors import InputError
from bayesight.io.maps.writing import Storage, check_maps
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Image, Scene, Tile, as_scene
from bayesight.io.scenes.tiling import Tiling, plan_tiles
from bayesight.learning.clusters import (
    check_method,
    cluster_table,
    explain_clusters,
    search_clusters,
)
from bayesight.learning.domain import Domain
from bayesight.legend import Legend
from bayesight.models.mixture.clusters import KMEANS, MOST_CLUSTERS, MOST_TRIED, Mixture, fit_kmeans
from bayesight.models.mixture.space import count_distinct
from bayesight.models.rules import Naming
from bayesight.pixels.mapping.answering import Answering, MappedTile, layer_paths, layout_of
from bayesight.pixels.mapping.layers import write_layers
from bayesight.pixels.mapping.mapper import Mapper, whole_layers
from bayesight.pixels.mapping.preview import Preview
from bayesight.pixels.prepare import prepare_scene
from bayesight.pixels.sampling.uniform import distinct_pixels, random_pixels
from bayesight.pixels.scoring import TileScorer
from bayesight.run import Progress, job, serial_blas, silent
from bayesight.types import Array, PathLike, TextTable

_SAMPLED_PIXELS = 100_000
_SAMPLED_VALUES = 2**21


@dataclass(frozen=True, eq=False)
class Clusters:
    """The clusters of a scene, numbered from 1 in order of brightness."""

    scene: Scene
    mixture: Mixture
    rows: Array = field(repr=False)
    """The sampled pixels that they were fitted to."""

    @property
    def legend(self) -> Legend:
        return _numbered(len(self.mixture))

    @property
    def explanation(self) -> str:
        return explain_clusters(self.mixture, "pixels")

    @job
    def predict(self, threads: int | None = None) -> tuple[Array, Array]:
        """For a scene that fits in memory: cluster numbers (0 for nodata), and responsibilities
        shaped (rows, columns, clusters)."""
        mapper = cluster_mapper(self.scene, self.mixture, ["classes", "probabilities"])
        layers = whole_layers(mapper, None, "Clustering")
        return layers["classes"], np.moveaxis(layers["probabilities"], 0, -1)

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
        """Write the maps of these clusters.

        Parameters
        ----------
        paths
            A file for any of "classes", "confidence" and "probabilities".
        storage
            Their compression, and whether they may replace files.
        preview
            Keep the small pictures that a report needs.
        """
        small, soft = Preview(self.scene) if preview else None, self.mixture.covariance != KMEANS
        kmeans = fit_kmeans(self.rows, len(self.mixture)) if preview and soft else None
        wanted = {"classes", *paths, *(["confidence"] if kmeans else [])}
        mapper = cluster_mapper(self.scene, self.mixture, wanted)
        if kmeans:
            rival = cluster_mapper(self.scene, kmeans, ["classes"]).answering
            mapper = _BesideKMeans(mapper.scene, mapper.answering, rival=rival)
        tally = write_layers(mapper, paths, storage, tile_size, small)
        return ClusterSummary(self, tally[:-2], int(tally[-1]), small, kmeans)


def cluster_mapper(scene: Scene, mixture: Mixture, wanted: Collection[str]) -> Mapper:
    """Clusters are a classifier, with their weights for priors."""
    classes = mixture.clusters
    scorer = TileScorer(classes, None, classes, mixture.weights)
    return Mapper(scene, Answering(_numbered(len(mixture)), scorer, Domain(classes), wanted))


@dataclass(frozen=True, eq=False, kw_only=True)
class _BesideKMeans(Mapper):
    rival: Answering

    def answer(self, around: Tile, window: Window) -> MappedTile:
        own = super().answer(around, window)
        own.layers["kmeans"] = self.rival(around, window).layers["classes"]
        return own


def _numbered(count: int) -> Legend:
    return Legend.of_ids(range(1, count + 1))


@dataclass(frozen=True, eq=False)
class ClusterSummary:
    """What a map of clusters that was written holds."""

    clusters: Clusters
    pixels: Array
    """How many pixels of the map each cluster has."""
    nodata_pixels: int
    preview: Preview | None
    kmeans: Mixture | None
    """With a preview, what k-means makes of the same pixels."""

    def describe(self) -> dict[str, Any]:
        """The fit and each cluster, as plain values for JSON."""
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

    def table(self) -> TextTable:
        """A header, and each cluster's size and mean in the first few bands."""
        found = self.clusters
        return cluster_table(found.mixture, self.pixels, found.scene.band_names, "pixels")


@job
@serial_blas()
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
    """Fit clusters to a random sample of a scene's pixels.

    Parameters
    ----------
    image
        A `Scene`, or anything that makes one.
    k
        The number of clusters. Without it the mixture's BIC chooses, also for k-means.
    method
        "mixture" or "kmeans".
    covariance
        The shape of the clusters: "auto", "full", "tied", "diagonal" or "spherical".
    most
        The most clusters that are tried without `k`.
    restarts
        How many starts are tried for each number.
    seed
        Of the sample and the starts.
    sample
        How many pixels to fit to: by default 100,000, or fewer above 20 bands.
    """
    check_method(method)
    scene = prepare_scene(image).scene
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
    preview: bool = False,
    threads: int | None = None,
    tile_size: int | None = None,
    progress: Progress = silent,
) -> ClusterSummary:
    """Find the clusters of a scene of any size, and write their map one tile at a time.

    Parameters
    ----------
    output
        The map of cluster numbers: .tif, .png, .vrt or .zarr.
    image, k, method, covariance, most, restarts, seed, sample
        As for `find_clusters`.
    confidence
        A file for the responsibility of the mapped cluster.
    probabilities
        A file for the responsibility of every cluster, a band each.
    preview
        Keep the small pictures that a report needs.
    """
    scene, storage = as_scene(image), Storage(compress, cog, overwrite)
    paths = layer_paths(output, confidence, probabilities, None)
    check_layers(paths, method)
    check_maps(paths.values(), scene.files, overwrite)
    for name, path in paths.items():
        storage.check(path, layout_of(name, _numbered(1)), in_parts=True)

    found = find_clusters(
        scene,
        k,
        method=method,
        covariance=covariance,
        most=most,
        restarts=restarts,
        seed=seed,
        sample=sample,
        tile_size=tile_size,
    )
    return found.write(paths, storage, preview=preview, tile_size=tile_size)


def check_layers(names: Collection[str], method: str) -> None:
    if method == "kmeans" and set(names) - {"classes"}:
        raise InputError("k-means gives no probabilities or confidence. Use the mixture for those.")
