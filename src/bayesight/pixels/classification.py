"""From an image and a model to a map: in files of any size, or in arrays."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, Unpack

import numpy as np

from bayesight.io.atomic import check_outputs
from bayesight.io.grid import Grid, Window
from bayesight.io.maps import PARTED_SUFFIXES, Layout, Storage, create_raster
from bayesight.io.scene import Image, as_scene
from bayesight.io.tiling import Tiling, plan_tiles
from bayesight.legend import Legend
from bayesight.models.decision import Costs
from bayesight.models.priors import Priors
from bayesight.pixels.context import Context
from bayesight.pixels.light import Light
from bayesight.pixels.mapper import LAYERS, Answers, Mapper
from bayesight.pixels.model import PixelModel
from bayesight.pixels.preview import Preview
from bayesight.progress import Progress, silent
from bayesight.threads import WORKERS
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
    inputs = [*scene.files, None if isinstance(model, PixelModel) else model]
    check_outputs(paths.values(), inputs, overwrite)
    model = model if isinstance(model, PixelModel) else PixelModel.load(model)
    mapper = Mapper(scene, model, {*paths, *(_PREVIEWED if preview else ())}, **deciding)
    tiling = plan_tiles(mapper.scene, mapper.working_bytes, mapper.halo, threads, tile_size)

    small = Preview(mapper.scene) if preview else None
    outputs = {name: (path, mapper.layouts[name]) for name, path in paths.items()}
    tally = write_layers(
        tiling, mapper, outputs, Storage(compress, cog, overwrite), small, progress
    )
    return MapSummary(model.legend, scene.grid, mapper.priors, tally, small, mapper.light)


def layer_paths(*paths: PathLike | None) -> dict[str, PathLike]:
    """The outputs that were asked for, from a path or None for each of `LAYERS`."""
    return {name: path for name, path in zip(LAYERS, paths, strict=True) if path is not None}


def write_layers(
    tiling: Tiling,
    answer: Callable[[Window], Answers],
    outputs: Mapping[str, tuple[PathLike, Layout]],
    storage: Storage,
    preview: Preview | None,
    progress: Progress,
) -> Array:
    """Stream the layers to their files, which appear only once all are whole. Returns the tally."""
    if WORKERS.get() or any(Path(p).suffix.lower() in PARTED_SUFFIXES for p, _ in outputs.values()):
        from bayesight.pixels.partwise import write_in_parts  # one file starts faster without it

        return write_in_parts(tiling, answer, outputs, storage, preview, progress)
    grid, tallies = tiling.scene.grid, []
    with contextlib.ExitStack() as stack:
        writers = {
            name: stack.enter_context(
                create_raster(path, grid, layout, storage, tiling.output_block)
            )
            for name, (path, layout) in outputs.items()
        }
        for answers in stack.enter_context(tiling.map(answer, "Classifying", progress)):
            tallies.append(answers.tally)
            if not answers.tile.empty:  # GDAL fills what is never written, far more quickly
                for name, writer in writers.items():
                    writer.write(answers.tile.window, answers.layers[name])
            if preview:
                flat = {name: layer for name, layer in answers.layers.items() if layer.ndim == 2}
                preview.add(answers.tile, flat)
        for writer in writers.values():
            writer.finish()
    return np.sum(tallies, axis=0)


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
    model = model if isinstance(model, PixelModel) else PixelModel.load(model)
    mapper = Mapper(scene, model, **deciding)
    layers = {
        name: layout.blank(scene.grid.shape).copy() for name, layout in mapper.layouts.items()
    }
    tiling = plan_tiles(mapper.scene, mapper.working_bytes, mapper.halo, threads, tile_size)
    with tiling.map(mapper, "Classifying", progress) as results:
        for answers in results:
            for name, layer in layers.items():
                layer[..., *answers.tile.window.slices] = answers.layers[name]
    layers["probabilities"] = np.moveaxis(layers["probabilities"], 0, -1)
    nodata = int(mapper.layouts["classes"].nodata)
    return Prediction(**layers, legend=model.legend, nodata=nodata, light=mapper.light)
