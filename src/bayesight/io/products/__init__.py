"""Satellite products as they are delivered: which files are the bands, and what they mean."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree.ElementTree import ParseError

from bayesight.errors import InputError
from bayesight.io.files import walk
from bayesight.io.products import landsat, sentinel2, stac
from bayesight.io.products.product import ARCHIVES, Asset, Delivery, Product

__all__ = ["Asset", "Product", "is_product", "of_band_file", "products_below", "read_products"]


def is_product(source: object) -> bool:
    """A product's folder, archive or metadata file, or a STAC item."""
    location = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    if stac.is_web(location):
        address = urlsplit(location).path.lower()
        in_api = "/items" in address and not address.endswith((".tif", ".tiff", ".jp2", ".vrt"))
        return in_api or address.endswith(("json", "/search"))
    path = Path(location)
    if os.path.isdir(location):  # noqa: PTH112 (long names of datasets)
        names = Delivery(_innermost(path)).names
        named = sentinel2.NAME.match(path.name) and ("GRANULE" in names or path.suffix == ".SAFE")
        if named or any(map(sentinel2.METADATA.match, names)):
            return True
        titles = {found[0] for found in map(_named, names) if found}
        return len(titles) == 1 and bool(landsat.product_ids(names))
    if not os.path.lexists(location):
        return False
    if path.name.lower().endswith(ARCHIVES):  # GDAL reads a few others as they are, such as SRTM's
        return bool(_named(path.name) or _reader(Delivery(path)))
    described = _describes_safe(path) or landsat.METADATA.match(path.name)
    return bool(described) or path.suffix.lower() in (".json", ".geojson")


def _reader(delivery: Delivery) -> Callable[[Delivery], Product] | None:
    if landsat.product_ids(delivery.names):
        return landsat.read_product
    return sentinel2.read_product if any(map(sentinel2.METADATA.search, delivery.names)) else None


def _named(name: str) -> re.Match[str] | None:
    return sentinel2.NAME.match(name) or landsat.NAME.match(name)


def _describes_safe(file: Path) -> bool:
    manifest = file.name == "manifest.safe" and is_product(file.parent)
    return manifest or bool(sentinel2.METADATA.match(file.name))


def _innermost(path: Path) -> Path:
    """Unpacking may leave a second folder of the product's name inside the first."""
    inner = (path / f"{_title(path)}{suffix}" for suffix in ("", ".SAFE") if _named(path.name))
    return next(filter(Path.is_dir, inner), path)


def read_products(location: str) -> list[Product]:
    """Several only for a collection of STAC items."""
    path = Path(location)
    with _naming_damage(location.partition("?")[0]):
        if found := landsat.METADATA.match(path.name):
            return [landsat.read_product(Delivery(path.parent), found["id"])]
        if stac.is_web(location) or path.suffix.lower().endswith("json"):
            return stac.read_products(location)
        delivery = Delivery(path.parent if _describes_safe(path) else _innermost(path))
        is_landsat = landsat.NAME.match(path.name)
        usual = landsat.read_product if is_landsat else sentinel2.read_product
        return [(_reader(delivery) or usual)(delivery)]


def of_band_file(location: str) -> Product | None:
    """What the product that a file belongs to says of it."""
    with _naming_damage(f"the product of {location.partition('?')[0]}"):
        product, file = landsat.of_band_file(location), Path(location)
        if product or not os.path.lexists(location):
            return product
        return stac.of_band_file(file) or sentinel2.of_band_file(file)


def products_below(folder: Path) -> tuple[list[Path], set[Path]]:
    """The products in and below a folder, and all the files there that belong to them."""
    products: list[Path] = []
    theirs: set[Path] = set()
    for parent, files in walk(folder):
        if not {*parent.parents}.isdisjoint(products) or is_product(parent):
            products += [parent] * {*parent.parents}.isdisjoint(products)
            theirs.update(files)
            continue
        # Several Landsat products may be unpacked side by side.
        described = {m["id"]: f for f in files if (m := landsat.METADATA.match(f.name))}
        products += described.values()
        for file in files:
            named = _named(file.name)
            if file.name.lower().endswith(ARCHIVES):
                with contextlib.suppress(InputError):  # damaged, and not named as a product
                    products += [file] * is_product(file)
            elif named and named[0] in described:
                theirs.add(file)
            elif stac.is_item(file):
                products.append(file)
                theirs.update(stac.files_of(file))
    unpacked = {_title(path) for path in products if not path.name.lower().endswith(ARCHIVES)}
    kept = [
        p for p in products if not (p.name.lower().endswith(ARCHIVES) and _title(p) in unpacked)
    ]
    return kept, theirs


def _title(product: Path) -> str:
    return product.name.partition(".")[0].removesuffix("_MTL")


@contextlib.contextmanager
def _naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        ParseError,
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        ArithmeticError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"The metadata of {name} is damaged or incomplete ({cause}).") from error
