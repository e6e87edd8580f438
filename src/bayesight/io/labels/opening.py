"""The one way in to labels, whatever their form."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bayesight.errors import InputError
from bayesight.io.files import is_vector
from bayesight.io.labels.base import Labels
from bayesight.io.labels.per_class import PerClassLabels, masks_by_name
from bayesight.io.labels.raster import RasterLabels
from bayesight.io.labels.stated import as_label_file, reading_of
from bayesight.io.raster.grid import Grid
from bayesight.io.raster.opening import is_cube
from bayesight.run import option
from bayesight.types import Array, PathLike

if TYPE_CHECKING:
    from bayesight.io.scenes.scene import Scene

LabelSource = Labels | PathLike | Array | Sequence[PathLike] | Mapping[str, PathLike | Array]
"""One raster, array or vector file; or masks for each class, as a folder, a list or a mapping."""


def open_labels(
    labels: LabelSource,
    grid: Grid,
    field: str | None = None,
    layer: str | None = None,
    image: PathLike | None = None,
) -> Labels:
    """`image` is the file that `grid` is of, for labels that annotate several by name."""
    if isinstance(labels, Labels):
        return labels
    source, reading = (stated := as_label_file(labels)).source, reading_of(stated)
    is_path = isinstance(source, str | os.PathLike)
    drawn: Labels
    if is_path and is_vector(source):
        from bayesight.io.labels.vector import VectorLabels  # slow to import
        from bayesight.io.vector.shapes import read_features

        drawn = VectorLabels(read_features(source, grid, layer, image), field, reading)
    elif field or layer:
        raise InputError(
            f"{option('field')} and {option('layer')} apply to one file of polygons or points, "
            "such as a GeoPackage, Shapefile, GeoJSON or CSV. Leave them out for a raster or for "
            "masks."
        )
    elif (
        isinstance(source, np.ndarray) or is_cube(source) or (is_path and not Path(source).is_dir())
    ):
        return RasterLabels(source, grid, reading)
    else:
        drawn = PerClassLabels(masks_by_name(source), grid, reading)
    if reading.unlabelled != ():
        return drawn
    from bayesight.io.labels.background import WithBackground  # slow to import

    return WithBackground(drawn)


def training_labels(
    labels: LabelSource, scene: Scene, field: str | None = None, layer: str | None = None
) -> Labels:
    """Labels from which every class of a scene is to be learned."""
    from bayesight.io.labels.background import ask_about_background  # slow to import

    opened = open_labels(labels, scene.grid, field, layer, next(iter(scene.files), None))
    ask_about_background(opened, scene)
    return opened
