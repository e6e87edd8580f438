"""What the text in a table's cells means: a number, a gap or a name."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# How spreadsheets, R, pandas and public data sets spell "no value".
GAPS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"})
_NUMERIC_GAPS = GAPS | {"none", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}"}


def _number_pattern(point: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{grouping} ']\d{{3}})+|\d+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:e[+-]?\d+| ?%)?")


# By decimal mark. Where it is unknown, a comma could mean either thing, so it is refused.
_NUMBERS = {
    ".": _number_pattern(".", ","),
    ",": _number_pattern(",", "."),
    None: _number_pattern(".", ""),
}


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower().replace("\N{MINUS SIGN}", "-")


def is_gap(cell: str) -> bool:
    """Whether a cell in a column of numbers says that there is no value."""
    return _plain(cell) in _NUMERIC_GAPS


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    text = _plain(cell)
    return any(_NUMBERS[mark].fullmatch(text) for mark in ".,")


def has_unit(cell: str) -> bool:
    """Whether a cell is a number with a currency sign or a unit: "$1,400", "40.5 cm"."""
    bare = re.sub(r"^[$€£¥]\s*|\s*(?:[$€£¥]|°?[^\W\d][\w/]{0,5}|°)$", "", cell.strip())
    return bare != cell.strip() and looks_numeric(bare)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells can only be read with; None if no cell settles it."""
    lead = 0
    for text in map(_plain, cells):
        lead += bool(_NUMBERS["."].fullmatch(text)) - bool(_NUMBERS[","].fullmatch(text))
    return None if not lead else "." if lead > 0 else ","


def number_text(cell: str, decimal: str | None) -> str:
    """A cell as `float` reads it, "nan" for a gap. Raises ValueError for anything else."""
    text = _plain(cell)
    if text in _NUMERIC_GAPS:
        return "nan"
    if not _NUMBERS[decimal].fullmatch(text):
        raise ValueError(cell)
    ungrouped = re.sub(r"[ '.]" if decimal == "," else r"[ ',]", "", text)
    return ungrouped.replace(",", ".").replace("%", "e-2")


def as_text(value: Any) -> str:
    """A typed cell as a CSV would hold it: 1.0 is "1", and every kind of null is empty."""
    if isinstance(value, str):
        return value
    text = str(value)
    if text in ("None", "nan", "NaT", "<NA>"):
        return ""
    return text.removesuffix(".0") if isinstance(value, float) else text


def tidy(cell: str) -> str:
    """A name without the differences that nobody can see."""
    return unicodedata.normalize("NFC", cell).strip().strip("\0")


def folded(name: str) -> str:
    """What is left of a name when letter case, width and spacing do not count."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())
