"""ImageJ's regions of interest: one .roi file, or the ROI Manager's zip of them."""

import functools
import os
import re
import struct
import zipfile
from pathlib import Path
from typing import Any

import shapely

from bayesight.errors import InputError
from bayesight.io.vector.layer import Layer
from bayesight.types import PathLike

_LINES = ("LINE", "FREELINE", "POLYLINE", "ANGLE")


def is_imagej(path: PathLike) -> bool:
    suffix = Path(path).suffix.lower()
    if suffix != ".zip" or not zipfile.is_zipfile(path):
        return suffix == ".roi"
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith(".roi") for name in archive.namelist())


def read_rois(path: PathLike) -> Layer:
    """A region's class is its group, if groups are used, or else the name that it was given."""
    import roifile

    try:
        found = roifile.roiread(os.fspath(path))
        rois = found if isinstance(found, list) else [found]
        shapes = list(map(_shape, rois))
    except (ValueError, RuntimeError, OSError, struct.error, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as ImageJ regions: {error}.") from error
    # The ROI Manager names a region after its place, and numbers a name that is taken.
    names = [re.sub(r"^[\d-]+$|-\d+$", "", roi.name) for roi in rois]
    groups = [roi.group or None for roi in rois]
    fields: dict[str, Any] = {"group": groups} if any(groups) else {}
    return Layer.annotated(os.fspath(path), shapes, **fields, name=names)


def _shape(roi: Any) -> Any:
    paths = [path for path in roi.coordinates(multi=True) if len(path)]
    if roi.roitype.name == "POINT":
        return shapely.MultiPoint(paths[0]) if paths else None
    if roi.roitype.name in _LINES:
        lines = shapely.MultiLineString([path for path in paths if len(path) > 1])
        width = roi.float_stroke_width or roi.stroke_width
        return lines.buffer(width / 2, cap_style="flat") if width > 1 else lines
    rings = [shapely.make_valid(shapely.Polygon(path)) for path in paths if len(path) > 2]
    return functools.reduce(shapely.symmetric_difference, rings) if rings else None
