"""Polygons, lines and points from a vector file, placed on an image's pixels."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from rasterio import Affine
from rasterio.crs import CRS
from rasterio.features import rasterize

from bayesight.errors import EmptyError, InputError, MismatchError, listing, warn
from bayesight.io.files import TABLE_SUFFIXES
from bayesight.io.raster.gdal import quietly
from bayesight.io.raster.grid import Grid, Window, extent_text, turns
from bayesight.io.vector.annotations import read_annotations
from bayesight.io.vector.features import beyond_the_poles, read_layer
from bayesight.io.vector.imagej import is_imagej, read_rois
from bayesight.io.vector.layer import Layer
from bayesight.io.vector.points import read_points
from bayesight.types import Array, PathLike

_OFF_THE_IMAGE = shapely.Point(-1e9, -1e9)
_MARGIN = 0.05  # of the image's box: its edges bulge between the points that the box is made from
_VAST_METRES = 500_000  # a straight edge this long is far from straight in another CRS
_METRES_PER_RADIAN = 6.4e6
_EDGE_PIECES = 256


@dataclass(frozen=True, eq=False)
class PlacedShapes:
    """Single-part shapes in pixel coordinates, and the attributes of each."""

    name: str
    shapes: Array
    fields: dict[str, Array]
    numbers: Array
    """The feature's number in the file, from 1, or its row in a table, for messages."""
    class_field: str | None
    """The field that holds the class, where the format says."""
    heights: Array | None = None
    """Where the format stacks shapes that overlap: the greater lies on top."""

    @property
    def clicks(self) -> Array:
        """The (x, y) of the shapes that are points."""
        return shapely.get_coordinates(self.shapes[shapely.get_dimensions(self.shapes) == 0])

    def instances(self, window: Window) -> Array:
        """Each polygon's feature number on its pixels, and 0 elsewhere. The smaller lies on top."""
        areas, burner = shapely.area(self.shapes), Burner(self.shapes)
        near = burner.near(window)
        near = near[np.argsort(-areas[near], kind="stable")]
        return np.append(self.numbers, 0)[burner.burn(near[areas[near] > 0], window)]


def read_shapes(
    path: PathLike, grid: Grid, layer: str | None = None, image: PathLike | None = None
) -> Layer:
    """Any file of shapes, as it stands. `image` picks from a file that annotates several."""
    if Path(path).suffix.lower() in TABLE_SUFFIXES:
        return read_points(path, grid, layer)
    if is_imagej(path):
        return read_rois(path)
    return read_annotations(path, grid, layer or image) or read_layer(path, layer)


def read_features(
    path: PathLike, grid: Grid, layer: str | None = None, image: PathLike | None = None
) -> PlacedShapes:
    found = read_shapes(path, grid, layer, image)
    shapes, owners = _single_parts(found.shapes)
    if found.class_field and not len(found.shapes):  # a picture in which there was nothing to mark
        return PlacedShapes(found.name, shapes, found.fields, found.numbers, found.class_field)
    if not len(shapes):
        error = InputError if len(found.shapes) else EmptyError
        raise error(f"{found.name} holds no polygons, lines or points.")
    if blank := np.setdiff1d(found.numbers, found.numbers[owners]).tolist():
        warn(f"Features of {found.name} with no shape were left out: {listing(blank)}.")
    placed, sources = _place(shapes, found, grid)
    owners = owners[sources]
    fields = {name: values[owners] for name, values in found.fields.items()}
    heights = None if found.heights is None else found.heights[owners]
    return PlacedShapes(
        found.name, placed, fields, found.numbers[owners], found.class_field, heights
    )


def _single_parts(whole: Array) -> tuple[Array, Array]:
    """The parts that can be drawn, and the index in `whole` of each. Collections may nest."""
    shapes, owners = shapely.get_parts(whole, return_index=True)
    while (shapely.get_type_id(shapes) >= shapely.GeometryType.MULTIPOINT).any():
        shapes, within = shapely.get_parts(shapes, return_index=True)
        owners = owners[within]
    points, of_shape = shapely.get_coordinates(shapes, return_index=True)
    counts = np.bincount(of_shape, minlength=len(shapes))
    drawn = counts >= np.array([1, 2, 4])[shapely.get_dimensions(shapes)]
    drawn[of_shape[~np.isfinite(points).all(axis=1)]] = False
    return shapes[drawn], owners[drawn]


