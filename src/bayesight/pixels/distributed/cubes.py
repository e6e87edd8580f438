"""Classifying an xarray cube lazily, a chunk at a time."""

from __future__ import annotations

import contextlib
import copy
import operator
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from bayesight.errors import (
    BayesightWarning,
    InputError,
    MismatchError,
    MissingExtraError,
    kept_warnings,
    listing,
    warn,
)
from bayesight.io.maps.cf import as_layer
from bayesight.io.modelfile import as_model
from bayesight.io.raster.bands import BandChoice
from bayesight.io.raster.cubes import BlockRaster, Cube
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.rasters import RasterBand
from bayesight.io.raster.scene import Scene
from bayesight.models.sampling import subsample
from bayesight.pixels.classification import Deciding
from bayesight.pixels.fill import find_fill
from bayesight.pixels.mapping.mapper import LAYERS, Mapper
from bayesight.pixels.model import PixelModel
from bayesight.pixels.sampling.survey import SURVEY_PIXELS, spots, spread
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
_ENOUGH_PIXELS = 64
_CORNER = 16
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
    of any other dimension, such as time, is classified as an image of its own, and is left as
    nodata, with a warning, if it does not fit the model.
    """
    if not layers or not set(layers) <= set(LAYERS):
        raise InputError(f"Unknown layers {layers!r}. Choose a list from {listing(LAYERS)}.")
    if not isinstance(cube, xr.DataArray | xr.Dataset):
        raise InputError("classify_cube takes a DataArray or Dataset. For arrays, use predict.")
    stack, model = Cube.of(cube), as_model(model, PixelModel)
    unread = BlockRaster(None, stack.bands, stack.grid)
    offered = Scene(unread, bands=bands, nodata=nodata, missing=missing)
    mapper = Mapper(offered, model, layers, look=False, **deciding)
    used = [band.position - 1 for band in mapper.scene.bands]
    work = _ChunkMapper(mapper, [stack.bands[band] for band in used], nodata, missing)

    source, lazy = stack.array, stack.array.chunks is not None
    chunked = source if lazy else source.chunk(dict.fromkeys(source.dims[-2:], _OWN_CHUNK))
    pixels = _rechunked(chunked.data[..., used, :, :], mapper.halo)
    steps = [[f"{name} {at}" for at in source.get_index(name)] for name in source.dims[:-3]]
    answers = _answers(pixels, _mapper_of_each_step(pixels, work, steps), mapper.halo)
    result = _dataset(answers, mapper, stack, chunked.data.chunks[-2:])
    return result if lazy else result.compute()


@dataclass(frozen=True, eq=False)
class _ChunkMapper:
    mapper: Mapper
    bands: Sequence[RasterBand]
    nodata: float | None
    missing: str
    empty_bands: Sequence[int] = ()
    left_out: bool = False

    def _scene(self, chunk: Array, placed: bool = False) -> Scene:
        """Only an image that is `placed` on the ground has a collar of fill."""
        count, height, width = chunk.shape[-3:]
        grid = Grid(height, width, crs=self.mapper.scene.grid.crs if placed else None)
        raster = BlockRaster(chunk.reshape(count, height, width), self.bands, grid)
        return Scene(raster, nodata=self.nodata, missing=self.missing).excusing(self.empty_bands)

    def without_fill(self, corners: Array | None, patches: Sequence[Array] = ()) -> _ChunkMapper:
        if corners is None:
            return self
        scenes = self._scene(corners, placed=True), *map(self._scene, patches)
        fill = next(filter(None, map(find_fill, scenes)), None)
        if fill is None or fill.is_among(self.mapper.model.classes):
            return self
        fill.warn()
        return replace(self, nodata=fill.stored)

    def rows(self, patches: Sequence[Array], most: int) -> Array:
        """Picked as `survey` picks them, so that a cube gives what its file gives."""
        scenes = (self._scene(each).excusing(range(len(self.bands))) for each in patches)
        return subsample(np.concatenate([spread(s, s.grid.window, most) for s in scenes]), most)

    def suited(self, rows: Array) -> _ChunkMapper:
        if not len(rows):
            return self
        empty = np.flatnonzero(np.isnan(rows).all(axis=0)).tolist()
        if empty:
            names = listing(self.mapper.scene.band_names[band] for band in empty)
            warn(f"No data was seen in {names}, so pixels are not expected to have it.")
        return replace(self, mapper=self.mapper.suited(rows), empty_bands=empty)

    def fits(self, rows: Array) -> bool:
        with kept_warnings(), contextlib.suppress(MismatchError):
            self.suited(rows)
            return len(rows) > 0
        return False

    def __call__(self, chunk: Array, core: Window) -> dict[str, Array]:
        mapper = copy.copy(self.mapper)
        mapper.scene = self._scene(chunk)
        layers = {name: layout.blank(core.shape).copy() for name, layout in mapper.layouts.items()}
        tile = mapper.tiling().shape
        for window in [] if self.left_out else core.split(*tile):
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


def _mapper_of_each_step(pixels: Any, work: _ChunkMapper, steps: list[list[str]]) -> Any:
    """Each chunk holds one, set up from the parts of its step that are surveyed in a file."""
    scene, whole = work.mapper.scene, {-2: -1, -1: -1}
    patches = [pixels[..., *spot.slices].rechunk(whole) for spot in spots(scene)]
    down, across = (np.r_[:_CORNER, -_CORNER:0] % side for side in scene.grid.shape)
    corners = None if scene.has_nodata else pixels[..., down, :][..., across].rechunk(whole)
    shared = delayed(work, pure=True, traverse=False)
    looks = delayed(_looks(pixels, shared), pure=True)
    chunks, meta = (*pixels.chunks[:-3], 1, 1, 1), np.empty((0,) * pixels.ndim, object)
    own = pixels.map_blocks(_boxed_look, shared, chunks=(1,) * pixels.ndim, meta=meta)
    shares = (np.arange(_LOOKS_PER_SIDE) + 0.5) / _LOOKS_PER_SIDE
    down, across = (np.unique((shares * count).astype(int)) for count in own.shape[-2:])
    own = own[..., down, :][..., across].rechunk(whole)
    return da.map_blocks(
        _set_up, shared, looks, own, corners, *patches, steps=steps, chunks=chunks, meta=meta
    )


def _looks(pixels: Any, work: Any) -> list[Any]:
    """Pixels from chunks spread over the image, and over its steps."""
    chunks = pixels.to_delayed(optimize_graph=False)
    chunks = chunks.reshape(-1, *chunks.shape[-2:])
    side = _LOOKS_PER_SIDE
    turns = np.array([(turn, *divmod(turn, side)) for turn in range(side**2)])
    shares = (turns + 0.5) / [side**2, side, side]
    picked = np.unique((shares * chunks.shape).astype(int), axis=0)
    return [delayed(_look, pure=True)(work, chunks[tuple(place)]) for place in picked]


def _look(work: _ChunkMapper, chunk: Array) -> Array:
    with kept_warnings():  # each step tells of its own fill
        return work.without_fill(chunk).rows([chunk], _PIXELS_PER_LOOK)


def _boxed_look(chunk: Array, work: _ChunkMapper) -> Array:
    box = np.empty(1, object)
    box[0] = _look(work, chunk)
    return box.reshape((1,) * chunk.ndim)


def _set_up(
    work: _ChunkMapper,
    looks: list[Array],
    own_looks: Array,
    corners: Array | None,
    *patches: Array,
    steps: list[list[str]],
    block_id: Any = None,
) -> Array:
    """`looks` are from all the steps. The step's own stand in if the patches show too few."""
    with kept_warnings() as notes:
        work = work.without_fill(corners, patches)
        rows = work.rows(patches, SURVEY_PIXELS)
        if len(rows) < _ENOUGH_PIXELS:
            rows = np.concatenate(list(own_looks.flat))
        try:
            work = work.suited(rows)
        except MismatchError as error:
            # A cloudy date does not stop the rest, but other units throughout do.
            if all(len(names) == 1 for names in steps) or not any(map(work.fits, looks)):
                raise
            work = replace(work, left_out=True)
            warn(f"Left as nodata. {error}")
    step = listing(names[at] for names, at in zip(steps, block_id, strict=False))
    for note in notes:
        import distributed  # slow to import; its warnings reach the user from any worker

        distributed.warn(f"{step}: {note}" if step else note, BayesightWarning)
    return np.full((1,) * len(block_id), work, object)


