"""Sentinel-2 L1C and L2A in the SAFE layout. Reflectance is (stored + offset) / quantification."""

import posixpath
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from bayesight.errors import InputError
from bayesight.io.products.product import Asset, Delivery, Product

# In the order of the metadata's band ids.
COMMON_NAMES = {
    **{"B01": "coastal", "B02": "blue", "B03": "green", "B04": "red", "B05": "rededge071"},
    **{"B06": "rededge075", "B07": "rededge078", "B08": "nir", "B8A": "nir08", "B09": "nir09"},
    **{"B10": "cirrus", "B11": "swir16", "B12": "swir22"},
}
NAME = re.compile(r"S2[A-D]_MSIL(1C|2A)_")
METADATA = re.compile(r"(^|/)MTD_MSIL(1C|2A)\.xml$")
BAND_FILE = re.compile(r"_(B\d[\dA]|SCL)(?:_(\d+)m)?(?:\.jp2|\.tif)?$")
_TILE_AND_DATE = re.compile(r"T\d\d[A-Z]{3}_(\d{8})")
_BASELINE = re.compile(NAME.pattern + r"\w+?_N(?P<number>\d{4})_")
# Baseline 04.00 brought the offset: to all that was sensed from this day, and reprocessed since.
_OFFSET_BASELINE, _OFFSET_DAY = "0400", "20220125"
_STEPS, _OFFSET = 10_000, -1000


def read_product(delivery: Delivery) -> Product:
    found = [name for name in delivery.names if METADATA.search(name)]
    if len(found) != 1:
        raise InputError(
            f"{delivery.path} holds {len(found)} products. Unpack it, and name them."
            if found
            else f"{delivery.path} lacks MTD_MSIL1C.xml or MTD_MSIL2A.xml, which has the scale and "
            "offset of its bands. Download the product again, or name its band files."
        )
    root, top = ElementTree.fromstring(delivery.read(found[0])), posixpath.dirname(found[0])
    finest: dict[str, tuple[int, str]] = {}
    for listed in root.iter():
        text = (listed.text or "").strip()
        if listed.tag.startswith("IMAGE_FILE") and (band := BAND_FILE.search(text)):
            # Files that were fetched one by one lie beside the metadata.
            stems = [posixpath.join(top, stem) for stem in (text, posixpath.basename(text))]
            names = [stem + suffix for stem in stems for suffix in (".jp2", ".tif")]
            own = int(band[2] or 0), next(filter(delivery.has, names), names[0])
            finest[band[1]] = min(finest.get(band[1], own), own)
    files = {band: name for band, (_, name) in finest.items()}
    assets = tuple(
        _asset(root, band, delivery.location(files[band])) for band in COMMON_NAMES if band in files
    )
    masks = files[assets[0].name].partition("/IMG_DATA")[0] + "/QI_DATA/MSK_"
    raster, gml = f"{masks}CLASSI_B00.jp2", f"{masks}CLOUDS_B00.gml"
    kind, mask = ("SCL", files["SCL"]) if "SCL" in files else ("MSK_CLASSI", raster)
    marked = kind == "SCL" or delivery.has(raster)
    return Product(
        str(delivery.path),
        _text(root, "PRODUCT_START_TIME")[:16],
        assets,
        (kind, delivery.location(mask)) if marked else None,
        frozenset(delivery.location(name) for name in files.values() if not delivery.has(name)),
        delivery.read(gml) if not marked and delivery.has(gml) else b"",
    )


def of_band_file(file: Path) -> Product | None:
    """A product of this one band. Its scale is that of metadata beside or above it, if any."""
    band = BAND_FILE.search(file.name)
    if not band or band[1] not in COMMON_NAMES:
        return None
    for folder in file.resolve().parents[:5]:
        for metadata in filter(Path.is_file, (folder / f"MTD_MSIL{n}.xml" for n in ("1C", "2A"))):
            if file.stem.encode() in (text := metadata.read_bytes()):
                root = ElementTree.fromstring(text)
                asset = _asset(root, band[1], str(file))
                return Product(str(folder), _text(root, "PRODUCT_START_TIME")[:16], (asset,))
    if not (sensed := _TILE_AND_DATE.search(file.name)):
        return None
    bare = Asset(str(file), band[1], COMMON_NAMES[band[1]])
    return Product(file.stem, "", (_as_specified(bare, file, sensed[1]),))


def _as_specified(bare: Asset, file: Path, day: str) -> Asset:
    """Scaled if its SAFE folder's name or its day settles the offset. A TIFF may have lost that."""
    baseline = next(filter(None, (_BASELINE.match(p.name) for p in file.resolve().parents)), None)
    if file.suffix != ".jp2" or not (baseline or day >= _OFFSET_DAY):
        return bare
    offset = 0 if baseline and baseline["number"] < _OFFSET_BASELINE else _OFFSET
    return replace(bare, scale=1 / _STEPS, offset=offset / _STEPS, nodata=0)


def _asset(root: ElementTree.Element, band: str, location: str) -> Asset:
    names = ("BOA_QUANTIFICATION_VALUE", "L2A_BOA_QUANTIFICATION_VALUE", "QUANTIFICATION_VALUE")
    steps, number = float(_text(root, *names)), list(COMMON_NAMES).index(band)
    # Products before baseline 04.00, of January 2022, list no offsets.
    offsets = (f".//{{*}}{tag}_ADD_OFFSET[@band_id='{number}']" for tag in ("BOA", "RADIO"))
    offset = float(next(filter(None, map(root.findtext, offsets)), 0))
    return Asset(location, band, COMMON_NAMES[band], 1 / steps, offset / steps, nodata=0)


def _text(root: ElementTree.Element, *tags: str) -> str:
    for tag in tags:
        if text := root.findtext(f".//{{*}}{tag}"):
            return text.strip()
    raise KeyError(tags[0])
