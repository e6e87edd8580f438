"""Writing class maps and float planes by windows, whole or not at all."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import rasterio.shutil

from bayesight.errors import InputError, OutputError, listing
from bayesight.io.maps.legends import SIDE_SUFFIX, legend_tags, write_side_file
from bayesight.io.outputs import atomic_output, check_outputs
from bayesight.io.raster.gdal import GDAL_ERRORS, open_dataset, quietly, root_cause, settings
from bayesight.io.raster.grid import Grid, Window
from bayesight.legend import Legend, rgb_colour
from bayesight.run import option
from bayesight.types import Array, PathLike

COMPRESSIONS = ("deflate", "zstd", "lzw", "none")
# A classic TIFF ends at 4 GiB, and compression can make noise a little larger.
_BIGTIFF_BYTES = 3 * 2**30
# Left over from an older file of the same name, these would describe or show the wrong map.
_STALE_SUFFIXES = (SIDE_SUFFIX, ".ovr", ".msk", ".vat.dbf", ".vat.cpg")
_PNG_ENDING = b"IEND\xaeB`\x82"
PARTED_SUFFIXES = (".vrt", ".zarr")


@dataclass(frozen=True)
class Layout:
    """What a raster output holds."""

    dtype: np.dtype[Any]
    nodata: float
    descriptions: Sequence[str]
    legend: Legend | None = None
    band_tags: Sequence[dict[str, str]] = field(default_factory=list)
    tags: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of_classes(cls, legend: Legend) -> Layout:
        """The narrowest dtype for the ids. Nodata is 0, or the dtype's end if 0 is a class."""
        nodata = 0
        for dtype in ("uint8", "uint16", "int16", "int32", "int64"):
            limits = np.iinfo(dtype)
            nodata = limits.max if 0 in legend.ids else 0
            if limits.min <= min(legend.ids) <= max(legend.ids) <= limits.max - bool(nodata):
                break
        return cls(np.dtype(dtype), nodata, ["class"], legend)

    @classmethod
    def of_floats(cls, descriptions: Sequence[str]) -> Layout:
        return cls(np.dtype(np.float32), np.nan, descriptions)

    @classmethod
    def of_posteriors(cls, legend: Legend) -> Layout:
        """A band for each class, described by its id and any name."""
        pairs = [(str(i), name) for i, name in zip(legend.ids, legend.names, strict=True)]
        descriptions = [i if i == name else f"{i}: {name}" for i, name in pairs]
        tags = [{"CLASS_ID": i, "CLASS_NAME": name} for i, name in pairs]
        return cls(np.dtype(np.float32), np.nan, descriptions, None, tags, legend_tags(legend))

    def blank(self, shape: tuple[int, int]) -> Array:
        """All nodata, with bands first if there are several; a read-only view of one value."""
        bands = (len(self.descriptions),) if len(self.descriptions) > 1 else ()
        return np.broadcast_to(np.array(self.nodata, self.dtype), (*bands, *shape))


@dataclass(frozen=True)
class Storage:
    """How raster outputs are stored."""

    compress: str = "deflate"
    cog: bool = False
    overwrite: bool = False
    tags: Mapping[str, str] = field(default_factory=dict)

    def check(self, path: PathLike, layout: Layout, in_parts: bool = False) -> None:
        if self.compress not in COMPRESSIONS:
            raise InputError(f"Unknown compression {self.compress!r}: use {listing(COMPRESSIONS)}.")
        png = layout.legend is not None and layout.dtype.kind == "u" and not self.cog
        allowed: tuple[str, ...] = (".tif", ".tiff", ".png") if png else (".tif", ".tiff")
        suffix, allowed = Path(path).suffix.lower(), (*allowed, *PARTED_SUFFIXES * in_parts)
        if suffix == ".zarr" and (self.cog or self.compress == "lzw"):
            chosen = option("cog", True) if self.cog else option("compress", "lzw")
            raise OutputError(f"Cannot write {path}: {chosen} is for GeoTIFFs.")
        if suffix not in allowed:
            raise OutputError(
                f"Cannot write {path}: this output must end in {' or '.join(allowed)}."
            )


