"""OME-XML: what each page of an OME-TIFF holds."""

import math
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from bayesight.io.formats.header import PixelSize

AXES = {"C": "channels", "Z": "depths", "T": "times"}


class Plane(NamedTuple):
    image: int
    place: dict[str, int]
    """Its index along each of `AXES`."""
    channels: tuple[str, ...]
    """The names of all its image's channels."""
    pixel_size: PixelSize | None


def ome_planes(xml: str, path: Path, count: int) -> dict[int, Plane]:
    """The plane on each of this file's `count` pages. A set may spread one image over files."""
    root = ElementTree.fromstring(xml)
    own = root.get("UUID")
    if (elsewhere := root.find("{*}BinaryOnly")) is not None:
        root = _companion(path.with_name(PureWindowsPath(elsewhere.get("MetadataFile", "?")).name))
    planes: dict[int, Plane] = {}
    files = {(uuid.text, uuid.get("FileName")) for uuid in root.iterfind(".//{*}TiffData/{*}UUID")}
    # Files get renamed, so the name counts only where the identifier finds nothing.
    mine = {text for text, _ in files if text == own or len(files) == 1}
    mine = mine or {text for text, name in files if name == path.name}
    for image, pixels in enumerate(root.iterfind("{*}Image/{*}Pixels")):
        names = tuple(each.get("Name", "").strip() for each in pixels.iterfind("{*}Channel"))
        for page, place in _places(pixels, len(names), mine, count):
            planes.setdefault(page, Plane(image, place, names, _pixel_size(pixels)))
    return planes


def _companion(path: Path) -> ElementTree.Element:
    """The file that holds a set's description, or an empty one if it was not copied along."""
    import tifffile

    if not path.is_file():
        return ElementTree.Element("OME")
    xml = tifffile.tiffcomment(path) if ".tif" in path.suffix.lower() else path.read_bytes()
    return ElementTree.fromstring(xml or "<OME/>")


def _places(
    pixels: ElementTree.Element, channels: int, mine: set[str | None], count: int
) -> Iterator[tuple[int, dict[str, int]]]:
    axes = pixels.get("DimensionOrder", "XYCZT")[:1:-1]  # the slowest first
    sizes = {axis: int(pixels.get(f"Size{axis}", 1)) for axis in axes}
    sizes["C"] = channels or sizes["C"]  # the samples of a colour page are one channel
    shape = [sizes[axis] for axis in axes]
    for run in pixels.iterfind("{*}TiffData"):
        if (file := run.findtext("{*}UUID")) is not None and file not in mine:
            continue
        page = int(run.get("IFD", 0))
        first = int(np.ravel_multi_index([int(run.get(f"First{a}", 0)) for a in axes], shape))
        length = int(run.get("PlaneCount", 1 if "IFD" in run.attrib else count))
        for step in range(min(length, count - page, math.prod(shape) - first)):
            indices = map(int, np.unravel_index(first + step, shape))
            yield page + step, dict(zip(axes, indices, strict=True))


def _pixel_size(pixels: ElementTree.Element) -> PixelSize | None:
    x, y = (float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "XY")
    unit = pixels.get("PhysicalSizeXUnit", "µm")
    down = (y, pixels.get("PhysicalSizeYUnit", "µm")) if y > 0 else (x, unit)
    return PixelSize.stated(x, unit, *down) if x > 0 and unit != "pixel" else None
