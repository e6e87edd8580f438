"""How a batch knows an output as its own: by a digest of all that went into it."""

import hashlib
import json
import os
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bayesight.io.files import is_vector
from bayesight.io.raster.gdal import GDAL_ERRORS, open_dataset
from bayesight.io.raster.opening import is_cube, open_rasters

STAMP = "BAYESIGHT_RECIPE"
# Merely viewing an image writes these. What they may change is in the rasters' descriptions.
_VIEWERS_SUFFIXES = (".aux.xml", ".ovr")
_SAMPLED_BYTES = 2**16


class Stamp(NamedTuple):
    digest: str
    layer: str


def stamp_of(path: Path) -> Stamp | None:
    """None for a file that no batch wrote."""
    try:
        with open_dataset(path) as dataset:
            found, first = dataset.tags().get(STAMP), dataset.descriptions[0]
            layer = "probabilities" if "CLASS_ID" in dataset.tags(1) else first
    except (*GDAL_ERRORS, IndexError):
        return None
    return Stamp(found, "classes" if layer == "class" else layer) if found else None


def digest(facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, default=_plain).encode()).hexdigest()[:32]


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray) or is_cube(value):
        values = np.ascontiguousarray(value)
        return values.shape, hashlib.sha256(values.tobytes()).hexdigest()
    return repr(value)


def fingerprint(file: Path) -> list[Any]:
    """What tells that an input has changed, without reading it all. Its folder may be moved."""
    rasters = [] if is_vector(file) else open_rasters(file)
    for raster in rasters:
        raster.close()
    described: list[Any] = [
        (each.grid.transform[:6], each.grid.crs and each.grid.crs.to_wkt()) for each in rasters
    ]
    described += [
        (band.description, band.nodata, band.scale, band.offset)
        for each in rasters
        for band in each.bands
    ]
    own = file.rglob("*") if file.is_dir() else [file]  # a Zarr store
    behind = {*map(str, own), *(name for raster in rasters for name in raster.files)}
    stats = [
        (path.name, (stat := path.stat()).st_size, stat.st_mtime_ns)
        for path in map(Path, filter(os.path.isfile, behind))
        if not path.name.endswith(_VIEWERS_SUFFIXES)
    ]
    if file.is_dir():
        return [described, sorted(stats)]
    with file.open("rb") as stream:  # files from one archive can share a size and a time
        stream.seek(max(file.stat().st_size - _SAMPLED_BYTES, 0) // 2)
        return [described, sorted(stats), zlib.crc32(stream.read(_SAMPLED_BYTES))]
