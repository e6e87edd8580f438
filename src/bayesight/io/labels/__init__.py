"""Labels from rasters, painted pictures, a mask per class, polygons or points."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from bayesight.errors import InputError
from bayesight.io.files import is_vector
from bayesight.io.labels.base import CONTESTED, UNLABELLED, Labels, LabelTile
from bayesight.io.labels.per_class import PerClassLabels, masks_by_name
from bayesight.io.labels.raster import RasterLabels
from bayesight.io.raster.grid import Grid
from bayesight.io.raster.opening import is_cube
from bayesight.types import Array, PathLike

__all__ = ["CONTESTED", "UNLABELLED", "LabelSource", "LabelTile", "Labels", "open_labels"]

LabelSource = Labels | PathLike | Array | Sequence[PathLike] | Mapping[str, PathLike | Array]
"""One raster, array or vector file; or a mask per class, as a folder, a list or a mapping."""


def open_labels(
    source: LabelSource, grid: Grid, field: str | None = None, layer: str | None = None
) -> Labels:
    if isinstance(source, Labels):
        return source
    if isinstance(source, str | os.PathLike) and is_vector(source):
        from bayesight.io.labels.vector import VectorLabels  # slow to import

        return VectorLabels(source, grid, field, layer)
    if field or layer:
        raise InputError(
            "--field and --layer apply to one file of polygons or points, such as a GeoPackage, "
            "Shapefile, GeoJSON or CSV. Leave them out for a raster or for a mask per class."
        )
    if isinstance(source, np.ndarray) or is_cube(source):
        return RasterLabels(source, grid)  # type: ignore[arg-type]
    if isinstance(source, str | os.PathLike) and not Path(source).is_dir():
        return RasterLabels(source, grid)
    return PerClassLabels(source if isinstance(source, Mapping) else masks_by_name(source), grid)
