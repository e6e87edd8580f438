"""The JSON of tools that annotate pictures: labelme's own, and COCO, which most others export."""

import base64
import functools
import io
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import shapely
import shapely.affinity
from PIL import Image
from rasterio import Affine, features

from bayesight.errors import InputError, MismatchError, listing
from bayesight.io.raster.grid import Grid
from bayesight.io.vector.layer import Layer
from bayesight.legend import name_key
from bayesight.run import option
from bayesight.types import Array, PathLike

_MALFORMED = (KeyError, IndexError, TypeError, ValueError, OSError, shapely.errors.GEOSException)
# Keys that only these tools' own exports have. Each can export COCO instead.
_OTHER_TOOLS = {"_via_img_metadata": "VIA", "file_upload": "Label Studio", "regions": "VIA"}
_IGNORE = "__ignore__"  # labelme's void, which hides what was drawn before it


def read_annotations(path: PathLike, grid: Grid, image: PathLike | None) -> Layer | None:
    """None if the file is neither kind. `image` picks from a COCO file of several."""
    document = _document(path)
    try:
        if "shapes" in document:
            return _labelme(document, os.fspath(path), grid)
        if "by image" in document:
            return _coco(document, os.fspath(path), grid, image)
    except InputError:
        raise
    except _MALFORMED as error:
        raise InputError(f"Cannot read the annotations in {path}: {error!r}.") from error
    return None


def annotated_images(path: PathLike) -> set[str]:
    """The stems of the images that a COCO file annotates; none for any other file."""
    document = _document(path)
    marked = document.get("by image", ())
    images = document["images"] if marked else ()
    return {stem for each in images if str(each.get("id")) in marked for stem in _stems(each)}


def _document(path: PathLike) -> dict[str, Any]:
    file = Path(path)
    if file.suffix.lower() != ".json" or not os.path.isfile(file):  # noqa: PTH113 (long URLs)
        return {}
    return _parsed(file.resolve(), file.stat().st_mtime_ns, file.stat().st_size)


@functools.lru_cache(maxsize=1)  # one COCO file is opened again for each image of a folder
def _parsed(file: Path, *version: int) -> dict[str, Any]:
    try:
        document = json.loads(content := file.read_bytes())
    except (ValueError, RecursionError) as error:
        if b'"coordinates"' in content:
            return {}  # GDAL reads more than strict JSON, or says what is wrong
        raise InputError(f"{file.name} is not JSON: {error}.") from error
    inner = list(document.values()) if isinstance(document, dict) else document
    first = inner[0] if isinstance(inner, list) and inner else None
    for part in (each for each in (document, first) if isinstance(each, dict)):
        for key in _OTHER_TOOLS.keys() & part.keys():
            raise InputError(
                f"{file.name} is in {_OTHER_TOOLS[key]}'s own form. Export it as COCO."
            )
    if not isinstance(document, dict) or "type" in document:
        return {}
    if all(isinstance(document.get(key), list) for key in ("images", "annotations")):
        document["by image"] = defaultdict(list)
        for each in document["annotations"]:
            if isinstance(each, dict):
                document["by image"][str(each.get("image_id"))].append(each)  # VIA quotes it
    return document


def _check_size(name: str, height: int | None, width: int | None, grid: Grid) -> None:
    if height and width and (int(height), int(width)) != grid.shape:
        raise MismatchError(
            f"{name} was drawn on a picture of {width} x {height} pixels, and the image is "
            f"{grid.width} x {grid.height}. Use the picture that was annotated."
        )


def _labelme(document: dict[str, Any], name: str, grid: Grid) -> Layer:
    """Shapes of one label and `group_id` are the parts of one thing."""
    _check_size(name, document.get("imageHeight"), document.get("imageWidth"), grid)
    things, shapes, labels, numbers = dict[object, int](), list[Any](), [], []
    for index, shape in enumerate(document["shapes"]):
        drawn, label, group = _drawn(shape), shape["label"], shape.get("group_id")
        if label == _IGNORE and shapes:
            shapes = list(shapely.difference(shapely.make_valid(shapes), shapely.make_valid(drawn)))
        shapes.append(drawn)
        labels.append("" if label == _IGNORE else label)
        thing = index if group is None else (label, group)
        numbers.append(things.setdefault(thing, len(things) + 1))
    layer = Layer.annotated(name, shapes, label=labels)
    return replace(layer, numbers=np.array(numbers, int), heights=np.arange(len(shapes)))


