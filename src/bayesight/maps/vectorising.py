"""A polygon for each patch of a map.

GDAL traces one strip at a time, since it holds all that it has traced. The pieces of a patch that
crosses strips wait until its last one, and are then joined.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import shapely
from rasterio import Affine, features
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bayesight.io.labels.classmap import ClassAreas, ClassMap
from bayesight.io.raster.geodesy import pixel_areas
from bayesight.io.raster.grid import Grid, Window, apply
from bayesight.io.vector.writing import check_format, write_shapes
from bayesight.maps.output import Classes, check_files
from bayesight.run import Progress, job, silent, tracked
from bayesight.types import Array, PathLike

_STRIP_PIXELS = 2**20


@dataclass(frozen=True, eq=False)
class Polygons(Classes):
    """How many polygons each class has."""

    counts: Array

    def describe(self) -> dict[str, Any]:
        """What `--json` prints."""
        rows = zip(super().describe()["classes"], self.counts.tolist(), strict=True)
        classes = [own | {"polygons": count} for own, count in rows]
        return {"polygons": self.counts.sum(), "classes": classes}


class _Pieces(NamedTuple):
    shapes: Array
    """In pixels."""
    classes: Array
    areas: Array

    def take(self, which: Array) -> "_Pieces":
        return _Pieces(*(column[which] for column in self))


@job
def polygons(
    class_map: PathLike, output: PathLike, *, overwrite: bool = False, progress: Progress = silent
) -> Polygons:
    """Write each patch as a polygon with its `class`, `name`, `colour`, `pixels` and `area`.

    The area is the ground's, in square metres, and is empty if the map is not placed on the Earth.

    Parameters
    ----------
    class_map
        A map of classes. Pixels make a patch if they share a side.
    output
        A GeoPackage, GeoJSON or FlatGeobuf file.
    """
    check_files([output], [class_map], overwrite)
    check_format(output)
    with contextlib.closing(ClassMap(class_map)) as source:
        grid, legend, covers = source.grid, source.legend, list[ClassAreas]()
        counts = np.zeros(len(legend), np.int64)

        def placed(points: Array) -> Array:
            return np.column_stack(apply(grid.transform, *points.T))

        def batches() -> Iterator[tuple[Array, dict[str, Any]]]:
            for patches in _whole_patches(source, covers):
                counts[:] += np.bincount(patches.classes, minlength=len(legend))
                fields = {
                    "class": np.array(legend.ids)[patches.classes],
                    "name": np.array(legend.names, object)[patches.classes],
                    "colour": np.array(legend.colours, object)[patches.classes],
                    "pixels": shapely.area(patches.shapes).astype(np.int64),
                    "area": patches.areas,
                }
                yield shapely.transform(patches.shapes, placed), fields

        write_shapes(output, batches(), "Polygon", grid.crs, overwrite)
    cover = ClassAreas.total(covers)
    return Polygons(legend, cover.pixels, cover.areas, counts)


def _whole_patches(source: ClassMap, covers: list[ClassAreas]) -> Iterator[_Pieces]:
    """Those that end in each strip. `covers` gets each strip's."""
    grid = source.grid
    strips = grid.window.split(max(_STRIP_PIXELS // grid.width, 1), grid.width)
    waiting = _Pieces(np.empty(0, object), np.empty(0, np.intp), np.empty(0))
    patch_of, above = np.empty(0, np.intp), np.full(grid.width, -1)
    for strip in tracked(strips, "Tracing", len(strips)):
        classes = source.read(strip)
        covers.append(ClassAreas.of(classes, len(source.legend), grid, strip))
        new, top, bottom = _traced(classes, grid, strip)
        top, bottom = (np.where(row < 0, -1, row + len(patch_of)) for row in (top, bottom))
        pieces = _Pieces(*map(np.concatenate, zip(waiting, new, strict=True)))
        touching = np.flatnonzero((above >= 0) & (top >= 0))
        touching = touching[pieces.classes[above[touching]] == pieces.classes[top[touching]]]
        _, first, same = np.unique(patch_of, return_index=True, return_inverse=True)
        links = np.hstack([[above[touching], top[touching]], [np.arange(len(same)), first[same]]])
        graph = coo_array((np.ones(links.shape[1]), tuple(links)), (len(pieces.shapes),) * 2)
        patch_of = connected_components(graph, directed=False)[1]
        goes_on = np.isin(patch_of, patch_of[bottom[bottom >= 0]]) & (strip.bottom < grid.height)
        yield _joined(pieces.take(~goes_on), patch_of[~goes_on])
        waiting, patch_of = pieces.take(goes_on), patch_of[goes_on]
        above = np.append(np.cumsum(goes_on) - 1, -1)[bottom]


def _traced(classes: Array, grid: Grid, strip: Window) -> tuple[_Pieces, Array, Array]:
    """A strip's pieces, and which of them holds each pixel of its first row and of its last."""
    traced = features.shapes(classes, classes >= 0, transform=Affine.translation(0, strip.top))
    values, points, rings, wholes = [], [np.empty((0, 2))], [0], [0]
    for shape, value in traced:
        values.append(int(value))
        points.append(np.array(list(chain.from_iterable(shape["coordinates"]))))
        rings += map(len, shape["coordinates"])
        wholes.append(len(shape["coordinates"]))
    offsets = np.cumsum(rings), np.cumsum(wholes)
    shapes = shapely.from_ragged_array(shapely.GeometryType.POLYGON, np.vstack(points), offsets)
    columns, rows = shapely.get_coordinates(shapely.centroid(shapes)).astype(int).T
    ground = pixel_areas(grid, strip)
    each = np.nan if ground is None else ground[rows - strip.top, columns]
    pieces = _Pieces(shapes, np.array(values, np.intp), shapely.area(shapes) * each)
    return pieces, _along(shapes, strip.top, grid.width), _along(shapes, strip.bottom, grid.width)


def _along(shapes: Array, y: int, width: int) -> Array:
    """For each column, the shape whose outline runs along this height, or -1."""
    points, owners = shapely.get_coordinates(shapely.get_exterior_ring(shapes), return_index=True)
    level = points[:, 1] == y
    edges = np.flatnonzero(level[:-1] & level[1:] & (owners[:-1] == owners[1:]))
    ends = np.sort([points[edges, 0], points[edges + 1, 0]], axis=0).astype(np.intp)
    steps = np.zeros(width + 1, np.intp)
    np.add.at(steps, ends[0], owners[edges] + 1)
    np.add.at(steps, ends[1], -owners[edges] - 1)
    return np.cumsum(steps)[:-1] - 1


def _joined(pieces: _Pieces, patch_of: Array) -> _Pieces:
    order = np.argsort(patch_of, kind="stable")
    _, starts, sizes = np.unique(patch_of[order], return_index=True, return_counts=True)
    shapes = pieces.shapes[order[starts]]
    for k in np.flatnonzero(sizes > 1):
        shapes[k] = _union(pieces.shapes[order[starts[k] : starts[k] + sizes[k]]])
    areas = np.add.reduceat(pieces.areas[order], starts)
    return _Pieces(shapes, pieces.classes[order[starts]], areas)


def _union(pieces: Array) -> Any:
    """Holes lie within one strip, so only the outlines need the slow work of joining."""
    rings, owners = shapely.get_rings(pieces, return_index=True)
    outer = np.diff(owners, prepend=-1) > 0
    outline, *gaps = shapely.get_rings(shapely.union_all(shapely.polygons(rings[outer])))
    return shapely.Polygon(outline, [*gaps, *rings[~outer]])
