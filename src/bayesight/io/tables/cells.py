"""What the text in a table's cells means: a number, a gap or a name."""

import itertools
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from bayesight.legend import tidy_name

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".parq", ".pq")
# How spreadsheets, R, pandas and public data sets spell "no value".
_ERRORS = {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
GAPS = frozenset({"", "na", "n/a", "<na>", "nan", "null", "?", *_ERRORS})
_NUMERIC_GAPS = GAPS | {"none", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}"}
# What begins like a formula, unless it is only a signed number or only signs.
_FORMULA = re.compile(
    r"\s*(?:[=@\uff1d\uff20\uff0b\uff0d]|[+-](?!(?:[\d.,]+(?:[eE][+-]?\d+)?%?|[+-]*|inf)\s*\Z))"
)
# A spreadsheet that expects semicolons starts cells in mid-text. There, only calls can do harm.
_BREAK, _CALL = r"(?<=[;\t\r\n])", r"(?=[ \"]*[=@+-][^;\t\r\n]{0,999}[(|])"
_INNER_FORMULA, _INNER_GUARD = re.compile(_BREAK + _CALL), re.compile(f"{_BREAK}'{_CALL}")


def _number_pattern(point: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{grouping} ']\d{{3}})+|\d+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:e[+-]?\d+| ?%)?")


# By decimal mark. Where it is unknown, a comma could mean either thing, so it is refused.
_NUMBERS = {
    ".": _number_pattern(".", ","),
    ",": _number_pattern(",", "."),
    None: _number_pattern(".", ""),
}
_MARK, _ENOUGH_VOTES = re.compile("[.,\uff0e\uff0c]"), 5000


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower().replace("\N{MINUS SIGN}", "-")


def is_blank(cell: str) -> bool:
    """Whether a cell among names is none: it is empty, or a spreadsheet's error."""
    return not cell or cell.lower() in _ERRORS


def is_gap(cell: str) -> bool:
    """Whether a cell in a column of numbers says that there is no value."""
    return _plain(cell) in _NUMERIC_GAPS


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    text = _plain(cell)
    return any(_NUMBERS[mark].fullmatch(text) for mark in ".,")


def share_a_unit(cells: Iterable[str]) -> bool:
    """Whether the cells are numbers with one currency sign or unit: "$1,400", "40.5 cm"."""
    unit = r"^[$€£¥]|(?:[$€£¥]|°?[^\W\d][\w/]{0,5}|°)$"
    filled = [cell for cell in cells if not is_gap(cell)]
    units = {"".join(re.findall(unit, cell)) for cell in filled}
    return len(units) == 1 and all(looks_numeric(re.sub(unit, "", cell)) for cell in filled)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells can only be read with; None if no cell settles it."""
    marked = map(_plain, filter(_MARK.search, cells))
    votes = (bool(_NUMBERS["."].fullmatch(t)) - bool(_NUMBERS[","].fullmatch(t)) for t in marked)
    lead = sum(itertools.islice(filter(None, votes), _ENOUGH_VOTES))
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


def inert(text: str) -> str:
    """Text that begins like a formula gets the apostrophe that spreadsheets take for "text"."""
    text = _INNER_FORMULA.sub("'", text)
    return f"'{text}" if _FORMULA.match(text) else text


def tidy(cell: str) -> str:
    """A name without the differences that nobody can see, or the apostrophe that `inert` gave."""
    name = tidy_name(_INNER_GUARD.sub("", cell))
    return name[1:].lstrip() if name.startswith("'") and _FORMULA.match(name[1:]) else name
