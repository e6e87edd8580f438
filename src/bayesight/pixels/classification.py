"""From an image and a model to a map: in files of any size, or in arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.io.maps.writing import Storage, check_maps
from bayesight.io.modelfile import as_model, file_of
from bayesight.io.raster.grid import Grid
from bayesight.io.scenes.scene import Image, as_scene
from bayesight.legend import Legend
from bayesight.models.decision import Costs
from bayesight.models.priors import Priors
from bayesight.pixels.exposure import Light
from bayesight.pixels.mapping.answering import LAYERS, PREVIEWED, layer_paths
from bayesight.pixels.mapping.layers import write_layers
from bayesight.pixels.mapping.map_setup import MapOptions, MapSetup
from bayesight.pixels.mapping.mapper import mapper_for, whole_layers
from bayesight.pixels.mapping.preview import Preview
from bayesight.pixels.model import PixelModel
from bayesight.pixels.prepare import PreparedScene
from bayesight.pixels.spatial.context import Context
from bayesight.run import Progress, job, serial_blas, silent
from bayesight.types import Array, PathLike


@dataclass(frozen=True, eq=False)
class MapSummary:
    """What a map that was written holds."""

    legend: Legend
    grid: Grid
    priors: Array
    tally: Array
    """The pixels of each class, then those left unclassified, then those that are nodata."""
    preview: Preview | None
    light: Light | None = None
    """What was allowed for in the model's bands, if anything."""

    def describe(self) -> dict[str, Any]:
        """The same, as plain values for JSON."""
        *pixels, unclassified, nodata = self.tally.tolist()
        return {
            "priors": dict(zip(self.legend.names, self.priors.tolist(), strict=True)),
            "mapped_pixels": dict(zip(self.legend.names, pixels, strict=True)),
            "unclassified_pixels": unclassified,
            "nodata_pixels": nodata,
            "light": self.light and self.light.describe(),
        }


@dataclass(frozen=True, eq=False)
class Prediction:
    """Whole-scene arrays. The float ones hold NaN where the image has no data."""

    classes: Array
    """(rows, columns): the user's class ids, and `nodata` where there is no answer."""
    confidence: Array
    probabilities: Array
    """(rows, columns, classes), in the order of `legend`."""
    typicality: Array
    legend: Legend
    nodata: int
    light: Light | None = None
    """What was allowed for in the model's bands, if anything."""

    @property
    def labels(self) -> Array:
        """(rows, columns): indices into `legend`, as in every job; -1 where there is no answer."""
        labels = np.full(self.classes.shape, -1)
        for k, class_id in enumerate(self.legend.ids):
            labels[self.classes == class_id] = k
        return labels


@job
@serial_blas()
def classify(
    image: Image | PreparedScene,
    model: PixelModel | PathLike,
    output: PathLike | None,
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
    preview: bool = False,
    threads: int | None = None,
    tile_size: int | None = None,
    progress: Progress = silent,
) -> MapSummary:
    """Write the class map, and any of the other layers, one tile at a time.

    Parameters
    ----------
    image
        A `Scene` or anything that makes one. `model.evidence.prepared` is the training scene.
    model
        A trained model, or its file.
    output
        The class map: .tif, .png, .vrt or .zarr. None writes no map.
    confidence
        A file for how sure each answer is.
    probabilities
        A file for the posterior of every class, a band each.
    typicality
        A file for how well each pixel fits any class, from 0 to 1.
    reject
        Leave a pixel unclassified when its typicality is below this, such as 0.001.
    context
        In place of the model's own: "auto", "none", or a level from 1 to 4.
    adapt
        Whether the default model allows for another exposure than the training image's.
    preview
        Keep the small pictures that a report needs.
    """
    source = image if isinstance(image, PreparedScene) else as_scene(image)
    scene = source.scene if isinstance(source, PreparedScene) else source
    paths = layer_paths(output, confidence, probabilities, typicality)
    check_maps(paths.values(), [*scene.files, file_of(model)], overwrite)
    model = as_model(model, PixelModel)
    options = MapOptions(priors, costs, abstain_below, reject, context, force, adapt)
    setup = MapSetup(model, {*paths, *(PREVIEWED if preview else ())}, options)
    mapper = mapper_for(setup, source)
    small = Preview(mapper.scene) if preview else None
    tally = write_layers(mapper, paths, Storage(compress, cog, overwrite), tile_size, small)
    return MapSummary(model.legend, scene.grid, setup.priors, tally, small, mapper.light)


@job
@serial_blas()
def predict(
    image: Image,
    model: PixelModel | PathLike,
    *,
    priors: Priors = "auto",
    costs: Costs | None = None,
    abstain_below: float = 0.0,
    reject: float = 0.0,
    context: Context | None = None,
    force: bool = False,
    adapt: bool = True,
    threads: int | None = None,
    tile_size: int | None = None,
    progress: Progress = silent,
) -> Prediction:
    """Every layer of a scene that fits in memory, as arrays.

    Parameters
    ----------
    image
        A `Scene`, or anything that makes one.
    model, reject, context, adapt
        As for `classify`.
    """
    scene, model = as_scene(image), as_model(model, PixelModel)
    options = MapOptions(priors, costs, abstain_below, reject, context, force, adapt)
    mapper = mapper_for(MapSetup(model, LAYERS, options), scene)
    layers = whole_layers(mapper, tile_size)
    layers["probabilities"] = np.moveaxis(layers["probabilities"], 0, -1)
    nodata = int(mapper.answering.layouts["classes"].nodata)
    return Prediction(**layers, legend=model.legend, nodata=nodata, light=mapper.light)
