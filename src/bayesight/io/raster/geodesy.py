"""The true ground area of pixels, in any coordinate system."""

import numpy as np
from rasterio.crs import CRS

from bayesight.errors import MismatchError
from bayesight.io.raster.grid import Grid, Window, apply, reproject
from bayesight.types import Array

_WGS84_RADIUS = 6378137.0
_WGS84_FLATTENING = 1 / 298.257223563
# Pixels share one area within cells about this wide, where projections vary by under 0.05%.
_CELL_METRES = 2000


def pixel_areas(grid: Grid, window: Window) -> Array | None:
    """Square metres of each pixel of a window; None if the grid is not placed on the Earth."""
    if not (cells := cell_areas(grid, window)):
        return None
    (areas, step), (height, width) = cells, window.shape
    return areas[np.arange(height) // step][:, np.arange(width) // step]


def cell_areas(grid: Grid, window: Window) -> tuple[Array, int] | None:
    """As `pixel_areas`, once for each square of so many pixels a side."""
    if not grid.crs or not (grid.crs.is_geographic or grid.crs.is_projected):
        return None
    metres_per_unit = grid.crs.units_factor[1] * (_WGS84_RADIUS if grid.crs.is_geographic else 1)
    side = abs(grid.transform.determinant) ** 0.5 * metres_per_unit
    step = max(int(_CELL_METRES / side), 1)
    rows, columns = (np.append(np.arange(start, stop, step), stop) for start, stop in window.ranges)
    corners = apply(grid.transform, *np.meshgrid(columns, rows))
    try:
        points = _on_ellipsoid(*reproject(grid.crs, CRS.from_epsg(4326), *corners))
    except MismatchError:  # another planet, or a world map's corners
        return None
    diagonals = points[1:, 1:] - points[:-1, :-1], points[1:, :-1] - points[:-1, 1:]
    cells = np.linalg.norm(np.cross(*diagonals), axis=-1) / 2
    return cells / np.outer(np.diff(rows), np.diff(columns)), step


def _on_ellipsoid(longitude: Array, latitude: Array) -> Array:
    """Earth-centred coordinates, in which areas need no care at the poles or the date line."""
    with np.errstate(invalid="ignore"):
        east, north = np.radians(longitude), np.radians(latitude)
        squash = (1 - _WGS84_FLATTENING) ** 2
        normal = _WGS84_RADIUS / np.sqrt(1 - (1 - squash) * np.sin(north) ** 2)
        ring = normal * np.cos(north)
        axial = normal * squash * np.sin(north)
        return np.stack([ring * np.cos(east), ring * np.sin(east), axial], axis=-1)
