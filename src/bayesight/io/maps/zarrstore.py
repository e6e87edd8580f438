"""A layer as a Zarr store that xarray, rioxarray and GDAL open with its place on the ground."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayesight.errors import MissingExtraError, OutputError
from bayesight.io.drafts import draft_folder
from bayesight.io.maps import cf
from bayesight.io.maps.parts import Parts, Write, check_shared
from bayesight.io.maps.writing import Layout, Storage
from bayesight.io.outputs import check_outputs
from bayesight.io.raster.grid import Grid, Window
from bayesight.types import Array, PathLike

try:
    import numcodecs
    import zarr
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
def create_zarr(
    path: PathLike, grid: Grid, chunk: tuple[int, int], layout: Layout, storage: Storage
) -> Iterator[Parts]:
    target = Path(path).resolve()
    with draft_folder(path) as folder:
        yield _ZarrParts(folder, _describe(folder, grid, chunk, layout, storage), str(path))
        for leftover in list(folder.rglob("*.partial")):  # of a worker that died
            leftover.unlink(missing_ok=True)
        _flush(folder)
        check_outputs([path], overwrite=storage.overwrite)  # another run may have finished first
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


def _describe(
    folder: Path, grid: Grid, chunk: tuple[int, int], layout: Layout, storage: Storage
) -> str:
    """Write everything but the pixels, and return the layer's name."""
    group = zarr.create_group(folder, zarr_format=2)  # the format that every reader knows
    coordinates = cf.grid_coordinates(grid) | cf.class_coordinates(layout)
    for name, (dimensions, values, attributes) in coordinates.items():
        attributes = {**attributes, "_ARRAY_DIMENSIONS": dimensions}
        group.create_array(name, data=values, fill_value=None, attributes=attributes)

    banded = bool(layout.band_tags)
    name = "classes" if layout.legend else "probabilities" if banded else layout.descriptions[0]
    described: dict[str, Any] = cf.layer_attributes(layout)
    described["_ARRAY_DIMENSIONS"] = [*[cf.CLASS_DIMENSION] * banded, "y", "x"]
    if others := [each for each in coordinates if each not in described["_ARRAY_DIMENSIONS"]]:
        described["coordinates"] = " ".join(others)
    if grid.georeferenced:
        described["grid_mapping"] = cf.GRID_MAPPING
    if grid.crs:
        described["_CRS"] = {"wkt": grid.crs.to_wkt()}  # where GDAL looks
    bands = [len(layout.descriptions)] * banded
    group.create_array(
        name,
        shape=(*bands, *grid.shape),
        chunks=(*[1] * banded, *chunk),
        dtype=layout.dtype,
        fill_value=layout.nodata,
        compressors=_CODECS[storage.compress],
        attributes=described,
    )
    zarr.consolidate_metadata(folder)
    return name
