"""What bands are called, and how a scene's are chosen and matched to a model's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from bayesight.errors import InputError, MismatchError, listing
from bayesight.run import option

BandChoice = str | Sequence[int | str]
"""Numbers from 1, ranges and names: "1,2,5-7", "B04,B08" or [1, "nir"]."""

_TOKEN = re.compile(r"(?<![a-z0-9])b(?:and)?_?0*(\d{1,3}a?)(?![a-z0-9])", re.IGNORECASE)
# What software calls a band that nobody has named.
_PLACEHOLDER = re.compile(r"(band|layer|channel)[ _]?\d+", re.IGNORECASE)
# After it may come a date, a resolution or a word for a cut; any other says it is something else.
_QUALITY_NAME = re.compile(
    r"(?:^|[ _.-])(SCL|QA_PIXEL|MSK_CLASSI(?:_B00)?)"
    r"(?:[ _.-]+(?:(?!B\d)[A-Z]*\d[A-Z\d]*|(?:clip|crop|subset|stack|mosaic|resampl)[A-Z]*))*$",
    re.IGNORECASE,
)
# Landsat has only the narrow near infrared, and people number the short-wave bands.
_ALSO_CALLED = {"nir": "nir08", "swir1": "swir16", "swir2": "swir22"}


@dataclass(frozen=True)
class Band:
    position: int
    """Its number, from 1, among all the bands of the files."""
    name: str
    """What messages and reports call it."""
    description: str = ""
    token: str = ""
    """The sensor's name for it, such as B8A, found in the description or the file name."""
    date: str = ""
    """When it was taken, as 2022-04-13 or 2022-04-13T15:07, if that is known."""
    variable: str = ""
    """What it has in common with the same band of other dates."""
    common: str = ""
    """What a product says that it measures, in STAC's words: "red", "nir08"."""
    raw: bool = True
    """Whether its values are whole numbers as they are stored, with no scale or offset."""

    @property
    def lacks_metadata(self) -> bool:
        """Whether it is a product's band for which nothing states the scale and offset."""
        return bool(self.raw and self.common)


def identify(position: int, description: str, file: str = "", colour: str = "") -> Band:
    """Name a band. `file` is given when the band has a file to itself."""
    description = "" if _PLACEHOLDER.fullmatch(description) else description
    stem = file_stem(file)
    token = sensor_token(description) or sensor_token(stem)
    name = description or token or colour or stem or f"band {position}"
    return Band(position, name, description, token)


def file_stem(file: str) -> str:
    path = file.partition("?")[0] if "://" in file else file  # a query may be a key
    return path and PurePath(path).stem


def sensor_token(text: str) -> str:
    found = _TOKEN.findall(text)
    return f"B{found[-1].upper()}" if found else ""


def quality_kind(name: str) -> str:
    """Which quality band a file or a band is, by the name that its product gave it; or ""."""
    found = _QUALITY_NAME.search(name)
    return found[1].upper().removesuffix("_B00") if found else ""


def choose(bands: Sequence[Band], choice: BandChoice) -> list[int]:
    """The indices of the chosen bands, in the order given."""
    items = choice.split(",") if isinstance(choice, str) else choice
    chosen = [index for item in items for index in _find(bands, str(item).strip())]
    if not chosen or len(set(chosen)) < len(chosen):
        raise InputError(f"The bands {choice!r} must name at least one band, and each only once.")
    return chosen


def _find(bands: Sequence[Band], item: str) -> Sequence[int]:
    if span := re.fullmatch(r"([0-9]{1,9})(?: *- *([0-9]{1,9}))?", item):
        first, last = int(span[1]), int(span[2] or span[1])
        if 1 <= first <= last <= len(bands):
            return range(first - 1, last)
    if not (found := named(bands, item)):
        raise InputError(
            f"Cannot tell which band {item!r} is. The image has {_names(bands)}; "
            f"choose by name, or by number from 1 to {len(bands)}."
        )
    return found


def named(bands: Sequence[Band], word: str) -> list[int]:
    """The band that is called so, or in a series the one of each date. None if that is unclear."""
    plain = word.casefold()
    keys = [(key, plain) for key in ("name", "description", "common", "variable")]
    keys += [("token", sensor_token(word).casefold()), ("common", _ALSO_CALLED.get(plain, ""))]
    for key, text in keys:
        found = [
            i for i, band in enumerate(bands) if text and getattr(band, key).casefold() == text
        ]
        if found:
            return found if len({bands[i].date for i in found}) == len(found) else []
    return []


def match(
    wanted: Sequence[Band], offered: Sequence[Band], source_count: int, force: bool = False
) -> list[int]:
    """The index in `offered` of each wanted band: by what it measures, else by its
    description, token or position.

    `source_count` is the number of bands in the files that the wanted ones were chosen from.
    """
    named = False
    for attribute in ("common", "description", "token"):
        ours, theirs = ([getattr(b, attribute).casefold() for b in s] for s in (wanted, offered))
        if all(ours) and len(set(ours)) == len(ours) and len(set(theirs) - {""}) >= len(ours):
            if all(theirs.count(key) == 1 for key in ours):
                return [theirs.index(key) for key in ours]
            named = True
            if attribute == "common":  # the sensors differ, and may number their bands differently
                break
    indices = _by_position(wanted, offered, source_count)
    if indices and (force or not (named or _shuffled(wanted, [offered[i] for i in indices]))):
        return indices
    cure = f"Pick them with {option('bands')}."
    if indices:
        cure = f"Use {option('force', True)} to pair them in this order."
    raise MismatchError(
        f"The image's bands do not match the model's. {cure}\n"
        f"  the model: {_names(wanted)}\n  the image: {_names(offered)}"
    )


def _by_position(wanted: Sequence[Band], offered: Sequence[Band], source_count: int) -> list[int]:
    untouched = [band.position for band in offered] == list(range(1, source_count + 1))
    if untouched:
        return [band.position - 1 for band in wanted]
    return list(range(len(wanted))) if len(offered) == len(wanted) else []


def _shuffled(wanted: Sequence[Band], paired: Sequence[Band]) -> bool:
    """Whether the names that some of the bands have contradict pairing them by position."""
    return any(
        ours and theirs and ours.casefold() != theirs.casefold()
        for a, b in zip(wanted, paired, strict=True)
        for ours, theirs in [(a.token, b.token) if a.token else (a.description, b.description)]
    )


def _names(bands: Sequence[Band]) -> str:
    count = f"{len(bands)} band{'s' * (len(bands) != 1)}"
    return f"{count} ({listing((band.name for band in bands), most=16)})"
