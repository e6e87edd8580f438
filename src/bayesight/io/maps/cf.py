"""A layer and its grid in the CF conventions, as xarray, rioxarray and Zarr hold them."""

from typing import Any

import numpy as np

from bayesight.io.maps.legends import legend_tags
from bayesight.io.maps.writing import Layout
from bayesight.io.raster.grid import Grid, apply
from bayesight.types import Array

CLASS_DIMENSION = "class"
GRID_MAPPING = "spatial_ref"

Variable = tuple[tuple[str, ...], Array, dict[str, Any]]
"""Dimensions, values and attributes."""


def layer_attributes(layout: Layout) -> dict[str, Any]:
    if layout.legend is None:
        return {}
    words = ("_".join(name.split()) for name in layout.legend.names)
    flags = {"flag_values": list(layout.legend.ids), "flag_meanings": " ".join(words)}
    return flags | legend_tags(layout.legend)


def class_coordinates(layout: Layout) -> dict[str, Variable]:
    """The class id and name of each band, for a layer that has a band for each class."""
    if not layout.band_tags:
        return {}
    ids = np.array([int(tags["CLASS_ID"]) for tags in layout.band_tags])
    names = np.array([tags["CLASS_NAME"] for tags in layout.band_tags])
    along = (CLASS_DIMENSION,)
    return {CLASS_DIMENSION: (along, ids, {}), "class_name": (along, names, {})}


def grid_coordinates(grid: Grid) -> dict[str, Variable]:
    if not grid.georeferenced:
        return {}
    transform = grid.transform
    place = {"GeoTransform": " ".join(map(repr, transform.to_gdal()))}
    if grid.crs:
        place |= dict.fromkeys(("crs_wkt", "spatial_ref"), grid.crs.to_wkt())
    coordinates: dict[str, Variable] = {GRID_MAPPING: ((), np.array(0), place)}
    if transform.b == transform.d == 0:
        x = apply(transform, np.arange(grid.width) + 0.5, 0)[0]
        y = apply(transform, 0, np.arange(grid.height) + 0.5)[1]
        coordinates |= {"x": (("x",), x, {"axis": "X"}), "y": (("y",), y, {"axis": "Y"})}
    return coordinates
