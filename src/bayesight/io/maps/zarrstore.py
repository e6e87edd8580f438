"""A layer as a Zarr store that xarray, rioxarray and GDAL open with its place on the ground."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bayesight.errors import MissingExtraError, OutputError
from bayesight.io.drafts import draft_folder
from bayesight.io.maps.cf import as_layer
from bayesight.io.maps.parts import Parts, Plan, Write, check_shared
from bayesight.io.maps.writing import Layout, Storage, check_maps
from bayesight.io.raster.grid import Window
from bayesight.types import Array, PathLike

try:
    import dask.array
    import numcodecs
    import zarr
    from rioxarray.rioxarray import affine_to_coords
except ImportError as error:
    raise MissingExtraError("Writing Zarr", "dask") from error

_CODECS = {"deflate": numcodecs.Zlib(1), "zstd": numcodecs.Zstd(1), "none": None}


@dataclass(frozen=True)
class _ZarrParts:
    folder: Path
    name: str
    path: str

    @contextlib.contextmanager
    def open(self, part: Window) -> Iterator[Write]:
        """Each window is one chunk, so no two workers share a file."""
        check_shared(self.folder)
        array = zarr.open_array(self.folder / self.name, mode="r+", zarr_format=2)
        array = array.with_config({"write_empty_chunks": True})  # the check costs as much again

        def write(window: Window, values: Array) -> None:
            try:
                array[(..., *window.slices)] = values.reshape(*array.shape[:-2], *window.shape)
            except OSError as error:
                raise OutputError(f"Cannot write {self.path}: {error.strerror}.") from error

        yield write


@contextlib.contextmanager
def create_zarr(path: PathLike, plan: Plan, layout: Layout, storage: Storage) -> Iterator[Parts]:
    target = Path(path).resolve()
    with draft_folder(path) as folder:
        yield _ZarrParts(folder, _describe(folder, plan, layout, storage), str(path))
        for leftover in list(folder.rglob("*.partial")):  # of a worker that died
            leftover.unlink(missing_ok=True)
        _flush(folder)
        check_maps([path], [], storage.overwrite)  # another run may have finished first
        with draft_folder(path) as discarded:
            old = discarded / "old"
            try:
                if target.exists():
                    target.rename(old)
                folder.rename(target)
            finally:
                if old.exists() and not target.exists():  # stopped between the two
                    old.rename(target)


def _flush(folder: Path) -> None:
    for file in filter(Path.is_file, folder.rglob("*")):
        with file.open("rb+") as written:
            os.fsync(written.fileno())


def _describe(folder: Path, plan: Plan, layout: Layout, storage: Storage) -> str:
    """Write everything but the pixels, and return the layer's name."""
    grid, bands = plan.grid, [len(layout.band_tags)] * bool(layout.band_tags)
    name = "classes" if layout.legend else "probabilities" if bands else layout.descriptions[0]
    unwritten = dask.array.empty((*bands, *grid.shape), dtype=layout.dtype, chunks=-1)
    layer = as_layer(unwritten, layout, ("y", "x"))
    if grid.georeferenced:
        if grid.transform.is_rectilinear:
            layer = layer.assign_coords(affine_to_coords(grid.transform, grid.width, grid.height))
        layer = layer.rio.write_transform(grid.transform)
    if grid.crs:
        layer = layer.rio.write_crs(grid.crs).rio.write_coordinate_system()
        layer.attrs["_CRS"] = {"wkt": grid.crs.to_wkt()}  # where GDAL looks
    if "grid_mapping" in layer.encoding:  # which would leave it a variable in `open_zarr`
        layer.attrs["grid_mapping"] = layer.encoding.pop("grid_mapping")
    chunks = *[1] * len(bands), *plan.tile
    layer.encoding |= {"chunks": chunks, "compressors": _CODECS[storage.compress]}
    # Format 2 is the one that every reader knows.
    layer.to_dataset(name=name).to_zarr(folder, zarr_format=2, compute=False, safe_chunks=False)
    return name
