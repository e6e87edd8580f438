"""From an image and a model to a map: in files of any size, or in arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import numpy as np

from bayesight.io.maps.writing import Storage, check_maps
from bayesight.io.modelfile import as_model, file_of
from bayesight.io.raster.grid import Grid
from bayesight.io.raster.scene import Image, as_scene
from bayesight.legend import Legend
from bayesight.models.decision import Costs
from bayesight.models.priors import Priors
from bayesight.pixels.light.correction import Light
from bayesight.pixels.mapping.layers import layer_paths, write_layers
from bayesight.pixels.mapping.mapper import Mapper
from bayesight.pixels.mapping.preview import Preview
from bayesight.pixels.model import PixelModel
from bayesight.pixels.spatial.context import Context
from bayesight.run import Progress, job, silent
from bayesight.types import Array, PathLike

_PREVIEWED = ("classes", "confidence", "atypical")


class Deciding(TypedDict, total=False):
    """How pixels are decided, for `classify` and `predict` alike."""

    priors: Priors
    """In place of those that the model was trained with."""
    costs: Costs | None
    """Decide for the least expected cost instead of the likeliest class."""
    abstain_below: float
    """Leave a pixel unclassified when its confidence is below this."""
    reject: float
    """Leave a pixel unclassified when its typicality is below this."""
    context: Context | None
    """In place of the model's own: "auto", "none", or a level from 1 to 4."""
    force: bool
    """Go on although band names differ or most of the scene fits no class."""
    adapt: bool
    """Allow for other light than the training scene's, and for dead bands. True by default."""


@dataclass(frozen=True, eq=False)
class MapSummary:
    legend: Legend
    grid: Grid
    priors: Array
    tally: Array
    """The pixels of each class, then those left unclassified, then those that are nodata."""
    preview: Preview | None
    light: Light | None = None
    """What was allowed for in the model's bands, if anything."""

    def describe(self) -> dict[str, Any]:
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


@job
def classify(
    image: Image,
    model: PixelModel | PathLike,
    output: PathLike | None,
    *,
    confidence: PathLike | None = None,
    probabilities: PathLike | None = None,
    typicality: PathLike | None = None,
    compress: str = "deflate",
    cog: bool = False,
    overwrite: bool = False,
    preview: bool = False,
    threads: int | None = None,
    tile_size: int | None = None,
    progress: Progress = silent,
    **deciding: Unpack[Deciding],
) -> MapSummary:
    """Write the class map, and any of the other layers, one tile at a time.

    With `preview`, the summary keeps the small pictures that a report needs.
    """
    scene = as_scene(image)
    paths = layer_paths(output, confidence, probabilities, typicality)
    inputs = [*scene.files, file_of(model)]
    check_maps(paths.values(), inputs, overwrite)
    model = as_model(model, PixelModel)
    mapper = Mapper(scene, model, {*paths, *(_PREVIEWED if preview else ())}, **deciding)
    tiling, storage = mapper.tiling(tile_size), Storage(compress, cog, overwrite)
    small = Preview(mapper.scene) if preview else None
    tally = write_layers(tiling, mapper, mapper.outputs(paths), storage, small)
    return MapSummary(model.legend, scene.grid, mapper.priors, tally, small, mapper.light)


@job
def predict(
    image: Image,
    model: PixelModel | PathLike,
    *,
    threads: int | None = None,
    tile_size: int | None = None,
    progress: Progress = silent,
    **deciding: Unpack[Deciding],
) -> Prediction:
    """Every layer of a scene that fits in memory, as arrays."""
    scene = as_scene(image)
    model = as_model(model, PixelModel)
    mapper = Mapper(scene, model, **deciding)
    layers = {
        name: layout.blank(scene.grid.shape).copy() for name, layout in mapper.layouts.items()
    }
    tiling = mapper.tiling(tile_size)
    with tiling.map(mapper, "Classifying") as results:
        for answers in results:
            for name, layer in layers.items():
                layer[..., *answers.tile.window.slices] = answers.layers[name]
    layers["probabilities"] = np.moveaxis(layers["probabilities"], 0, -1)
    nodata = int(mapper.layouts["classes"].nodata)
    return Prediction(**layers, legend=model.legend, nodata=nodata, light=mapper.light)
