"""Classifying an xarray cube lazily, a chunk at a time."""

from __future__ import annotations

import copy
import operator
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from bayesight.errors import InputError, MissingExtraError, listing
from bayesight.io import cf
from bayesight.io.bands import BandChoice
from bayesight.io.cubes import BlockRaster, Cube
from bayesight.io.grid import Window
from bayesight.io.rasters import RasterBand
from bayesight.io.scene import Scene
from bayesight.io.tiling import plan_tiles
from bayesight.pixels.classification import Deciding
from bayesight.pixels.mapper import LAYERS, Mapper
from bayesight.pixels.model import PixelModel
from bayesight.pixels.survey import spread
from bayesight.types import Array, PathLike

try:
    import dask.array as da
    import xarray as xr
    from dask.delayed import delayed
except ImportError as error:
    raise MissingExtraError("Working with xarray", "dask") from error

# Each looked-at chunk is made whenever any part of the result is computed, so they are few.
_LOOKS_PER_SIDE = 3
_PIXELS_PER_LOOK = 512
_OWN_CHUNK = 1024


def classify_cube(
    cube: Any,
    model: PixelModel | PathLike,
    *,
    layers: Collection[str] = LAYERS,
    bands: BandChoice | None = None,
    nodata: float | None = None,
    missing: str = "marginalise",
    **deciding: Unpack[Deciding],
) -> xr.Dataset:
    """A Dataset of `layers` on the coordinates and CRS of a DataArray or Dataset.

    If the cube is chunked so is the result, and no pixel is read until that is computed. Each step
    of any other dimension, such as time, is classified as an image of its own.
    """
    if not layers or not set(layers) <= set(LAYERS):
        raise InputError(f"Unknown layers {layers!r}. Choose a list from {listing(LAYERS)}.")
    if not isinstance(cube, xr.DataArray | xr.Dataset):
        raise InputError("classify_cube takes a DataArray or Dataset. For arrays, use predict.")
    stack, model = Cube.of(cube), model if isinstance(model, PixelModel) else PixelModel.load(model)
    one_pixel = BlockRaster(np.zeros((len(stack.bands), 1, 1)), stack.bands)
    offered = Scene(one_pixel, bands=bands, nodata=nodata, missing=missing)
    mapper = Mapper(offered, model, layers, look=False, **deciding)
    used = [band.position - 1 for band in mapper.scene.bands]
    work = _ChunkMapper(mapper, [stack.bands[band] for band in used], nodata, missing)

    source, lazy = stack.array, stack.array.chunks is not None
    chunked = source if lazy else source.chunk(dict.fromkeys(source.dims[-2:], _OWN_CHUNK))
    pixels = _rechunked(chunked.data[..., used, :, :], mapper.halo)
    looks = [] if deciding.get("force") else _looks(pixels, work)
    answers = _answers(pixels, delayed(work.checked, pure=True)(looks), mapper.halo)
    result = _dataset(answers, mapper, stack)
    return result if lazy else result.compute()


@dataclass(frozen=True, eq=False)
class _ChunkMapper:
    mapper: Mapper
    bands: Sequence[RasterBand]
    nodata: float | None
    missing: str

    def _scene(self, chunk: Array) -> Scene:
        raster = BlockRaster(chunk.reshape(chunk.shape[-3:]), self.bands)
        return Scene(raster, nodata=self.nodata, missing=self.missing)

    def look(self, chunk: Array) -> Array:
        scene = self._scene(chunk)
        return spread(scene, scene.grid.window, _PIXELS_PER_LOOK)

    def checked(self, looks: list[Array]) -> _ChunkMapper:
        """Itself, unless these pixels show that the model does not belong on the cube."""
        if any(map(len, looks)):
            model = self.mapper.model
            model.familiar.check(model.classes, np.concatenate(looks), model.band_names)
        return self

    def __call__(self, chunk: Array, core: Window) -> dict[str, Array]:
        mapper = copy.copy(self.mapper)
        mapper.scene = self._scene(chunk)
        layers = {name: layout.blank(core.shape).copy() for name, layout in mapper.layouts.items()}
        for window in core.split(
            *plan_tiles(mapper.scene, mapper.working_bytes, mapper.halo).shape
        ):
            for name, values in mapper(window).layers.items():
                layers[name][..., *window.within(core)] = values
        return {name: values[(None,) * (chunk.ndim - 3)] for name, values in layers.items()}


def _rechunked(pixels: Any, halo: int) -> Any:
    """One step and every band to a chunk, whose neighbours can give it a whole halo."""
    sides = [
        da.overlap.ensure_minimum_chunksize(min(halo, sum(sizes)), sizes)
        for sizes in pixels.chunks[-2:]
    ]
    return pixels.rechunk((*[1] * (pixels.ndim - 3), -1, *sides))


def _looks(pixels: Any, work: _ChunkMapper) -> list[Any]:
    """Pixels from chunks spread over the image, and over its steps."""
    chunks = pixels.to_delayed(optimize_graph=False)
    chunks = chunks.reshape(-1, *chunks.shape[-2:])
    side = _LOOKS_PER_SIDE
    turns = np.array([(turn, *divmod(turn, side)) for turn in range(side**2)])
    shares = (turns + 0.5) / [side**2, side, side]
    picked = np.unique((shares * chunks.shape).astype(int), axis=0)
    look = delayed(work.look, pure=True)
    return [look(chunks[tuple(place)]) for place in picked]


def _answers(pixels: Any, work: Any, halo: int) -> Any:
    """An array in name only: each chunk is a dict of layers, so that they are scored once."""
    sides = pixels.chunks[-2:]
    depths = [halo * (len(sizes) > 1) for sizes in sides]
    around = da.overlap.overlap(pixels, (*[0] * (pixels.ndim - 2), *depths), boundary="none")
    meta = np.empty((0,) * (pixels.ndim - 1), object)
    chunks = (*pixels.chunks[:-3], *sides)
    return around.map_blocks(
        _answer, work, sides, halo, chunks=chunks, drop_axis=pixels.ndim - 3, meta=meta
    )


def _answer(
    chunk: Array, work: _ChunkMapper, sides: Any, halo: int, block_id: Any = None
) -> dict[str, Array]:
    row, column = block_id[-2:]
    core = Window(0, 0, sides[0][row], sides[1][column])
    return work(chunk, core.moved(halo * (row > 0), halo * (column > 0)))


def _dataset(answers: Any, mapper: Mapper, cube: Cube) -> xr.Dataset:
    *steps, _, y, x = cube.array.dims
    result = xr.Dataset(coords=cube.array.coords)
    for name, layout in mapper.layouts.items():
        bands = [(len(layout.descriptions),)] * bool(layout.band_tags)
        dimensions = (*steps, *[cf.CLASS_DIMENSION] * len(bands), y, x)
        values = answers.map_blocks(
            operator.itemgetter(name),
            chunks=(*answers.chunks[:-2], *bands, *answers.chunks[-2:]),
            new_axis=[len(steps)] if bands else None,
            meta=np.empty((0,) * len(dimensions), layout.dtype),
        )
        attributes = cf.layer_attributes(layout)
        if layout.legend:
            attributes["_FillValue"] = layout.dtype.type(layout.nodata)
        result[name] = dimensions, values, attributes
        result.coords.update(cf.class_coordinates(layout))
    if not cube.grid.crs:
        return result
    return result.rio.set_spatial_dims(x, y).rio.write_crs(cube.grid.crs, cube.grid_mapping)
