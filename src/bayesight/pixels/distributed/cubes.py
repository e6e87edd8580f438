"""Classifying an xarray cube lazily, a chunk at a time."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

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
from bayesight.io.maps.writing import Layout
from bayesight.io.modelfile import as_model
from bayesight.io.raster.cubes import Cube, PartialCube
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.rasters import RasterBand
from bayesight.io.scenes.bands import BandChoice
from bayesight.io.scenes.scene import Scene
from bayesight.models.decision import Costs
from bayesight.models.priors import Priors
from bayesight.pixels.fill import corners
from bayesight.pixels.mapping.answering import LAYERS
from bayesight.pixels.mapping.map_setup import MapOptions, MapSetup
from bayesight.pixels.mapping.mapper import Mapper, mapper_for, tiling_of
from bayesight.pixels.model import PixelModel
from bayesight.pixels.prepare import PreparedScene
from bayesight.pixels.sampling.survey import SURVEY_PIXELS, spots, spotted
from bayesight.pixels.spatial.context import Context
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
_OWN_CHUNK = 1024


def classify_cube(
    cube: Any,
    model: PixelModel | PathLike,
    *,
    layers: Collection[str] = LAYERS,
    bands: BandChoice | None = None,
    nodata: float | None = None,
    missing: str = "marginalise",
    priors: Priors = "auto",
    costs: Costs | None = None,
    abstain_below: float = 0.0,
    reject: float = 0.0,
    context: Context | None = None,
    force: bool = False,
    adapt: bool = True,
) -> xr.Dataset:
    """A Dataset of layers on the coordinates and CRS of a cube.

    If the cube is chunked so is the result, and no pixel is read until that is computed. Each step
    of any other dimension, such as time, is classified as an image of its own. One that is refused
    is left as nodata, with a warning, if others are not.

    Parameters
    ----------
    cube
        A DataArray with a band dimension, or a Dataset with a variable for each band.
    layers
        Any of "classes", "confidence", "probabilities" and "typicality".
    bands
        The bands to use, by name or by number from 1.
    nodata
        A value that is missing, besides those that the cube declares.
    missing
        "marginalise" classifies a pixel that has half its bands or one date; "nodata" requires all.
    model, reject, context, adapt
        As for `classify`.
    """
    if not layers or not set(layers) <= set(LAYERS):
        raise InputError(f"Unknown layers {layers!r}. Choose a list from {listing(LAYERS)}.")
    if not isinstance(cube, xr.DataArray | xr.Dataset):
        raise InputError("classify_cube takes a DataArray or Dataset. For arrays, use predict.")
    options = MapOptions(priors, costs, abstain_below, reject, context, force, adapt)
    stack, setup = Cube.of(cube), MapSetup(as_model(model, PixelModel), layers, options)
    unread = PartialCube({}, stack.bands, stack.grid)
    scene = setup.bands_of(Scene(unread, bands=bands, nodata=nodata, missing=missing))
    used, halo = [band.position - 1 for band in scene.bands], setup.answering.scorer.halo
    if min(used) < 0:
        raise InputError("The cube's dates are not the model's. Use classify or predict for it.")
    used += [position - 1 for position in scene.quality_bands]
    shared = _Steps(setup, [stack.bands[band] for band in used], stack.grid, nodata, missing)

    source, lazy = stack.array, stack.array.chunks is not None
    chunked = source if lazy else source.chunk(dict.fromkeys(source.dims[-2:], _OWN_CHUNK))
    pixels = _rechunked(chunked.data[..., used, :, :], halo)
    steps = [[f"{name} {at}" for at in source.get_index(name)] for name in source.dims[:-3]]
    answers = _answers(pixels, _mapper_of_each_step(pixels, shared, scene, steps), halo)
    result = _dataset(answers, setup.answering.layouts, stack, chunked.data.chunks[-2:])
    return result if lazy else result.compute()


@dataclass(frozen=True, eq=False)
class _Steps:
    """What the steps of a cube share. Each is prepared as a file is, from the same windows."""

    setup: MapSetup
    bands: Sequence[RasterBand]
    grid: Grid
    nodata: float | None
    missing: str

    def scene(self, patches: Mapping[Window, Array], grid: Grid | None = None) -> Scene:
        raster = PartialCube(patches, self.bands, grid or self.grid)
        every = range(1, len(self.setup.model.bands) + 1)  # as picked; quality bands follow
        return Scene(raster, bands=every, nodata=self.nodata, missing=self.missing)

    def look(self, chunk: Array) -> Array:
        """Some pixels of a chunk."""
        grid = Grid(chunk.shape[-2], chunk.shape[-1], crs=self.grid.crs)
        with kept_warnings():  # each step tells of its own fill
            scene = self.setup.without_fill(self.scene({grid.window: chunk}, grid))
        return spotted(scene, [grid.window], _PIXELS_PER_LOOK)

    def mapper(self, scene: Scene, rows: Array) -> Mapper:
        if not len(rows):
            return Mapper(scene, self.setup.answering, None, self.setup.turns(scene))
        empty = np.flatnonzero(np.isnan(rows).all(axis=0)).tolist()
        return mapper_for(self.setup, PreparedScene(scene.excusing(empty), rows))

    def fits(self, rows: Array) -> bool:
        with kept_warnings(), contextlib.suppress(MismatchError):
            self.mapper(self.scene({}), rows)
            return len(rows) > 0
        return False


@dataclass(frozen=True, eq=False)
class _StepMapper:
    steps: _Steps
    mapper: Mapper
    """Of a scene that holds no pixels."""
    left_out: bool = False

    def __call__(self, chunk: Array, core: Window) -> dict[str, Array]:
        """`chunk` holds `core` and its halo."""
        own = self.mapper.scene
        held = core.grown(self.mapper.halo, own.grid.window)
        scene = replace(self.steps, nodata=own.nodata).scene({held: chunk}).excusing(own.excused)
        mapper = replace(self.mapper, scene=scene)
        layers = mapper.answering.blank(core.shape)
        for window in [] if self.left_out else core.split(*tiling_of(mapper).shape):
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


def _mapper_of_each_step(pixels: Any, work: _Steps, scene: Scene, steps: list[list[str]]) -> Any:
    """Each chunk holds one, set up from the parts of its step that are surveyed in a file."""
    whole, windows = {-2: -1, -1: -1}, spots(scene)
    windows += [] if scene.has_nodata else corners(scene)
    patches = [pixels[..., *window.slices].rechunk(whole) for window in windows]
    shared = delayed(work, pure=True, traverse=False)
    looks = delayed(_looks(pixels, shared), pure=True)
    chunks, meta = (*pixels.chunks[:-3], 1, 1, 1), np.empty((0,) * pixels.ndim, object)
    own = pixels.map_blocks(_boxed_look, shared, chunks=(1,) * pixels.ndim, meta=meta)
    shares = (np.arange(_LOOKS_PER_SIDE) + 0.5) / _LOOKS_PER_SIDE
    down, across = (np.unique((shares * count).astype(int)) for count in own.shape[-2:])
    own = own[..., down, :][..., across].rechunk(whole)
    set_up = partial(_set_up, windows=windows, steps=steps)
    return da.map_blocks(set_up, shared, looks, own, *patches, chunks=chunks, meta=meta)


def _looks(pixels: Any, work: Any) -> list[Any]:
    """Pixels from chunks spread over the image, and over its steps."""
    chunks = pixels.to_delayed(optimize_graph=False)
    chunks = chunks.reshape(-1, *chunks.shape[-2:])
    side = _LOOKS_PER_SIDE
    turns = np.array([(turn, *divmod(turn, side)) for turn in range(side**2)])
    shares = (turns + 0.5) / [side**2, side, side]
    picked = np.unique((shares * chunks.shape).astype(int), axis=0)
    return [delayed(_Steps.look, pure=True)(work, chunks[tuple(place)]) for place in picked]


def _boxed_look(chunk: Array, work: _Steps) -> Array:
    box = np.empty(1, object)
    box[0] = work.look(chunk)
    return box.reshape((1,) * chunk.ndim)


def _set_up(
    work: _Steps,
    looks: list[Array],
    own_looks: Array,
    *patches: Array,
    windows: list[Window],
    steps: list[list[str]],
    block_id: Any = None,
) -> Array:
    """`looks` are from all the steps. The step's own stand in if the patches show too few."""
    with kept_warnings() as notes:
        scene = work.setup.without_fill(work.scene(dict(zip(windows, patches, strict=True))))
        rows = spotted(scene, spots(scene), SURVEY_PIXELS)
        if len(rows) < _ENOUGH_PIXELS:
            rows = np.concatenate(list(own_looks.flat))
        scene = replace(work, nodata=scene.nodata).scene({})
        try:
            own = _StepMapper(work, work.mapper(scene, rows))
        except MismatchError as error:
            # One bad date does not stop the rest, but other units throughout do.
            if all(len(names) == 1 for names in steps) or not any(map(work.fits, looks)):
                raise
            own = _StepMapper(work, Mapper(scene, work.setup.answering), left_out=True)
            warn(f"Left as nodata. {error}")
    step = listing(names[at] for names, at in zip(steps, block_id, strict=False))
    for note in notes:
        import distributed  # slow to import; its warnings reach the user from any worker

        distributed.warn(f"{step}: {note}" if step else note, BayesightWarning)
    return np.full((1,) * len(block_id), own, object)