def _place(shapes: Array, layer: Layer, grid: Grid) -> tuple[Array, Array]:
    """The shapes in pixel coordinates, and the index in `shapes` of each."""
    x, y = shapely.get_coordinates(shapes).T
    crs, name = layer.crs, Path(layer.name).name
    grid = Grid(*grid.shape) if layer.in_pixels else grid
    if crs and grid.crs and crs.is_geographic and beyond_the_poles(shapes):
        raise MismatchError(
            f"{name} says that it is in degrees, which it cannot be: {extent_text(x, y, crs)}. "
            "Give it its true CRS."
        )
    if crs and grid.control and not grid.georeferenced:
        raise MismatchError(
            f"{name} is in map coordinates, but the image has only ground control points or RPCs. "
            "Rectify the image first, as with gdalwarp, or give labels in its own pixels."
        )
    near, sources = _near_image(shapes, crs or grid.crs, grid)
    points = shapely.get_coordinates(near)
    columns, rows = grid.to_pixels(points[:, 0], points[:, 1], crs)
    if not (grid.georeferenced or layer.in_pixels) and _hangs_below(near, grid, name):
        rows = -rows
    placed, within = _single_parts(shapely.set_coordinates(near, np.column_stack([columns, rows])))
    if not shapely.intersects(placed, shapely.box(0, 0, grid.width, grid.height)).any():
        lacking = "" if bool(crs) == bool(grid.crs) else " Give its CRS to the one that has none."
        raise MismatchError(
            f"Nothing in {name} lies on the image.{lacking}\n"
            f"  {name}: {extent_text(x, y, crs)}\n  the image: {grid}"
        )
    # The others stay, so that their classes keep their ids and messages can name them.
    far = np.delete(np.arange(len(shapes)), sources[within])
    return np.append(placed, [_OFF_THE_IMAGE] * len(far)), np.append(sources[within], far)


def _hangs_below(shapes: Array, grid: Grid, name: str) -> bool:
    """Whether y is negative on the image, as it is when QGIS shows one with no georeferencing."""
    _, top, _, bottom = shapely.bounds(shapes).T
    middles = (top + bottom) / 2
    middles = middles[np.abs(middles) <= grid.height]
    above, below = np.sum(middles >= 0), np.sum(middles < 0)
    if below >= above > 0:
        raise MismatchError(
            f"Of the shapes in {name}, {above} lie on the image if y runs down from its top, and "
            f"{below} if y is negative there, as QGIS has it. Remove those that are off the image."
        )
    return bool(below > above)


def _near_image(shapes: Array, crs: CRS | None, grid: Grid) -> tuple[Array, Array]:
    """What may touch the image, in the image's own longitudes, and the index in `shapes` of each.

    Projected, a shape on the far side of the Earth could cover the whole image.
    """
    bounds = grid.bounds_in(crs) if crs and grid.crs else None
    if crs is None or bounds is None:
        return shapes.copy(), np.arange(len(shapes))
    margin = _MARGIN * max(bounds[2] - bounds[0], bounds[3] - bounds[1])
    box = shapely.box(*np.add(bounds, [-margin, -margin, margin, margin]))
    tree, moved, sources = shapely.STRtree(shapes), [], []
    for turn in turns(crs):
        sources.append(np.sort(tree.query(_moved(box, -turn))))
        moved.append(_moved(shapes[sources[-1]], turn))
    near = np.concatenate(moved)
    return near if crs == grid.crs else _cut_down(near, box, crs), np.concatenate(sources)


def _moved(shapes: Any, east: float) -> Any:
    return shapely.transform(shapes, lambda points: np.add(points, [east, 0]))


def _cut_down(shapes: Array, box: shapely.Polygon, crs: CRS) -> Array:
    """Of a country or an ocean, only the part in `box`, with short edges."""
    metres = crs.units_factor[1] * (_METRES_PER_RADIAN if crs.is_geographic else 1)
    vast = shapely.length(shapely.envelope(shapes)) * metres > 4 * _VAST_METRES
    whole = shapely.make_valid(shapes[vast], method="structure", keep_collapsed=False)
    shapes[vast] = shapely.segmentize(shapely.intersection(whole, box), box.length / _EDGE_PIECES)
    return shapes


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
