"""A table of points, as field surveys and accuracy samples come, and the CRS that it means."""

import logging
import re
from functools import partial

import numpy as np
import rasterio
import shapely
from rasterio.crs import CRS
from rasterio.errors import CRSError

from bayesight.errors import InputError, MismatchError, listing
from bayesight.io.raster.grid import Grid, crs_name, extent_text, reproject, unwrapped
from bayesight.io.tables.table import Table
from bayesight.io.tables.tablefile import SideTable
from bayesight.io.vector.layer import Layer
from bayesight.legend import folded
from bayesight.types import Array, PathLike

# Column names, once their case, punctuation and anything in brackets are gone.
_DEGREES = "(decimal|gps)?({})(dd|deg|degrees|wgs84)?"
_PAIRS = {
    "degrees": (_DEGREES.format("lon|long|lng|longitude"), _DEGREES.format("lat|latitude")),
    "map": ("(utm)?(easting|east)|utm[ex]", "(utm)?(northing|north)|utm[ny]"),
    "either": ("(point|coord)?x(coord|coordinate)?", "(point|coord)?y(coord|coordinate)?"),
    "pixels": ("col|column", "row"),
    "napari": ("axis1", "axis0"),
}
_GEOMETRY = "wkt|wktgeom|geometry|geom|geo"
_CRS = "crs|epsg|srid"
_CRS_CURE = "Add a column 'crs' that holds its code, such as EPSG:32633."
_WGS84 = CRS.from_epsg(4326)


def read_points(path: PathLike, grid: Grid, sheet: str | None) -> Layer:
    table = SideTable(path, sheet).read()
    pairs = {
        kind: (xs[0], ys[0])
        for kind, patterns in _PAIRS.items()
        for xs, ys in [[_columns(table, pattern) for pattern in patterns]]
        if len(xs) == len(ys) == 1
    }
    drawn, stated = _columns(table, _GEOMETRY)[:1], _columns(table, _CRS)[:1]
    # On the ground, degrees need no guess at a CRS. Elsewhere they cannot be placed at all.
    usable = [kind for kind in pairs if kind != "degrees" or (grid.crs and not stated)]
    if drawn and (shapes := _geometries(table.texts(drawn[0]))).astype(bool).any():
        kind, columns = "either", drawn
    elif pairs:
        kind = (usable or list(pairs))[0]
        columns = list(pairs[kind])
        x, y = (table.numbers(name) + (0.5 if kind == "napari" else 0) for name in columns)
        shapes = np.array(shapely.points(x, y))
        shapes[np.isnan(x + y)] = None
    else:
        raise InputError(
            f"Cannot tell which columns of {table.source} are the coordinates. Name one pair lon "
            f"and lat, x and y, or column and row. Its columns are {listing(table.names, 30)}."
        )
    if in_pixels := kind in ("pixels", "napari"):
        # At centres, which no rounding moves to a neighbour.
        shapes, crs = shapely.transform(shapes, lambda at: np.floor(at) + 0.5), None
    elif stated:
        shapes, crs = _in_stated_crs(shapes, table, stated[0])
    else:
        crs = _meant_crs(shapes, kind, grid, f"{' and '.join(columns)} of {table.source}")
    places = {*drawn, *stated, *(name for pair in pairs.values() for name in pair)}
    fields = {n: np.array(table.texts(n), object) for n in table.names if n not in places}
    return Layer(table.source, shapes, crs, fields, table.lines, in_pixels)


def _columns(table: Table, pattern: str) -> list[str]:
    plain = (re.sub(r"\(.*\)|\[.*\]|\W", "", folded(name)) for name in table.names)
    return [name for name, p in zip(table.names, plain, strict=True) if re.fullmatch(pattern, p)]


def _geometries(cells: list[str]) -> Array:
    """Well-known text as QGIS exports it, or GeoJSON as Earth Engine does."""
    readers = (shapely.from_geojson if c.startswith("{") else shapely.from_wkt for c in cells)
    pairs = zip(readers, cells, strict=True)
    return np.array([read(cell, on_invalid="ignore") for read, cell in pairs], object)


def _in_stated_crs(shapes: Array, table: Table, column: str) -> tuple[Array, CRS | None]:
    """Rows may differ, as in a survey across two UTM zones. One filled cell serves for all."""
    cells, systems = np.array(table.texts(column)), {}
    for text in filter(None, dict.fromkeys(cells.tolist())):
        try:
            with rasterio.Env():
                code = re.fullmatch(r"(?:epsg[: ]*)?([0-9]{4,6})", text, re.IGNORECASE)
                systems[text] = CRS.from_epsg(int(code[1]) if code else 0)
        except CRSError as error:
            where = table.where(column, int(np.argmax(cells == text)))
            raise InputError(f"{where}, which is not a code such as EPSG:32633.") from error
    if len(systems) == 1:
        return shapes, systems.popitem()[1]
    for row in np.flatnonzero(cells == "")[:1]:
        raise InputError(f"{table.where(column, row)}. Fill in its code, such as EPSG:32633.")
    for text, crs in systems.items():
        shapes[cells == text] = shapely.transform(
            shapes[cells == text], partial(reproject, crs, _WGS84), interleaved=False
        )
    return shapes, _WGS84


def _meant_crs(shapes: Array, kind: str, grid: Grid, name: str) -> CRS | None:
    """None for the image's own coordinates."""
    x, y = shapely.get_coordinates(shapes).T
    if not len(x):
        return None
    in_degrees = bool(np.mean((np.abs(x) <= 360) & (np.abs(y) <= 90)) > 0.5)
    if kind == "degrees" and not grid.georeferenced:
        raise MismatchError(f"The image is not georeferenced, so the {name} cannot be placed.")
    if not grid.georeferenced and grid.pixel_size and np.any(np.append(x, y) % 0.5):
        raise InputError(
            f"The image has a scale, so the {name} may be in microns or in pixels. Give them in "
            "pixels, in columns named 'column' and 'row'."
        )
    if not grid.crs:
        return None
    readings = {"degrees": [_WGS84 if in_degrees else grid.crs], "map": [grid.crs]}.get(
        kind, [grid.crs, _WGS84] if in_degrees and not grid.crs.is_geographic else [grid.crs]
    )
    fitting = [crs for crs in readings if _any_within(x, y, crs, grid)]
    if len(fitting) > 1:
        raise InputError(
            f"The {name} lie on the image both as degrees and in {crs_name(grid.crs)}. {_CRS_CURE}"
        )
    if not fitting:
        swapped = any(_any_within(y, x, crs, grid) for crs in (grid.crs, _WGS84))
        cure = "They would if the two were swapped." if swapped else _CRS_CURE
        raise MismatchError(
            f"The {name} do not lie on the image. {cure}\n"
            f"  the table: {extent_text(x, y, None)}\n  the image: {grid}"
        )
    logging.getLogger("bayesight").info(f"The {name} are taken to be in {crs_name(fitting[0])}.")
    return fitting[0]


def _any_within(x: Array, y: Array, crs: CRS, grid: Grid) -> bool:
    if (bounds := grid.bounds_in(crs)) is None:
        return True
    west, south, east, north = bounds
    x = unwrapped(x, (west + east) / 2, crs)
    return bool(np.any((west <= x) & (x <= east) & (south <= y) & (y <= north)))