def check_maps(
    outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None], overwrite: bool
) -> None:
    """As `check_outputs`, for outputs that may be Zarr stores."""

    def is_zarr(path: Path) -> bool:
        return path.suffix.lower() == ".zarr" and (path / ".zgroup").is_file()

    check_outputs(outputs, inputs, overwrite, is_zarr)


class RasterWriter:
    def __init__(self, dataset: Any, path: PathLike) -> None:
        self._dataset, self._path = dataset, path

    def write(self, window: Window, values: Array) -> None:
        """Write (rows, columns) or (bands, rows, columns)."""
        with writing(self._path):
            self._dataset.write(values.reshape(-1, *window.shape), window=window.ranges)

    def finish(self) -> None:
        """Close the draft and check it: GDAL does not raise when its last blocks fail to fit."""
        if self._dataset.closed:
            return
        with writing(self._path):
            self._dataset.close()
            _check_blocks(self._dataset.name, self._path)


@contextlib.contextmanager
def create_raster(
    path: PathLike, grid: Grid, layout: Layout, storage: Storage, block: tuple[int, int]
) -> Iterator[RasterWriter]:
    """A tiled GeoTIFF, cloud-optimised GeoTIFF or PNG that appears when the block succeeds."""
    storage.check(path, layout)
    driver = "PNG" if Path(path).suffix.lower() == ".png" else "COG" if storage.cog else "GTiff"
    with contextlib.ExitStack() as cleanup:
        with atomic_output(path, storage.overwrite) as draft:
            # GDAL makes the other formats only by copying a finished image.
            tiff = draft if driver == "GTiff" else Path(f"{draft}.tif")
            side_draft = Path(f"{draft}{SIDE_SUFFIX}")
            for scratch in (tiff, side_draft, Path(f"{tiff}{SIDE_SUFFIX}")):
                cleanup.callback(scratch.unlink, missing_ok=True)
            with writing(path):
                dataset = _create_tiff(tiff, grid, layout, storage, block)
            with contextlib.closing(dataset):
                writer = RasterWriter(dataset, path)
                yield writer
                writer.finish()
            if driver != "GTiff":
                with writing(path):
                    _convert(tiff, draft, driver, layout, storage)
                    if driver == "COG":
                        _check_blocks(str(draft), path)
                    else:
                        _check_ending(draft, _PNG_ENDING, path)
            if side_draft.exists() or (driver == "PNG" and grid.georeferenced):
                _check_ending(side_draft, b"</PAMDataset>", path)
            if layout.legend and _needs_side_file(layout, driver):
                write_side_file(side_draft, layout.legend)
            elif driver == "PNG" and not (grid.georeferenced or grid.control):
                side_draft.unlink(missing_ok=True)  # GDAL's own, with nothing in it worth a file
        remove_stale(path)
        if side_draft.exists():
            side_draft.replace(f"{path}{SIDE_SUFFIX}")


def remove_stale(path: PathLike) -> None:
    for suffix in _STALE_SUFFIXES:
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _needs_side_file(layout: Layout, driver: str) -> bool:
    assert layout.legend
    named = layout.legend.names != tuple(map(str, layout.legend.ids))
    return named or not _has_palette(layout) or (driver == "PNG" and layout.dtype != np.uint8)


def _has_palette(layout: Layout) -> bool:
    return layout.legend is not None and layout.dtype.kind == "u"


@contextlib.contextmanager
def writing(path: PathLike) -> Iterator[None]:
    try:
        with settings():
            yield
    except GDAL_ERRORS as error:
        raise OutputError(f"Cannot write {path}. Is the disk full? {root_cause(error)}") from error


