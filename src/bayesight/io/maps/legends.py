"""Class names and colours as a map carries them: in its own tags, and in GDAL's side file."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

import rasterio.shutil
from rasterio.io import MemoryFile

from bayesight.io.raster.gdal import open_dataset, quietly, reading
from bayesight.io.raster.rasters import Raster
from bayesight.legend import Legend, rgb_colour

SIDE_SUFFIX = ".aux.xml"
_TAG = re.compile(r"CLASS_(-?[0-9]+)_(NAME|COLOUR)")
# Field name, type and usage, as GDAL numbers them.
_TABLE_FIELDS = (("Value", 0, 5), ("Class", 2, 2), ("Red", 0, 6), ("Green", 0, 7), ("Blue", 0, 8))
_GENERIC, _NAME_USAGE, _VALUE_USAGE, _TEXT_TYPE = "0", "2", "5", "2"
_VALUE_TITLE = re.compile(r"value|code|^(class)?_?id$", re.IGNORECASE)
_NAME_TITLE = re.compile(r"name|class|label|cover|categor", re.IGNORECASE)
_MOST_CATEGORIES = 2**16


def legend_tags(legend: Legend) -> dict[str, str]:
    tags: dict[str, str] = {}
    for class_id, name, colour in zip(legend.ids, legend.names, legend.colours, strict=True):
        tags |= {f"CLASS_{class_id}_NAME": name, f"CLASS_{class_id}_COLOUR": colour}
    return tags


def stored_legend(raster: Raster) -> tuple[dict[int, str], dict[int, str]]:
    """The names and colours by class id that a raster's tags, header or side file hold."""
    names, colours = _category_names(raster.name), {}
    for key, text in raster.tags.items():
        if tag := _TAG.fullmatch(key):
            if tag[2] == "NAME":
                names[int(tag[1])] = text
            elif re.fullmatch("#[0-9a-f]{6}", text):
                colours[int(tag[1])] = text
    return names, colours


def _category_names(file: str) -> dict[int, str]:
    """Rasterio shows no categories, but a VRT copy lists them, wherever the format keeps them."""
    if not os.path.isfile(file):  # noqa: PTH113 (long URLs)
        return {}
    with reading(file), open_dataset(Path(file)) as dataset, MemoryFile(ext=".vrt") as copy:
        with quietly():
            rasterio.shutil.copy(dataset, copy.name, driver="VRT")
        # A description or tag in an old encoding must not cost the names.
        root = ElementTree.fromstring(copy.read().decode(errors="replace"))
    categories = root.iterfind("VRTRasterBand[1]/CategoryNames/Category")
    names = {class_id: each.text for class_id, each in enumerate(categories) if each.text}
    table = root.find("VRTRasterBand/GDALRasterAttributeTable")
    return names or ({} if table is None else _table_names(table))


def _table_names(table: ElementTree.Element) -> dict[int, str]:
    """With no column of values, as in an ERDAS file, a row's number is its value."""
    usages = _usages(table.findall("FieldDefn"))
    rows = [[cell.text or "" for cell in row] for row in table.iterfind("Row")]
    if _NAME_USAGE not in usages:
        return {}
    keys = [
        row[usages.index(_VALUE_USAGE)] if _VALUE_USAGE in usages else str(i)
        for i, row in enumerate(rows)
    ]
    names = (row[usages.index(_NAME_USAGE)].strip() for row in rows)
    return {int(k): name for k, name in zip(keys, names, strict=True) if name and k.isdecimal()}


def _usages(fields: list[ElementTree.Element]) -> list[str]:
    """Where no column is marked as the values or the names, as ArcGIS leaves them, titles tell."""
    usages = [field.findtext("Usage", _GENERIC) for field in fields]
    for usage, text, title in (
        (_VALUE_USAGE, False, _VALUE_TITLE),
        (_NAME_USAGE, True, _NAME_TITLE),
    ):
        free = [
            i
            for i, field in enumerate(fields)
            if usages[i] == _GENERIC and (field.findtext("Type") == _TEXT_TYPE) == text
        ]
        titled = [i for i in free if title.search(fields[i].findtext("Name", ""))]
        if usage not in usages and (found := titled or (free if text and len(free) == 1 else [])):
            usages[found[0]] = usage
    return usages


def write_side_file(path: Path, legend: Legend) -> None:
    """Add the categories and attribute table, where QGIS looks for names, to a side file."""
    root = ElementTree.parse(path).getroot() if path.exists() else ElementTree.Element("PAMDataset")
    band = root.find("PAMRasterBand")
    if band is None:
        band = ElementTree.SubElement(root, "PAMRasterBand", band="1")
    describe_classes(band, legend)
    ElementTree.ElementTree(root).write(path, encoding="utf-8")


def describe_classes(band: ElementTree.Element, legend: Legend) -> None:
    """Side files and VRTs describe a band in the same words."""
    printable = ["".join(filter(str.isprintable, name)) for name in legend.names]
    if min(legend.ids) >= 0 and max(legend.ids) < _MOST_CATEGORIES:
        categories = ElementTree.SubElement(band, "CategoryNames")
        names = dict(zip(legend.ids, printable, strict=True))
        for class_id in range(max(legend.ids) + 1):
            ElementTree.SubElement(categories, "Category").text = names.get(class_id, "")

    table = ElementTree.SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    for index, definition in enumerate(_TABLE_FIELDS):
        field = ElementTree.SubElement(table, "FieldDefn", index=str(index))
        for tag, value in zip(("Name", "Type", "Usage"), definition, strict=True):
            ElementTree.SubElement(field, tag).text = str(value)
    for index, name in enumerate(printable):
        row = ElementTree.SubElement(table, "Row", index=str(index))
        for value in (legend.ids[index], name, *rgb_colour(legend.colours[index])):
            ElementTree.SubElement(row, "F").text = str(value)
