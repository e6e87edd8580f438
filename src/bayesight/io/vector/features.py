"""The features of a vector file, past the places where GDAL would lose some without a word."""

import gzip
import json
import os
import warnings
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.crs import CRS

from bayesight.errors import InputError, listing
from bayesight.io.files import suffix_of
from bayesight.io.raster.gdal import quietly, without_secrets
from bayesight.io.raster.quirks import check_length
from bayesight.io.vector.layer import Layer
from bayesight.run import option
from bayesight.types import Array, PathLike

_JSON_SUFFIXES = (".geojson", ".geojson.gz", ".json")
_BAD_GZIP = (gzip.BadGzipFile, EOFError, zlib.error)
# How deeply each GeoJSON geometry nests its positions in lists.
_DEPTHS = {
    "point": 0,
    "multipoint": 1,
    "linestring": 1,
    "multilinestring": 2,
    "polygon": 2,
    "multipolygon": 3,
}


def read_layer(path: PathLike, layer: str | None) -> Layer:
    name = without_secrets(os.fspath(path))
    try:
        with quietly(), np.errstate(invalid="ignore"):
            warnings.filterwarnings("ignore", module="pyogrio", category=UserWarning)  # of heights
            warnings.filterwarnings("ignore", ".*(non conformant file ext|Non closed ring|id = )")
            source = _source(path)
            chosen = layer or _only_layer(source, name)
            meta, _, wkb, columns = pyogrio.raw.read(source, chosen, force_2d=True)
            shapes = np.atleast_1d(shapely.from_wkb(wkb, on_invalid="fix"))
    except (DataSourceError, DataLayerError, shapely.errors.GEOSException, *_BAD_GZIP) as error:
        cause = without_secrets(str(error).partition("; It might help")[0])
        raise InputError(f"Cannot read {name} as polygons or points: {cause}") from error
    except UnicodeError as error:
        raise InputError(
            f"Cannot read {name}: its path or its text is not UTF-8. Rename it, or save it again "
            "as UTF-8. A Shapefile's encoding is named in its .cpg file."
        ) from error
    # A GeoPackage with no CRS has a stand-in, "Undefined Cartesian SRS".
    known = meta["crs"] and "undefined cartesian" not in meta["crs"].lower()
    crs = CRS.from_user_input(meta["crs"]) if known else None
    fields = dict(zip(map(str, meta["fields"]), columns, strict=True))
    is_geojson = suffix_of(name).lower() in _JSON_SUFFIXES
    from_qupath = is_geojson and not {"objectType", "object_type"}.isdisjoint(fields)
    if from_qupath or (is_geojson and crs and crs.is_geographic and beyond_the_poles(shapes)):
        crs = None  # GeoJSON claims degrees even when it was saved in the image's own units
    numbers, heights = np.arange(1, len(shapes) + 1), _nesting(shapes) if from_qupath else None
    return Layer(name, shapes, crs, fields, numbers, from_qupath, heights=heights)


def _nesting(shapes: Array) -> Array:
    """How many shapes each lies within, as in QuPath's hierarchy."""
    whole = shapely.make_valid(shapes)
    return np.bincount(shapely.STRtree(whole).query(whole, "covers")[1], minlength=len(shapes))


def beyond_the_poles(shapes: Array) -> bool:
    return bool((np.abs(shapely.get_coordinates(shapes)[:, 1]) > 90).any())


def _only_layer(source: str | bytes, name: str) -> int:
    layers = {i: title for i, (title, kind) in enumerate(pyogrio.list_layers(source)) if kind}
    if len(layers) > 1:  # a GPX file has five, whatever it holds
        layers = {
            i: t
            for i, t in layers.items()
            if pyogrio.read_info(source, i, force_feature_count=True)["features"]
        }
    if len(layers) > 1:
        raise InputError(
            f"{name} has several layers: {listing(layers.values())}. Choose one with "
            f"{option('layer')}, or for a mask, save the layer as a file of its own."
        )
    return next(iter(layers), 0)


def _source(path: PathLike) -> str | bytes:
    if not os.path.lexists(path):
        return os.fspath(path)
    file, location = Path(path), os.fspath(path)
    suffix = suffix_of(file).lower()
    if suffix == ".geojson.gz":
        return _mended_geojson(text := gzip.decompress(file.read_bytes())) or text
    if suffix in _JSON_SUFFIXES and (mended := _mended_geojson(file.read_bytes())):
        return mended
    # pyogrio parses a path as a URL, and would open another file if it holds "!" or ";".
    if "!" in location or ";" in file.name:
        if suffix == ".shp" or file.is_dir():
            raise InputError(
                f'Cannot open {path} because of the "!" or ";" in its path. Rename it.'
            )
        return file.read_bytes()
    if suffix == ".shp":
        with file.open("rb") as shp:
            promised = 2 * int.from_bytes(shp.read(28)[24:], "big")
        check_length(file, location, promised)
    return _zipped_dataset(file) if suffix == ".zip" and zipfile.is_zipfile(file) else location


def _zipped_dataset(file: Path) -> str:
    """GDAL looks only at the top of an archive, and people zip the folder."""
    with zipfile.ZipFile(file) as archive:
        members = [PurePosixPath(name) for name in archive.namelist()]
    folders = {
        member.parent
        for member in members
        if member.suffix.lower() in (".shp", ".gdbtable") and not member.name.startswith(".")
    }
    inner = folders.pop() if len(folders) == 1 else PurePosixPath()
    return f"/vsizip/{file}/{inner}" if inner.name else str(file)


def _mended_geojson(text: bytes) -> bytes | None:
    """The features, if any needs mending, with no shape for those that are malformed.

    GDAL skips what does not call itself a feature, and drops a ring or part that it cannot read.
    """
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return None  # GDAL reads more than strict JSON, or says what is wrong
    bare = isinstance(document, list)  # as QuPath can save it
    collection = {"type": "FeatureCollection", "features": document} if bare else document
    if not isinstance(collection, dict) or collection.get("type") != "FeatureCollection":
        return None
    features = collection.get("features")
    if not isinstance(features, list):
        return None
    mended = list(map(_mended_feature, features))
    if not bare and mended == features:
        return None
    return json.dumps(collection | {"features": mended}).encode()


def _mended_feature(feature: Any) -> dict[str, Any]:
    given = feature if isinstance(feature, dict) else {}
    geometry = given.get("geometry", given)
    return given | {"type": "Feature", "geometry": geometry if _is_geometry(geometry) else None}


def _is_geometry(geometry: Any) -> bool:
    kind = str(geometry.get("type")).lower() if isinstance(geometry, dict) else ""
    if kind == "geometrycollection":
        parts = geometry.get("geometries")
        return isinstance(parts, list) and all(map(_is_geometry, parts))
    return kind in _DEPTHS and _holds_positions(geometry.get("coordinates"), _DEPTHS[kind])


def _holds_positions(nested: Any, depth: int) -> bool:
    if not isinstance(nested, list):
        return False
    if depth:
        return all(_holds_positions(each, depth - 1) for each in nested)
    return len(nested) >= 2 and type(nested[0]) in (int, float) and type(nested[1]) in (int, float)