def _create_tiff(
    path: Path, grid: Grid, layout: Layout, storage: Storage, block: tuple[int, int]
) -> Any:
    size = grid.height * grid.width * len(layout.descriptions) * layout.dtype.itemsize
    return create_dataset(
        path,
        grid,
        layout,
        storage,
        driver="GTiff",
        tiled=True,
        blockysize=block[0],
        blockxsize=block[1],
        interleave="band",
        bigtiff="yes" if size > _BIGTIFF_BYTES else "no",
        compress=storage.compress,
        zlevel=1,
        zstd_level=1,
    )


def create_dataset(path: Path, grid: Grid, layout: Layout, storage: Storage, **options: Any) -> Any:
    """An open GDAL dataset with everything but its pixels."""
    place = {"crs": grid.crs, "transform": grid.transform} if grid.georeferenced else {}
    shape = {"height": grid.height, "width": grid.width, "count": len(layout.descriptions)}
    profile = shape | place | grid.control | options
    dataset = open_dataset(path, "w", dtype=layout.dtype, nodata=layout.nodata, **profile)
    dataset.update_tags(**storage.tags, **layout.tags, **_calibration(grid))
    dataset.descriptions = tuple(layout.descriptions)
    for index, tags in enumerate(layout.band_tags, start=1):
        dataset.update_tags(index, **tags)
    if layout.legend:
        dataset.update_tags(**legend_tags(layout.legend))
    if layout.legend and _has_palette(layout):
        colours = zip(layout.legend.ids, map(rgb_colour, layout.legend.colours), strict=True)
        dataset.write_colormap(1, {int(layout.nodata): (0, 0, 0, 0), **dict(colours)})
    return dataset


def _calibration(grid: Grid) -> dict[str, str]:
    """A micrograph's pixel size, as ImageJ states it."""
    if grid.pixel_size is None:
        return {}
    x, y, unit = grid.pixel_size
    unit = unit.replace("µm", "micron")
    return {
        "TIFFTAG_IMAGEDESCRIPTION": f"ImageJ=1.11a\nunit={unit}\n",
        "TIFFTAG_XRESOLUTION": str(1 / x),
        "TIFFTAG_YRESOLUTION": str(1 / y),
        "TIFFTAG_RESOLUTIONUNIT": "1",
    }


def _check_blocks(draft: str, path: PathLike) -> None:
    size = Path(draft).stat().st_size
    # Parsing the CRS and looking for side files would take most of the time.
    with (
        settings(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"),
        open_dataset(draft, driver="GTiff", georef_sources="NONE") as written,
    ):
        rows, columns = np.ceil(np.divide(written.shape, written.block_shapes[0])).astype(int)
        for band, row, column in np.ndindex(written.count, rows, columns):
            start, length = (
                int(written.get_tag_item(f"BLOCK_{item}_{column}_{row}", "TIFF", band + 1) or 0)
                for item in ("OFFSET", "SIZE")
            )
            if not length or start + length > size:
                raise _unfinished(path)


def _check_ending(draft: Path, ending: bytes, path: PathLike) -> None:
    """GDAL does not raise when the last bytes of a PNG or a side file fail to fit."""
    if not draft.exists():
        raise _unfinished(path)
    with draft.open("rb") as file:
        file.seek(max(draft.stat().st_size - 2 * len(ending), 0))
        if ending not in file.read():
            raise _unfinished(path)


def _unfinished(path: PathLike) -> OutputError:
    return OutputError(f"Cannot write all of {path}. Is the disk full?")


def _convert(tiff: Path, target: Path, driver: str, layout: Layout, storage: Storage) -> None:
    if driver == "COG":
        resampling = "nearest" if layout.legend else "average"
        options = {"compress": storage.compress, "resampling": resampling, "bigtiff": "if_safer"}
    else:
        options = {"write_metadata_as_text": "yes"}
    with quietly():
        rasterio.shutil.copy(tiff, target, driver=driver, **options)
