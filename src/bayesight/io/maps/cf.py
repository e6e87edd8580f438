"""Layers as an xarray Dataset in the CF conventions, for cubes and Zarr stores alike."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from bayesight.errors import MissingExtraError
from bayesight.io.maps.legends import legend_tags
from bayesight.io.maps.writing import Layout

try:
    import xarray as xr
except ImportError as error:
    raise MissingExtraError("Working with xarray", "dask") from error

_CLASS = "class"


def as_layer(values: Any, layout: Layout, dimensions: Sequence[Hashable]) -> xr.DataArray:
    """`dimensions` end in rows and columns. A band for each class lies before those two."""
    attributes: dict[str, Any] = {"_FillValue": layout.dtype.type(layout.nodata)}
    if layout.legend:
        words = ("_".join(name.split()) for name in layout.legend.names)
        attributes |= {"flag_values": list(layout.legend.ids), "flag_meanings": " ".join(words)}
        attributes |= legend_tags(layout.legend)
    if not layout.band_tags:
        return xr.DataArray(values, dims=dimensions, attrs=attributes)
    ids = [int(tags["CLASS_ID"]) for tags in layout.band_tags]
    names = np.array([tags["CLASS_NAME"] for tags in layout.band_tags])
    coordinates = {_CLASS: ids, "class_name": (_CLASS, names)}
    dimensions = *dimensions[:-2], _CLASS, *dimensions[-2:]
    return xr.DataArray(values, coordinates, dimensions, attrs=attributes)