def _answers(pixels: Any, mappers: Any, halo: int) -> Any:
    """An array in name only: each chunk is a dict of layers, so that they are scored once."""
    sides = pixels.chunks[-2:]
    depths = [halo * (len(sizes) > 1) for sizes in sides]
    around = da.overlap.overlap(pixels, (*[0] * (pixels.ndim - 2), *depths), boundary="none")
    meta = np.empty((0,) * (pixels.ndim - 1), object)
    chunks = (*pixels.chunks[:-3], *sides)
    return around.map_blocks(
        _answer, mappers, sides, halo, chunks=chunks, drop_axis=pixels.ndim - 3, meta=meta
    )


def _answer(
    chunk: Array, mapper: Array, sides: Any, halo: int, block_id: Any = None
) -> dict[str, Array]:
    row, column = block_id[-2:]
    core = Window(0, 0, sides[0][row], sides[1][column])
    return mapper.item()(chunk, core.moved(halo * (row > 0), halo * (column > 0)))


def _dataset(answers: Any, mapper: Mapper, cube: Cube, sides: Any) -> xr.Dataset:
    """Its chunks get the cube's own `sides` again, as Zarr takes no uneven ones."""
    *steps, _, y, x = cube.array.dims
    result = xr.Dataset(coords=cube.array.coords)
    for name, layout in mapper.layouts.items():
        bands = [(len(layout.descriptions),)] * bool(layout.band_tags)
        values = answers.map_blocks(
            operator.itemgetter(name),
            chunks=(*answers.chunks[:-2], *bands, *answers.chunks[-2:]),
            new_axis=[len(steps)] if bands else None,
            meta=np.empty((0,) * (answers.ndim + len(bands)), layout.dtype),
        ).rechunk({-2: sides[0], -1: sides[1]})
        result[name] = as_layer(values, layout, (*steps, y, x))
    if not cube.grid.crs:
        return result
    return result.rio.set_spatial_dims(x, y).rio.write_crs(cube.grid.crs, cube.grid_mapping)