def _answers(pixels: Any, mappers: Any, halo: int) -> Any:
    """An array in name only: each chunk is a dict of layers, so that they are scored once."""
    sides = pixels.chunks[-2:]
    depths = [halo * (len(sizes) > 1) for sizes in sides]
    around = da.overlap.overlap(pixels, (*[0] * (pixels.ndim - 2), *depths), boundary="none")
    meta = np.empty((0,) * (pixels.ndim - 1), object)
    chunks = (*pixels.chunks[:-3], *sides)
    return around.map_blocks(
        _answer, mappers, sides, chunks=chunks, drop_axis=pixels.ndim - 3, meta=meta
    )


def _answer(chunk: Array, mapper: Array, sides: Any, block_id: Any = None) -> dict[str, Array]:
    (down, across), (row, column) = sides, block_id[-2:]
    core = Window(0, 0, down[row], across[column]).moved(sum(down[:row]), sum(across[:column]))
    return mapper.item()(chunk, core)


def _dataset(answers: Any, layouts: Mapping[str, Layout], cube: Cube, sides: Any) -> xr.Dataset:
    """Its chunks get the cube's own `sides` again, as Zarr takes no uneven ones."""
    *steps, _, y, x = cube.array.dims
    result = xr.Dataset(coords=cube.array.coords)
    for name, layout in layouts.items():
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
