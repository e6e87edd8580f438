"""Files of polygons or points, whole or not at all."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.crs import CRS

from bayesight.errors import OutputError, listing
from bayesight.io.files import TABLE_SUFFIXES
from bayesight.io.outputs import TABLE_EXTENSIONS, atomic_output
from bayesight.io.raster.grid import Grid, apply
from bayesight.io.tables.writing import precise, write_columns
from bayesight.types import Array, PathLike

_DRIVERS = {".gpkg": "GPKG", ".geojson": "GeoJSON", ".fgb": "FlatGeobuf"}
Fields = Mapping[str, Any]


def check_format(path: PathLike, points: bool = False) -> None:
    allowed = [*_DRIVERS, *(each for each in TABLE_EXTENSIONS if points and each in TABLE_SUFFIXES)]
    if Path(path).suffix.lower() not in allowed:
        raise OutputError(
            f"Cannot write {path}: this output must end in one of {listing(allowed)}."
        )


def write_shapes(
    path: PathLike,
    batches: Iterable[tuple[Array, Fields]],
    kind: str,
    crs: CRS | None,
    overwrite: bool = False,
) -> None:
    """Stream batches of shapes of one `kind`, such as "Polygon". There must be at least one."""
    check_format(path)
    driver, failures = _DRIVERS[Path(path).suffix.lower()], list[BaseException]()
    tables = (_batch(shapes, fields) for shapes, fields in batches)
    first = next(tables)

    def all_batches() -> Iterator[pa.RecordBatch]:
        try:
            yield first
            yield from tables
        except BaseException as error:  # GDAL would swallow it, Ctrl-C included
            failures.append(error)

    with atomic_output(path, overwrite) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        try:
            pyogrio.write_arrow(
                pa.RecordBatchReader.from_batches(first.schema, all_batches()),
                str(draft),
                layer=Path(path).stem,
                driver=driver,
                geometry_name="geometry",
                geometry_type=kind,
                crs=crs.to_wkt() if crs else None,
                layer_options={"RFC7946": "YES"} if crs and driver == "GeoJSON" else {},
            )
        except (DataLayerError, DataSourceError) as error:
            raise OutputError(f"Cannot write {path}. Is the disk full? {error}") from error
        if failures:
            raise failures[0]


def _batch(shapes: Array, fields: Fields) -> pa.RecordBatch:
    arrays = {name: np.asarray(cells) for name, cells in fields.items()}
    columns = {
        name: pa.array(cells, pa.string() if cells.dtype.kind in "OU" else None, from_pandas=True)
        for name, cells in arrays.items()
    }
    return pa.record_batch(columns | {"geometry": pa.array(shapely.to_wkb(shapes), pa.binary())})


def write_points(
    path: PathLike, grid: Grid, rows: Array, columns: Array, fields: Fields, overwrite: bool = False
) -> None:
    """The centres of these pixels, as a file of points or as a table with their coordinates."""
    x, y = apply(grid.transform, columns + 0.5, rows + 0.5)
    if Path(path).suffix.lower() not in TABLE_EXTENSIONS:
        write_shapes(path, [(np.array(shapely.points(x, y)), fields)], "Point", grid.crs, overwrite)
        return
    places: dict[str, Any] = {"column": columns, "row": rows}
    if grid.georeferenced:
        code = grid.crs and grid.crs.to_epsg()
        places = {"x": precise(x), "y": precise(y)} | (
            {"crs": [f"EPSG:{code}"] * len(x)} if code else {}
        )
    write_columns(path, {**fields, **places}, overwrite)
