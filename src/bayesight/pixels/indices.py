"""Which bands a ratio such as NDVI is made of, on each date."""

from collections.abc import Sequence

from bayesight.errors import warn
from bayesight.features.planes.request import RATIOS, Request
from bayesight.io.scenes.bands import Band, named


def with_bands_found(request: Request, bands: Sequence[Band]) -> Request:
    """Each ratio with the names of its bands, and once for every date that has both."""
    found: list[tuple[str, str]] = []
    for name, detail in request:
        words = [tuple(detail.split("/"))] if detail else _choices(bands) * (name == "ndvi")
        pairs = (_pairs(each, bands) for each in words if name in RATIOS and len(each) == 2)
        found += [(name, pair) for pair in next(filter(None, pairs), [detail])]
    return tuple(found)


def _choices(bands: Sequence[Band]) -> list[tuple[str, ...]]:
    tokens = {band.token for band in bands}
    # B4 is red on some Landsats and infrared on others, and a spectrometer numbers on past B12.
    sentinel = tokens & {"B8A", "B12"} or any(band.description == "B08" for band in bands)
    return [("nir", "red"), *[("B8", "B4")] * bool(sentinel and "B13" not in tokens)]


def _pairs(words: Sequence[str], bands: Sequence[Band]) -> list[str]:
    plus, minus = ([bands[i] for i in named(bands, word.strip())] for word in words)
    if plus and minus and any(band.lacks_metadata for band in plus + minus):
        warn(
            "The ratio is of stored numbers, as the product's metadata is not with its bands. It "
            "is too near 0 if they have an offset, as Landsat's level 1 has, and Sentinel-2 "
            "processed since January 2022. Put the MTL or MTD_MSIL file beside them."
        )
    if len(plus) == len(minus) == 1:
        return [f"{plus[0].name}/{minus[0].name}"]
    return [f"{a.name}/{b.name}" for a in plus for b in minus if a.date == b.date]