def _drawn(shape: dict[str, Any]) -> Any:
    points, kind = np.array(shape["points"], float).reshape(-1, 2), shape.get("shape_type")
    if kind == "rectangle":
        return shapely.box(*points.min(axis=0), *points.max(axis=0))
    if kind == "circle":
        return shapely.Point(points[0]).buffer(np.hypot(*(points[1] - points[0])))
    if kind == "mask":
        mask = np.asarray(Image.open(io.BytesIO(base64.b64decode(shape["mask"]))).convert("L"))
        return _outline(mask > 0, *points[0].astype(int))
    if kind in ("point", "points"):
        return shapely.MultiPoint(points)
    if kind in ("line", "linestrip"):
        return shapely.LineString(points)
    return _polygon(points)


def _polygon(points: Array) -> Any:
    return shapely.Polygon(points if len(points) > 2 else None)


def _file(image: dict[str, Any]) -> PureWindowsPath:
    return PureWindowsPath(name_key(str(image.get("file_name", ""))))  # either kind of slash


def _stems(image: dict[str, Any]) -> set[str]:
    """Label Studio puts eight digits before the name of what is uploaded."""
    return {stem := _file(image).stem, re.sub("^[0-9a-f]{8}-", "", stem)}


def _coco(document: dict[str, Any], name: str, grid: Grid, wanted: PathLike | None) -> Layer:
    images = document["images"]
    if len(images) != 1:
        own = PureWindowsPath(name_key(os.fspath(wanted or "")))
        named = [image for image in images if _file(image).stem == own.stem]
        images = named or [image for image in images if own.stem in _stems(image)]
        exact = [i for i in images if own.parts[-len(_file(i).parts) :] == _file(i).parts]
        images = exact or images
    if len(images) != 1:
        files = (_file(image).as_posix() for image in document["images"])
        raise InputError(
            f"{name} annotates {listing(files, 6) or 'no image'}. "
            f"Name the one that is meant with {option('layer')}."
        )
    _check_size(name, images[0].get("height"), images[0].get("width"), grid)
    names = {str(each["id"]): each["name"] for each in document.get("categories", ())}
    marks = document["by image"].get(str(images[0]["id"]), [])
    ids = [mark.get("category_id") for mark in marks]
    shapes = [_segment(mark, name, grid) for mark in marks]
    classes = [names.get(str(i), i) for i in ids]
    layer = Layer.annotated(name, shapes, category=classes, category_id=ids)
    return replace(layer, heights=-shapely.area(layer.shapes))  # the cup is on the table


def _segment(mark: dict[str, Any], name: str, grid: Grid) -> Any:
    """Polygons, run lengths down the columns, or failing both the box."""
    if not (segment := mark.get("segmentation")):
        left, top, width, height = map(float, mark["bbox"])
        degrees = float((mark.get("attributes") or {}).get("rotation", 0))  # CVAT's, clockwise
        return shapely.affinity.rotate(shapely.box(left, top, left + width, top + height), degrees)
    if isinstance(segment, list):
        listed = segment if isinstance(segment[0], list) else [segment]  # as older VIA has it
        rings = (np.array(ring, float).reshape(-1, 2) for ring in listed)
        return shapely.GeometryCollection(list(map(_polygon, rings)))
    (height, width), counts = segment["size"], segment["counts"]
    _check_size(name, height, width, grid)
    runs = np.array(list(_unpacked(counts)) if isinstance(counts, str) else counts)
    if runs.sum() != height * width:
        raise ValueError("the run lengths do not add up to the picture")
    # Only the columns that it spans: a picture may hold thousands of small things.
    left, last = runs[0] // height, (runs[: len(runs) // 2 * 2].sum() - 1) // height
    edges = np.cumsum(runs).clip(left * height, max(last + 1, left) * height)
    mask = np.repeat(np.arange(len(runs)) % 2 == 1, np.diff(edges, prepend=left * height))
    return _outline(mask.reshape(-1, height).T, left, 0)


def _unpacked(text: str) -> Iterator[int]:
    """Signed numbers, five bits a letter. From the fourth on, each adds to the last but one."""
    runs, value, bits = list[int](), 0, 0
    for code in (ord(letter) - ord("0") for letter in text):
        value, bits = value + (code % 32 << bits), bits + 5
        if code < 32:
            value -= (code >= 16) << bits
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            yield runs[-1]
            value = bits = 0


def _outline(mask: Array, left: int, top: int) -> Any:
    if not mask.any():
        return shapely.Polygon()
    mask = np.ascontiguousarray(mask)
    parts = features.shapes(mask.view(np.uint8), mask, transform=Affine.translation(left, top))
    return shapely.MultiPolygon([shapely.geometry.shape(part) for part, _ in parts])
