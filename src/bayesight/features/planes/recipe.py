"""Lists of features: made from what users ask for, and stored in models."""

import re
from collections.abc import Sequence

from bayesight.errors import InputError, LimitError, listing
from bayesight.features.planes.basis import COMPONENTS, Basis
from bayesight.features.planes.canvas import MOST_SCALE, Feature, Filtered, Ratio
from bayesight.features.planes.request import NAMES, PER_BAND, RATIOS, REDUCTIONS, Request
from bayesight.run import option

MOST_PLANES = 256
SCALES = (1.0, 2.0, 4.0)


def resolve(
    request: Request, basis: Basis, band_names: Sequence[str], spectrum: Filtered | None = None
) -> tuple[Feature, ...]:
    """The features asked for. Per-band filters work on the first reduction named, if any.

    A model's `spectrum` comes first, unless a reduction stands in for it.
    """
    reductions = [_reduction(*word, basis) for word in request if word[0] in REDUCTIONS]
    bands = Filtered("value", "bands", len(basis.bands))
    base = reductions[0] if reductions else spectrum or bands
    found: list[Feature] = [base] if spectrum else []
    for name, detail in request:
        if name == "bands":
            found.append(bands)
        elif name in REDUCTIONS:
            found.append(_reduction(name, detail, basis))
        elif name in RATIOS:
            alone = [each for each, _ in request].count(name) == 1
            found.append(_ratio(name, detail, band_names, alone))
        elif name in NAMES:
            source = (base.source, base.count) if name in PER_BAND else ("pca", 1)
            found += [Filtered(name, *source, scale) for scale in _scales(name, detail)]
    features = tuple(dict.fromkeys(found))
    if (count := len(plane_names(features, basis, band_names))) > MOST_PLANES:
        raise LimitError(
            f"These features make {count} planes, and the limit is {MOST_PLANES}. "
            "Name one scale (smooth:2), or reduce the bands first (pca:5)."
        )
    return features


def plane_names(features: Sequence[Feature], basis: Basis, band_names: Sequence[str]) -> list[str]:
    return [name for feature in features for name in feature.names(basis, band_names)]


def _reduction(name: str, detail: str, basis: Basis) -> Filtered:
    if name not in basis.axes:
        raise InputError(f"Fisher's axes need classes to tell apart: give {option('labels')}.")
    most = basis.size(name)
    if detail and not (detail.isdecimal() and 1 <= int(detail) <= most):
        raise InputError(f"Cannot make {name}:{detail}. This image has from 1 to {most} such axes.")
    return Filtered("value", name, int(detail) if detail else min(most, COMPONENTS))


def _scales(name: str, detail: str) -> Sequence[float]:
    if not detail:
        return SCALES
    pattern, least = (r"\d+", 1) if name == "texture" else (r"\d*\.?\d+", 0.5)
    if not (re.fullmatch(pattern, detail) and least <= float(detail) <= MOST_SCALE):
        number = "whole number" if name == "texture" else "number"
        raise InputError(
            f"Cannot make {name}:{detail}. The scale is a {number} of pixels from {least} to "
            f"{MOST_SCALE}."
        )
    return [float(detail)]


def _ratio(name: str, detail: str, band_names: Sequence[str], alone: bool) -> Ratio:
    if not detail and name == "ndvi":
        raise InputError(
            f"Cannot tell which of {listing(band_names)} are near infrared and red. "
            "Name or number them in that order, such as ndvi:4/3."
        )
    if len(pair := detail.split("/")) != 2:
        raise InputError(f"Name two bands after {name}, such as {name}:4/3.")
    plus, minus = (_band(word.strip(), band_names) for word in pair)
    a, b = band_names[plus], band_names[minus]
    return Ratio("NDVI" if name == "ndvi" and alone else f"({a} - {b}) / ({a} + {b})", plus, minus)


def _band(word: str, band_names: Sequence[str]) -> int:
    folded = [name.casefold() for name in band_names]
    if folded.count(word.casefold()) == 1:
        return folded.index(word.casefold())
    if word.isdecimal() and 1 <= int(word) <= len(band_names):
        return int(word) - 1
    raise InputError(f"There is no band {word!r}. Give a number or one of {listing(band_names)}.")


def can_supply(features: Sequence[Feature], basis: Basis, n_bands: int) -> bool:
    """Whether features that a file names can be made from these bands."""
    ratios = {band for f in features if isinstance(f, Ratio) for band in (f.plus, f.minus)}
    return ratios | set(basis.bands.tolist()) <= set(range(n_bands)) and all(
        1 <= f.count <= basis.size(f.source) for f in features if isinstance(f, Filtered)
    )
