"""Features as images, for looking at or for other tools."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesight.errors import InputError, listing, warn
from bayesight.features.planes import recipe
from bayesight.features.planes.basis import MOST_BANDS, Basis, Variation
from bayesight.features.planes.canvas import Canvas, halo
from bayesight.features.planes.gaps import GapFiller
from bayesight.features.planes.plausible import Plausible
from bayesight.features.planes.request import USUAL_FEATURES, parse
from bayesight.io.labels import LabelSource, open_labels
from bayesight.io.maps.writing import Layout, Storage, create_raster
from bayesight.io.outputs import check_outputs
from bayesight.io.raster.grid import Window
from bayesight.io.raster.scene import Image, as_scene
from bayesight.io.raster.tiling import Tiling, plan_tiles
from bayesight.models import GaussianClasses, fill_gaps
from bayesight.models.covariance import shrink_correlations
from bayesight.models.missing import overall_moments
from bayesight.pixels.fill import without_fill
from bayesight.pixels.sampling.survey import survey
from bayesight.pixels.training import collect
from bayesight.run import Progress, current, job, running, silent
from bayesight.types import Array, PathLike

# The scene's statistics come from every pixel, up to about this many values.
_MEASURED_VALUES = 2**25


@dataclass(frozen=True, eq=False)
class FeatureImage:
    values: Array
    """(rows, columns, features), float32, with NaN where the image has no data."""
    names: list[str]


class FeatureMaker:
    """Named features of a scene, set up once and then made a tile at a time.

    `features` is as `--features` takes it. Only "fisher" needs `labels`.
    """

    @job
    def __init__(
        self,
        image: Image,
        features: str | Sequence[str] | None = None,
        *,
        labels: LabelSource | None = None,
        field: str | None = None,
        layer: str | None = None,
        threads: int | None = None,
        tile_size: int | None = None,
        progress: Progress = silent,
    ) -> None:
        scene = as_scene(image)
        usual = USUAL_FEATURES if len(scene.bands) <= MOST_BANDS else f"mnf,{USUAL_FEATURES}"
        request = parse(usual if features is None else features)
        self._run = current()
        with contextlib.closing(scene):
            scene = without_fill(scene)
            seen = survey(scene)
            self._scene = scene = scene.excusing(seen.empty_bands)
            overall = _one_gaussian(seen.rows)
            self._filler = GapFiller(overall)
            basis = self._measure(seen.rows, overall.used)
            if labels is not None:
                marks = open_labels(labels, scene.grid, field, layer)
                examples = collect(scene, marks, None)
                rows = np.full((len(examples.places), len(scene.bands)), np.nan)
                rows[:, [scene.bands.index(b) for b in examples.scene.bands]] = examples.sample.rows
                rows = fill_gaps(rows, overall.means[0], overall.covariances[0])
                basis = basis.with_classes(rows, examples.sample.labels, len(examples.legend))
        if left_out := np.delete(scene.band_names, basis.bands).tolist():
            warn(f"Left out, being constant or empty: {listing(left_out)}.")
        self._basis = basis
        self._features = recipe.resolve(request, basis, scene.band_names)
        self._halo = halo(self._features)
        self.names = recipe.plane_names(self._features, basis, scene.band_names)
        working_bytes = 4 * len(self.names) + 24 * len(scene.bands) + 64
        self._tiling: Tiling = plan_tiles(scene, working_bytes, self._halo, tile_size)

    def _read(self, window: Window) -> tuple[Array, Array]:
        tile = self._scene.read(window)
        valid = np.ones(window.shape, bool) if tile.valid is None else tile.valid
        return self._filler.fill(tile.values, tile.missing, valid), valid

    def _measure(self, typical: Array, used: Array) -> Basis:
        scene, bands = self._scene, np.flatnonzero(used)
        plausible = Plausible.of(typical)
        share = _MEASURED_VALUES / (np.prod(scene.grid.shape) * len(bands))

        def measure(window: Window) -> Variation:
            values, valid = self._read(window)
            drawn = np.random.default_rng(window).random(valid.shape) < max(share, 0.02)
            valid = valid & ~plausible.wild(values, ~used[:, None, None])
            return Variation.of(values, valid, bands, np.flatnonzero(valid & drawn))

        tiling = plan_tiles(scene, 32 * len(bands))
        with tiling.map(measure, "Measuring the bands") as parts:
            return Basis.learn(bands, sum(parts, next(parts)))

    def _tile(self, window: Window) -> tuple[Window, Array]:
        outer = window.grown(self._halo, self._scene.grid.window)
        (values, valid), inner = self._read(outer), (..., *window.within(outer))
        canvas = Canvas(self._basis, values, valid, self._features)
        planes = np.concatenate(
            [canvas.in_units(each)[inner].astype(np.float32) for each in self._features]
        )
        planes[:, ~valid[inner]] = np.nan
        return window, planes

    def compute(self) -> FeatureImage:
        """The features of a scene that fits in memory."""
        planes = np.empty((len(self.names), *self._scene.grid.shape), np.float32)
        with running(self._run), self._tiling.map(self._tile, "Making features") as tiles:
            for window, tile in tiles:
                planes[:, *window.slices] = tile
        return FeatureImage(np.moveaxis(planes, 0, -1), self.names)

    def write(
        self,
        output: PathLike,
        *,
        compress: str = "deflate",
        cog: bool = False,
        overwrite: bool = False,
    ) -> None:
        """A float32 GeoTIFF of any size, with each band described by its feature's name."""
        check_outputs([output], self._scene.files, overwrite)
        layout, storage = Layout.of_floats(self.names), Storage(compress, cog, overwrite)
        grid, block = self._scene.grid, self._tiling.output_block
        with (
            running(self._run),
            create_raster(output, grid, layout, storage, block) as writer,
            self._tiling.map(self._tile, "Making features") as tiles,
        ):
            for window, tile in tiles:
                writer.write(window, tile)


def _one_gaussian(rows: Array) -> GaussianClasses:
    """The whole scene as one class, for filling gaps. Only empty bands are unused."""
    moments = overall_moments(rows[~Plausible.of(rows).wild(rows.T)])
    used = np.asarray(~np.isnan(rows).all(axis=0))
    if not np.isfinite(moments.scatter).all():
        raise InputError("The image has values too large to square. Declare them with --nodata.")
    flat = np.diag(np.diag(moments.covariance) == 0)
    covariance = shrink_correlations(moments.covariance + flat, moments.count)
    return GaussianClasses.single(moments.mean[None], covariance[None], used)
