"""How a batch knows an output as its own: by a digest of all that went into it."""

import hashlib
import json
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bayesight.io.raster.gdal import GDAL_ERRORS, open_dataset
from bayesight.io.raster.opening import is_cube
from bayesight.io.scenes.scene import Scene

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


def fingerprint(scene: Scene, inputs: Sequence[Path]) -> list[Any]:
    """What tells that a scene has changed, without reading it all. Its folder may be moved."""
    grid = scene.grid.transform[:6], scene.grid.crs and scene.grid.crs.to_wkt()
    bands = [(b.description, b.nodata, b.scale, b.offset) for b in scene.stored_bands]
    stored = (file for each in inputs if each.is_dir() for file in each.rglob("*"))  # Zarr, say
    stats = [
        (path.name, (stat := path.stat()).st_size, stat.st_mtime_ns)
        for path in map(Path, filter(os.path.isfile, set(map(str, (*scene.files, *stored)))))
        if not path.name.endswith(_VIEWERS_SUFFIXES)
    ]
    return [grid, bands, sorted(stats), [_middle(each) for each in inputs if each.is_file()]]


def _middle(file: Path) -> int:
    """Files from one archive can share a size and a time."""
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - _SAMPLED_BYTES, 0) // 2)
        return zlib.crc32(stream.read(_SAMPLED_BYTES))
