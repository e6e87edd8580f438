"""STAC items, with the eo and raster extensions, from version 0.7 to 1.1."""

import functools
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit, urlunsplit

from bayesight.errors import InputError
from bayesight.io.products import landsat, sentinel2
from bayesight.io.products.product import MOST_METADATA_BYTES, Asset, Product

Json = dict[str, Any]

_NOT_DATA = {"visual", "overview", "thumbnail", "metadata", "aot", "wvp"}
_INHERITED = ("raster:scale", "raster:offset", "nodata")
_NOT_REFLECTIVE = ("pan", "lwir")
_QUALITY = re.compile(r"(SCL|QA_PIXEL)", re.IGNORECASE)
_TOKEN = re.compile(r"(?<![A-Za-z\d])B\d+A?(?![A-Za-z\d])")
_NETWORK = ("http", "https", "s3", "gs", "az")
_SECONDS = 30


def is_web(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def is_item(file: Path) -> bool:
    """Among the other JSON files of a folder."""
    if file.suffix.lower() not in (".json", ".geojson") or not file.is_file():
        return False
    with file.open("rb") as stream:
        text = stream.read(2**20)
    return b'"stac_version"' in text and b'"assets"' in text and b'"Feature"' in text


def read_products(location: str) -> list[Product]:
    """One item, or those of an item collection, such as a search returns."""
    name = _without_secrets(location)
    text, location = _fetched(location, name)
    document = json.loads(text)
    items = document.get("features", [document])
    if not items or not all(
        isinstance(item.get("assets"), dict) and "properties" in item for item in items
    ):
        raise InputError(f"{name} is not an image, nor a STAC item with assets.")
    return [_product(i, location, f"{name} ({i['id']})" if items[1:] else name) for i in items]


def _without_secrets(location: str) -> str:
    parts = urlsplit(location)
    public = parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "", ""
    return urlunsplit(public) if is_web(location) else location


def _fetched(location: str, name: str) -> tuple[bytes, str]:
    """The document, and where it came from after any redirection."""
    import http.client  # slow to import
    import urllib.request

    try:
        if not is_web(location):
            with Path(location).open("rb") as file:
                return file.read(MOST_METADATA_BYTES), location
        with urllib.request.urlopen(location, timeout=_SECONDS) as response:
            return response.read(MOST_METADATA_BYTES), response.url
    except OSError as error:
        cause = error.strerror or getattr(error, "reason", None) or repr(error)
        raise InputError(f"Cannot read {name}: {cause}.") from None
    except http.client.HTTPException as error:  # its text may hold a password
        raise InputError(f"Cannot read {name}: {type(error).__name__}.") from None


def _product(item: Json, location: str, name: str) -> Product:
    facts, offers = item["properties"], list(_offers(item, location))
    # A band may be offered at several resolutions, in two formats, and within a colour picture.
    best: dict[str, tuple[Any, ...]] = {}
    for _, wavelength, asset in sorted(offers, key=lambda offer: offer[0]):
        best.setdefault(asset.name, (wavelength, asset))
    names = dict.fromkeys(asset.name for _, _, asset in offers)
    assets = [a for _, a in sorted((best[name] for name in names), key=lambda each: each[0])]
    uses = Counter(asset.common for asset in assets)  # older items call three bands "rededge"
    assets = [
        replace(a, common=sentinel2.COMMON_NAMES.get(a.name, "") if a.common == "rededge" else "")
        if a.common and (uses[a.common] > 1 or a.common == "rededge")
        else a
        for a in assets
    ]
    masks = sorted(
        (asset.get("gsd", 0), len(key), found[1].upper(), _located(asset["href"], location))
        for key, asset in item["assets"].items()
        if (found := _QUALITY.match(key))
    )
    places = [asset.location for asset in assets] + [mask[3] for mask in masks[:1]]
    lacking = frozenset(p for p in places if "://" not in p and not os.path.lexists(p))
    date = facts.get("datetime") or facts["start_datetime"]
    return Product(name, date[:16], tuple(assets), masks[0][2:] if masks else None, lacking)


def _offers(item: Json, location: str) -> Iterator[tuple[tuple[Any, ...], float, Asset]]:
    """Each band of each asset, with its rank among those of the same name and its wavelength."""
    shared, assets = item["properties"].get("eo:bands", []), item["assets"]
    usual = {key: value for key, value in item["properties"].items() if key in _INHERITED}
    spectral = any(_bands(asset, shared) for asset in assets.values())
    for key, asset in assets.items():
        image = re.search("tiff|jp2", asset.get("type", asset["href"]).lower() + "f")
        if _NOT_DATA & {key.lower(), *asset.get("roles", ())} or _QUALITY.match(key):
            continue
        listed = asset.get("raster:bands") or asset.get("bands") or ()
        unnamed = [Json()] * (len(listed) or 1) * bool(image)
        bands = _bands(asset, shared) if spectral else unnamed
        for index, band in enumerate(bands):
            stored: Json = [*listed[index:], {}][0]
            # Version 1.1 puts a prefix on the names, and lets an item or asset speak for its bands.
            facts = {k.rpartition(":")[2]: v for k, v in (usual | asset | stored | band).items()}
            common = facts.get("common_name") or ""
            if not common.startswith(_NOT_REFLECTIVE):
                place = _located(asset["href"], location)
                own = (stored | band).get("name") or key + f" {index + 1}" * (len(bands) > 1)
                file = Path(urlsplit(place).path).name if len(bands) == 1 else ""
                name = [*_TOKEN.findall(own), *_TOKEN.findall(file)[-1:], own][0]
                scale, offset, nodata = _scaling(facts, item["properties"], place)
                size = facts.get("spatial_resolution") or facts.get("gsd") or 0
                rank = len(bands) > 1, size, "jp2" in place.lower()
                at = index if spectral or listed else None
                found = Asset(place, name, common, scale, offset, nodata, at)
                yield rank, facts.get("center_wavelength") or 0, found


def _bands(asset: Json, shared: list[Json]) -> list[Json]:
    """The spectral ones. Before version 1.0 an asset has their numbers in the item's list."""
    listed = [shared[b] if isinstance(b, int) else b for b in asset.get("eo:bands", [])]
    unified = [asset | band for band in asset.get("bands", [{}])]
    spectral = any(key in ("eo:common_name", "eo:center_wavelength") for b in unified for key in b)
    return listed or unified * spectral


def _scaling(band: Json, item: Json, location: str) -> tuple[float, float, float | None]:
    scale, offset, nodata = band.get("scale"), band.get("offset") or 0, band.get("nodata")
    if scale is None and (baseline := item.get("s2:processing_baseline")):
        scale, offset, nodata = 1e-4, -0.1 * (float(baseline) >= 4), 0
    elif scale is None and (product := landsat.of_band_file(location)):
        scale, offset, nodata = product.assets[0].scale, product.assets[0].offset, 0
    # Earth Search took the offset out of its GeoTIFFs, and still lists it.
    applied = item.get("earthsearch:boa_offset_applied") or item.get("sentinel:boa_offset_applied")
    offset = 0 if applied and "jp2" not in location.lower() else offset
    return float(scale or 1), float(offset), None if nodata is None else float(nodata)


def _located(href: str, item: str) -> str:
    """A file that was downloaded along with its item is read there."""
    if is_web(item):
        address = urljoin(item, href)
        if urlsplit(address).scheme not in _NETWORK:
            raise InputError(f"{_without_secrets(item)} names a file on this machine: {href}.")
        return address
    folder, parts = Path(item).parent, urlsplit(href)
    if parts.scheme in _NETWORK:
        beside = folder / Path(unquote(parts.path)).name
        return str(beside) if beside.is_file() else href
    plain = folder / href.removeprefix("file://")
    return str(plain if plain.exists() else folder / unquote(href.removeprefix("file://")))


def of_band_file(file: Path) -> Product | None:
    """A product of this one band, if an item beside the file names it."""
    file = Path(os.path.normpath(file))
    item = _items_by_file(file.parent, file.parent.stat().st_mtime_ns).get(file)
    for product in read_products(str(item)) if item else ():
        if own := [a for a in product.assets if Path(os.path.normpath(a.location)) == file]:
            return Product(product.name, product.date, (own[0],))
    return None


@functools.lru_cache(maxsize=8)  # a folder may hold thousands of each
def _items_by_file(folder: Path, version: int) -> dict[Path, Path]:
    return {file: item for item in filter(is_item, folder.glob("*json")) for file in files_of(item)}


def files_of(file: Path) -> list[Path]:
    """All the assets of the items in a file, thumbnails too."""
    hrefs = re.findall(r'"href"\s*:\s*"([^"]+)"', file.read_text("utf-8", "replace"))
    return [Path(os.path.normpath(_located(href, str(file)))) for href in hrefs]
