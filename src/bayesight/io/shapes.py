"""Polygons, lines and points from a vector file, placed on an image's pixels."""

from __future__ import annotations

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio import Affine
from rasterio.crs import CRS
from rasterio.features import rasterize

from bayesight.errors import InputError, MismatchError, listing, warn
from bayesight.io.gdal import quietly
from bayesight.io.grid import Grid, Window, extent_text
from bayesight.types import Array, PathLike


@dataclass(frozen=True, eq=False)
class Features:
    """Single-part shapes in pixel coordinates, and the attributes of each."""

    shapes: Array
    fields: dict[str, Array]
    numbers: Array
    """The feature's number in the file, from 1, for messages."""


def read_features(path: PathLike, grid: Grid, layer: str | None = None) -> Features:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # about dropping heights and measures
            warnings.filterwarnings("ignore", ".*non conformant file extension")  # from bytes
            meta, _, wkb, columns = pyogrio.raw.read(
                _source(path), layer=layer or _only_layer(path), force_2d=True
            )
        whole = shapely.from_wkb(wkb, on_invalid="fix")
    except (DataSourceError, DataLayerError, shapely.errors.GEOSException) as error:
        raise InputError(f"Cannot read {path} as polygons or points: {error}") from error
    shapes, owners = shapely.get_parts(np.atleast_1d(whole), return_index=True)
    drawn = ~shapely.is_empty(shapes)
    if not drawn.any():
        raise InputError(f"{path} holds no polygons, lines or points.")
    if blank := np.setdiff1d(np.arange(np.size(whole)), owners[drawn]).tolist():
        warn(f"Features of {path} with no shape were left out: {listing(n + 1 for n in blank)}.")
    owners, crs = owners[drawn], CRS.from_user_input(meta["crs"]) if meta["crs"] else None
    fields = {
        str(name): values[owners] for name, values in zip(meta["fields"], columns, strict=True)
    }
    return Features(_place(shapes[drawn], crs, grid, Path(path).name), fields, owners + 1)


def _source(path: PathLike) -> str | bytes:
    """pyogrio parses a path as a URL, and would open another file if it holds "!" or ";"."""
    location = os.fspath(path)
    if not ("!" in location or ";" in Path(location).name) or not os.path.lexists(location):
        return location
    if location.lower().endswith(".shp") or Path(location).is_dir():
        raise InputError(f'Cannot open {path} because of the "!" or ";" in its path. Rename it.')
    return Path(location).read_bytes()


def _only_layer(path: PathLike) -> str | None:
    layers = [name for name, geometry in pyogrio.list_layers(_source(path)) if geometry]
    if len(layers) > 1:
        raise InputError(f"{path} has several layers: {listing(layers)}. Choose one with --layer.")
    return layers[0] if layers else None


def _place(shapes: Array, crs: CRS | None, grid: Grid, name: str) -> Array:
    x, y = shapely.get_coordinates(shapes).T
    if crs and crs.is_geographic and np.abs(y).max() > 90:
        crs = None  # GeoJSON claims degrees even when it was saved in the image's own units
    columns, rows = grid.to_pixels(x, y, crs)
    if not grid.georeferenced and rows.mean() < 0:
        rows = -rows  # QGIS hangs a plain image below the x axis
    placed = shapely.set_coordinates(shapes.copy(), np.column_stack([columns, rows]))
    placed = placed if np.isfinite([columns, rows]).all() else placed[:0]
    if not shapely.intersects(placed, shapely.box(0, 0, grid.width, grid.height)).any():
        raise MismatchError(
            f"Nothing in {name} lies on the image.\n"
            f"  {name}: {extent_text(x, y, crs)}\n  the image: {grid}"
        )
    return placed


class Burner:
    """Finds which shape lies on each pixel's centre. Points and lines mark what they touch."""

    def __init__(self, shapes: Array) -> None:
        self._shapes, self._tree = shapes, shapely.STRtree(shapes)

    def near(self, window: Window) -> Array:
        """The indices of the shapes that may touch a window, ascending."""
        box = shapely.box(window.left, window.top, window.right, window.bottom)
        return np.sort(self._tree.query(box))

    def burn(self, indices: Array, window: Window) -> Array:
        """The last of `indices` on each pixel, or -1."""
        pairs: list[Any] = list(zip(self._shapes[indices], indices.tolist(), strict=True))
        out = np.full(window.shape, -1, np.int32)
        if pairs:
            with quietly():
                rasterize(pairs, out=out, transform=Affine.translation(window.left, window.top))
        return out
