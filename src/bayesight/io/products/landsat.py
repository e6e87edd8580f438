"""Landsat Collection 2, levels 1 and 2, as reflectance."""

import json
import math
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from bayesight.errors import InputError, listing
from bayesight.io.products.product import Asset, Delivery, Product

Groups = dict[str, dict[str, str]]

NAME = re.compile(r"L([COTEM])(\d\d)_L([12])[A-Z]{2}_\d{6}_(\d{4})(\d\d)(\d\d)_\d{8}_02_[A-Z\d]{2}")
BAND_FILE = re.compile(rf"(?P<id>{NAME.pattern})_(?P<kind>SR_|ST_|)B(?P<band>\d+)\.(?i:tiff?)$")
METADATA = re.compile(rf"(?P<id>{NAME.pattern})_MTL\.(txt|xml|json)$")
_OLI = {1: "coastal", 2: "blue", 3: "green", 4: "red", 5: "nir08", 6: "swir16", 7: "swir22"}
_TM = {1: "blue", 2: "green", 3: "red", 4: "nir08", 5: "swir16", 7: "swir22"}
_MSS = ("green", "red", "nir08", "nir09")
# The specification fixes these for level 2, so a band that came without its metadata has them too.
_LEVEL_2 = {"SR_": (2.75e-05, -0.2), "ST_": (0.00341802, 149.0)}


def product_ids(names: Iterable[str]) -> list[str]:
    found = (
        BAND_FILE.match(name) or METADATA.match(name) for name in map(posixpath.basename, names)
    )
    return sorted({match["id"] for match in found if match})


def read_product(delivery: Delivery, wanted: str = "") -> Product:
    """The reflective bands at 30 m: neither the panchromatic, the cirrus nor the thermal."""
    ids = [wanted] if wanted else product_ids(delivery.names)
    if len(ids) != 1:
        raise InputError(f"{delivery.path} holds {listing(ids, 3) or 'no bands'}, not one product.")
    (own,) = ids
    there = {posixpath.basename(name).upper(): name for name in delivery.names}
    groups = _metadata(delivery, own)
    kind = "SR_" if own[6] == "2" else ""
    if not (kind or groups):
        raise InputError(
            f"{delivery.path} lacks {own}_MTL.txt, which has the scale of its bands. Fetch that "
            "file, or name the band files."
        )
    files = {band: f"{own}_{kind}B{band}.TIF" for band in _common_names(own)}
    files[0] = f"{own}_QA_PIXEL.TIF"
    promised = groups.get("PRODUCT_CONTENTS", {}).values()
    files = {band: file for band, file in files.items() if file in there or file in promised}
    places = {band: delivery.location(there.get(file, file)) for band, file in files.items()}
    assets = tuple(_asset(own, kind, band, places[band], groups) for band in files if band)
    quality = ("QA_PIXEL", places[0]) if 0 in places else None
    lacking = frozenset(places[band] for band, file in files.items() if file not in there)
    return Product(str(delivery.path / wanted), _date(own), assets, quality, lacking)


def of_band_file(location: str) -> Product | None:
    """A product of this one band, if the file still has the name that it was delivered with."""
    path = Path(location.partition("?")[0])
    if not (found := BAND_FILE.match(path.name)):
        return None
    groups = _metadata(Delivery(path.parent), found["id"]) if path.is_file() else {}
    asset = _asset(found["id"], found["kind"], int(found["band"]), location, groups)
    return Product(found["id"], _date(found["id"]), (asset,))


def _date(own: str) -> str:
    return f"{own[17:21]}-{own[21:23]}-{own[23:25]}"


def _common_names(own: str) -> dict[int, str]:
    sensor, mission = own[1], int(own[2:4])
    if sensor == "M":
        return dict(enumerate(_MSS, start=4 if mission <= 3 else 1))
    return _OLI if mission >= 8 else _TM


def _asset(own: str, kind: str, band: int, location: str, groups: Groups) -> Asset:
    scale, offset = _LEVEL_2.get(kind, (1.0, 0.0))
    group = "LEVEL2_SURFACE_REFLECTANCE_PARAMETERS" if kind else "LEVEL1_RADIOMETRIC_RESCALING"
    factors = groups.get(group, {})
    if kind != "ST_" and f"REFLECTANCE_MULT_BAND_{band}" in factors:
        # Level 1 is not yet corrected for the height of the sun.
        sun = 90 if kind else float(groups["IMAGE_ATTRIBUTES"]["SUN_ELEVATION"])
        scale, offset = (
            float(factors[f"REFLECTANCE_{term}_BAND_{band}"]) / math.sin(math.radians(sun))
            for term in ("MULT", "ADD")
        )
    return Asset(location, f"B{band}", _common_names(own).get(band, ""), scale, offset, nodata=0)


def _metadata(delivery: Delivery, own: str) -> Groups:
    """The MTL in any of its three forms, or nothing if it did not come along."""
    forms = {PurePosixPath(n).suffix: n for n in delivery.names if f"{own}_MTL." in n}
    if ".xml" in forms:
        root = ElementTree.fromstring(delivery.read(forms[".xml"]))
        return {group.tag: {item.tag: item.text or "" for item in group} for group in root}
    if ".json" in forms:
        return dict(json.loads(delivery.read(forms[".json"]))["LANDSAT_METADATA_FILE"])
    groups: Groups = {}
    text = delivery.read(forms[".txt"]).decode("latin-1") if ".txt" in forms else ""
    group: dict[str, str] = {}
    for key, value in re.findall(r'(\w+) *= *"?([^"\r\n]*)', text):
        if key == "GROUP":
            group = groups.setdefault(value.strip(), {})
        else:
            group[key] = value.strip()
    return groups
