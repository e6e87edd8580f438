"""The header of a TIFF, with what ImageJ, OME and slide scanners write into it."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from bayesight.io.formats.decoding import ORIENTATIONS, naming_damage
from bayesight.io.formats.header import Directory, Header, PixelSize
from bayesight.io.formats.ome import AXES, Plane, ome_planes

_GEOTIFF_TAGS = ("ModelPixelScaleTag", "ModelTransformationTag")
_GREY = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.PALETTE)
_CONVERTED = (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB)
_IMAGEJ_AXES = {"channels": "channels", "slices": "depths", "frames": "times"}
_MICRONS = ("micron", "microns", "um", "\\u00B5m", "µm")
# Fiji labels slices "c:1/3 - FILE", which names no channel and differs from file to file.
_SLICE_NUMBER = re.compile(r"[czt]:\d+/\d+")
_APERIO_MICRONS = re.compile(r"^Aperio.*\|MPP = ([\d.]+)", re.DOTALL)
_QPTIFF_NAME = re.compile(r"PerkinElmer-QPI.*?<Name>([^<]*)</Name>", re.DOTALL)


def tiff_header(path: Path) -> Header:
    # Told of no microscope's conventions, tifffile gives every page its own tags.
    with naming_damage(path), tifffile.TiffFile(path, is_lsm=False, is_scanimage=False) as tiff:
        every: list[Any] = [page.aspage() for page in tiff.pages]
        full = [page for page in every if not (page.is_reduced or page.is_mask)] or every[:1]
        # Not every writer marks its thumbnails and labels as such, or puts them last.
        first = full[0] if tiff.is_ome else max(full, key=lambda page: math.prod(_size(page)))
        alike = [page for page in full if _size(page) == _size(first)]
        tag = first.tags.valueof("Orientation", 1)
        placed = any(name in first.tags for name in _GEOTIFF_TAGS)
        tag = 1 if tag not in ORIENTATIONS or placed else tag
        across, down = first.resolution
        microns = _APERIO_MICRONS.search(first.description)
        header = Header(
            _size(first),
            int(tag),
            colour=first.photometric not in _GREY,
            # GDAL converts these with libtiff, which applies half of any orientation.
            shallow=first.photometric in _CONVERTED and len(every) == 1 and tag != 1,
            premultiplied=EXTRASAMPLE.ASSOCALPHA in first.extrasamples,
            intensities=tiff.is_imagej or tiff.is_ome or tiff.is_stk or tiff.is_metaseries,
            pages=tuple(Directory(page.offset, _own_name(page)) for page in alike),
            stack={"pages": len(alike)},
            pixel_size=microns and PixelSize(float(microns[1]), float(microns[1]), "µm"),
            aspect=down / across if across and down else 1.0,
        )
        if planes := _planes(tiff, path, len(every)):
            header = _as_ome(header, alike, planes)
        elif tiff.is_imagej:
            header = _as_imagej(header, tiff.imagej_metadata or {}, (across, down))
        elif len(alike) > 1 or tiff.is_stk:
            header = _as_series(header, tiff.series[0])
    return _as_displayed(_settled(header))


def _size(page: Any) -> tuple[int, int]:
    return page.imagelength, page.imagewidth


def _own_name(page: Any) -> tuple[str, ...]:
    found = _QPTIFF_NAME.search(page.description)
    return (found[1].strip(),) if found else ()


def _planes(tiff: tifffile.TiffFile, path: Path, count: int) -> dict[int, Plane]:
    try:
        return ome_planes(tiff.ome_metadata, path, count) if tiff.ome_metadata else {}
    except ElementTree.ParseError:  # its pages are whole, and only lack names
        return {}


def _as_ome(header: Header, pages: Sequence[Any], planes: dict[int, Plane]) -> Header:
    own = [(page, planes[page.index]) for page in pages if page.index in planes]
    if not own:
        return header
    named = []
    for page, plane in own:
        in_samples = page.samplesperpixel > 1  # whose channels then are all on the one page
        names = plane.channels if in_samples else plane.channels[plane.place["C"] :][:1]
        named.append(Directory(page.offset, names if len(names) == page.samplesperpixel else ()))
    stack = {name: len({plane.place[axis] for _, plane in own}) for axis, name in AXES.items()}
    images, several = len({plane.image for _, plane in own}), ""
    # Some exporters make an image of each channel, and then the names differ.
    if images > 1 and len({page.names for page in named} - {(), ("",)}) == len(named):
        stack = {"channels": len(named)}
    elif images > 1:
        several = (
            f"holds {images} images, such as stage positions. Export each to a file of its own, "
            "and give their folder."
        )
    size = own[0][1].pixel_size
    return replace(header, pages=tuple(named), stack=stack, several=several, pixel_size=size)


def _as_imagej(header: Header, facts: dict[str, Any], resolution: tuple[float, float]) -> Header:
    pages, labels, unit = header.pages, facts.get("Labels"), str(facts.get("unit", "pixel"))
    if (promised := int(facts.get("images", 1))) > len(pages):
        several = (
            f"is an ImageJ stack of {promised} planes, of which only {len(pages)} can be read, as "
            "happens past 4 GB. Export it as OME-TIFF."
        )
        header = replace(header, several=several)
    if isinstance(labels, list) and len(labels) == len(pages) > 1:
        names = ("" if _SLICE_NUMBER.match(each) else each.partition("\n")[0] for each in labels)
        pages = tuple(
            Directory(page.offset, (name,)) for page, name in zip(pages, names, strict=True)
        )
    if not unit.startswith("pixel") and all(resolution):
        units = ["µm" if each in _MICRONS else each for each in (unit, facts.get("yunit", unit))]
        size = PixelSize.stated(1 / resolution[0], units[0], 1 / resolution[1], units[1])
        header = replace(header, pixel_size=size)
    stack = {name: int(facts[key]) for key, name in _IMAGEJ_AXES.items() if key in facts}
    return replace(header, pages=pages, stack=stack or header.stack)


def _as_series(header: Header, series: Any) -> Header:
    """By the conventions of the other programs that tifffile knows."""
    sizes = zip(series.axes, series.shape, strict=True)
    stack = {AXES.get(axis, "pages"): n for axis, n in sizes if axis not in "YXS" and n > 1}
    if (planes := math.prod(stack.values())) > len(header.pages) == 1:
        several = f"has {planes} planes on one page, as MetaMorph writes. Export it as OME-TIFF."
        return replace(header, several=several)
    return replace(header, stack=stack) if len(stack) > 1 or planes == len(header.pages) else header


def _settled(header: Header) -> Header:
    stack = {axis: count for axis, count in header.stack.items() if count > 1}
    names = {page.names for page in header.pages} - {(), ("",)}
    if "pages" in stack and len(names) == len(header.pages):
        stack = {"channels": len(names)}
    if len(stack) > 1 and not header.several:
        sizes = " x ".join(f"{count} {axis}" for axis, count in sorted(stack.items(), reverse=True))
        several = f"is a stack of {sizes}. Export the channels of one plane, or a projection."
        return replace(header, several=several)
    if len(names) < len(header.pages):  # the depths of one channel all bear its name
        header = replace(header, pages=tuple(Directory(page.offset) for page in header.pages))
    size = header.pixel_size
    return replace(header, stack=stack, aspect=size.x / size.y if size else header.aspect)


def _as_displayed(header: Header) -> Header:
    if ORIENTATIONS[header.orientation][1] % 2 == 0:
        return header
    size = header.pixel_size and PixelSize(*header.pixel_size[1::-1], header.pixel_size.unit)
    return replace(header, shape=header.shape[::-1], pixel_size=size, aspect=1 / header.aspect)
