"""Each picture's objects for other programs: a label image, ImageJ's ROIs, or QuPath's GeoJSON."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.features.regions import renumbered
from bayesight.io.labels.classmap import BLOCK, windows_of
from bayesight.io.maps.writing import Layout, Storage, create_raster
from bayesight.io.outputs import atomic_output
from bayesight.io.raster.grid import Window
from bayesight.legend import rgb_colour
from bayesight.objects.batch import Batch
from bayesight.objects.finding.finder import Measured
from bayesight.objects.finding.given import MARK
from bayesight.objects.finding.reading import grid_of
from bayesight.objects.outputs import Named, planned_files, predicted_classes
from bayesight.run import job, ordered_map
from bayesight.tables import Prediction
from bayesight.types import Array, PathLike

ROI_SUFFIXES = {"imagej": ".zip", "qupath": ".geojson"}
_STRIP = 1024


def instance_suffixes(rois: Sequence[str]) -> list[str]:
    if unknown := set(rois) - ROI_SUFFIXES.keys():
        raise InputError(f"Unknown form {listing(unknown)}. Choose from {listing(ROI_SUFFIXES)}.")
    return [".tif", *(suffix for name, suffix in ROI_SUFFIXES.items() if name in rois)]


@job
def write_instances(
    batch: Batch,
    folder: PathLike,
    prediction: Prediction | None = None,
    *,
    rois: Sequence[str] = (),
    overwrite: bool = False,
    threads: int | None = None,
) -> None:
    """Write a label image of each picture, as TIFF, whose values are the table's `object`.

    Parameters
    ----------
    batch
        What `measure` or `classify` found.
    folder
        It is made if need be.
    prediction
        Gives the ROIs their classes.
    rois
        Also write these: "imagej", a zip for the ROI Manager, and "qupath", GeoJSON.
    """
    paths, named = [each.path for each in batch.pictures], predicted_classes(batch, prediction)
    suffixes = instance_suffixes([rois] if isinstance(rois, str) else rois)
    targets = planned_files(paths, folder, suffixes, batch.finder.files, overwrite)

    def write(index: int) -> None:
        picture = batch.pictures[index]
        first, *others = targets[picture.path]
        first.parent.mkdir(parents=True, exist_ok=True)
        _write_labels(picture, first, overwrite)
        for target in others:
            with atomic_output(target, overwrite) as draft:
                (_write_imagej if target.suffix == ".zip" else _write_qupath)(
                    picture, named[index], draft
                )

    list(ordered_map(write, range(len(paths))))


def _write_labels(picture: Measured, target: Path, overwrite: bool) -> None:
    numbers = np.append(0, picture.columns["object"])
    numbers = numbers.astype(np.promote_types(np.min_scalar_type(numbers.max()), np.uint16))
    grid = grid_of(picture.path, picture.shape)
    layout = Layout(numbers.dtype, 0, ["object"], tags={"TIFFTAG_SOFTWARE": MARK})
    with create_raster(target, grid, layout, Storage(overwrite=overwrite), (BLOCK, BLOCK)) as out:
        for window in windows_of(grid):
            out.write(window, numbers[picture.patchwork.read(window)])


def polygons_of(labels: Array) -> dict[int, list[list[list[tuple[float, float]]]]]:
    """The outline of each object of a label image, along the edges of its pixels.

    Parameters
    ----------
    labels
        With 0 for the background.

    Returns
    -------
    For each label, the coordinates of a GeoJSON MultiPolygon. The top left corner is (0, 0).
    """
    from rasterio.features import shapes

    own, ids = renumbered(labels)
    found: dict[int, list[Any]] = {}
    for shape, value in shapes(own, own > 0):
        found.setdefault(int(ids[int(value) - 1]), []).append(shape["coordinates"])
    return found


def _outlines(picture: Measured) -> Iterator[tuple[int, list[list[Array]]]]:
    """Each object's row and polygons, a strip of the picture at a time."""
    strips, bottoms = picture.columns["top"] // _STRIP, picture.columns["bottom"]
    for strip in np.unique(strips):
        rows, top = np.flatnonzero(strips == strip), int(strip * _STRIP)
        window = Window(top, 0, int(bottoms[rows].max()) + 1, picture.shape[1])
        found = polygons_of(picture.patchwork.read(window))
        for row in rows.tolist():
            yield row, [[np.add(ring, (0, top)) for ring in rings] for rings in found[row + 1]]


def _write_qupath(picture: Measured, named: Named, target: Path) -> None:
    with target.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for count, (row, polygons) in enumerate(_outlines(picture)):
            facts: dict[str, Any] = {"objectType": "detection"}
            facts["name"] = str(picture.columns["object"][row])
            if own := named[row]:
                facts["classification"] = {"name": own[0], "color": list(rgb_colour(own[1]))}
            rings = [[ring.astype(int).tolist() for ring in polygon] for polygon in polygons]
            kind, rings = ("Polygon", rings[0]) if len(rings) == 1 else ("MultiPolygon", rings)
            shape = {"type": kind, "coordinates": rings}
            feature = {"type": "Feature", "geometry": shape, "properties": facts}
            file.write("," * bool(count) + "\n" + json.dumps(feature))
        file.write("\n]}\n")


def _write_imagej(picture: Measured, named: Named, target: Path) -> None:
    import roifile

    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for row, polygons in _outlines(picture):
            rings, number = (
                [ring[:-1] for each in polygons for ring in each],
                picture.columns["object"][row],
            )
            name = f"{own[0]}-{number}" if (own := named[row]) else str(number)
            roi = roifile.ImagejRoi.frompoints(np.vstack(rings).astype(np.int32), name=name)
            roi.roitype = roifile.ROI_TYPE.POLYGON
            if len(rings) > 1:  # a shape of Java's: move to (0), line to (1) and close (4)
                steps = [[[min(n, 1), *corner] for n, corner in enumerate(ring)] for ring in rings]
                path = np.concatenate([np.append(each, 4) for each in steps], dtype=np.float32)
                roi.roitype, roi.integer_coordinates, roi.n_coordinates = (
                    roifile.ROI_TYPE.RECT,
                    None,
                    0,
                )
                roi.multi_coordinates, roi.shape_roi_size = path, len(path)
            archive.writestr(zipfile.ZipInfo(f"{number}.roi"), roi.tobytes(), zipfile.ZIP_DEFLATED)
