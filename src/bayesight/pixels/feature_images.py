"""Features as images, for looking at or for other tools."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesight.errors import listing, warn
from bayesight.features.planes import recipe
from bayesight.features.planes.basis import MOST_BANDS
from bayesight.features.planes.request import USUAL_FEATURES, parse
from bayesight.io.labels import LabelSource, open_labels
from bayesight.io.maps.writing import Layout, Storage, create_raster
from bayesight.io.outputs import check_outputs
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Image, Scene, as_scene
from bayesight.io.scenes.tiling import Tiling, plan_tiles
from bayesight.pixels.features import Features
from bayesight.pixels.indices import with_bands_found
from bayesight.pixels.prepare import prepare_scene
from bayesight.pixels.sampling.examples import LabelledPixels
from bayesight.pixels.training import collect
from bayesight.run import Progress, current, job, running, silent
from bayesight.types import Array, PathLike


@dataclass(frozen=True, eq=False)
class FeatureImage:
    values: Array
    """(rows, columns, features), float32, with NaN where the image has no data."""
    names: list[str]


class FeatureMaker:
    """Named features of a scene, set up once and then made a tile at a time.

    Parameters
    ----------
    image
        A `Scene`, or anything that makes one.
    features
        Their names, as a list or joined by commas, such as "texture,ndvi:4/3".
    labels
        As for `train`. Only "fisher" needs them.
    field
        The class field of polygons or points.
    layer
        The layer, if the file of labels has several.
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
        request = with_bands_found(parse(usual if features is None else features), scene.bands)
        self._run = current()
        with contextlib.closing(scene):
            marks = None
            if labels is not None:
                marks = open_labels(labels, scene.grid, field, layer, *scene.files[:1])
            prepared = prepare_scene(scene, marks)
            self._scene = scene = prepared.scene
            found = Features.fit(scene, prepared.rows)
            if marks is not None:
                found = _with_classes(found, scene, collect(scene, marks, None))
        if left_out := np.delete(scene.band_names, found.basis.bands).tolist():
            warn(f"Left out, being constant or empty: {listing(left_out)}.")
        self._features = found.making(recipe.resolve(request, found.basis, scene.band_names))
        self.names = self._features.names(scene.band_names)
        working_bytes = 4 * len(self.names) + 24 * len(scene.bands) + 64
        self._tiling: Tiling = plan_tiles(scene, working_bytes, self._features.halo, tile_size)

    def _tile(self, window: Window) -> tuple[Window, Array]:
        tile = self._features.read(self._scene, window, in_units=True)
        if tile.valid is not None:
            tile.values[:, ~tile.valid] = np.nan
        return window, tile.values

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
        """A float32 GeoTIFF of any size, with each band described by its feature's name.

        Parameters
        ----------
        output
            The file to write.
        """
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


def _with_classes(features: Features, scene: Scene, examples: LabelledPixels) -> Features:
    """With Fisher's axes. The examples may lack bands that the scene has."""
    rows = np.full((len(examples.places), len(scene.bands)), np.nan)
    rows[:, [scene.bands.index(band) for band in examples.scene.bands]] = examples.sample.rows
    return features.with_classes(rows, examples.sample.labels)
