"""Columns that keep the books. They say which row is which, and often give its class away.

A column is one by its name, or by naming pictures: never for regular or unique values.
"""

import re
from collections.abc import Sequence

import numpy as np

from bayesight.io.files import SUFFIXES
from bayesight.io.tables.cells import is_gap, looks_numeric
from bayesight.io.tables.table import Table
from bayesight.io.unread import UNREAD
from bayesight.types import Array

_SUBJECT = "sample|specimen|patient|subject|participant|person|speaker|animal"
_RECORD = (
    f"{_SUBJECT}|row|record|case|obs|observation|entry|item|object|image|roi|feature|field|track|"
    "cell|plot|site|user|customer|client|passenger|employee|student|order|transaction|unique"
)
_NUMBER = r"no\.?|nr\.?|n[°º]|num|#|number"
# Matched against a name in lower case, with its words set apart by spaces.
_ID_WORD = re.compile(r"(.* )?(uu|gu|f|o|object)?id( .*)?")
_PLAINLY_ID = re.compile(
    rf"(uu|gu|o)id|ogc fid|({_RECORD}) ?id|(image|object|roi|table) ?({_NUMBER})|object|replicate|"
    r".*object number.*|unnamed [\d.]+|\.\.\.1|rownames|system index|level 0|file ?(name)?|"
    r"(index level|centroid|bbox) \d+"
)
# With numbers these are measurements: a post's comments, the length of a file's name.
_ID_IF_TEXT = re.compile(r"(.* )?(file ?name|path ?name)( .*)?|path|notes|comments?|remarks?")
# With fractions these may be an inner diameter, a drain current or a detector's signal.
_ID_IF_WHOLE = re.compile(r"f?id")
# Matched against the name as it is.
_CELLPROFILER = re.compile(
    r"(\w+_)?((Metadata|MD5Digest|ImageSet)_.+|(ExecutionTime|ModuleError)_\d\d.+|"
    r"Group_(Index|Number|Length))"
)
# These are identifiers only if their values differ as an identifier's do.
_PERHAPS_ID = re.compile(
    rf"(.*[ .])?(no\.?|nr\.?|n[°º]|#|name|serial|key|code)|({_RECORD}|serial) ?({_NUMBER})?|"
    r"index|idx|number|num|seq|run|label|column 1"
)
# What R, MATLAB, QGIS and Spark call a first column that had no name, as row numbers do not.
_PLACEHOLDER = re.compile(r"X(\.\d+)?|V1|Var1|[Ff]ield_?1|_c0")
# These identify a group if the rows that share a value are near copies.
_WHO = re.compile(rf"({_SUBJECT}) ?({_NUMBER}|name|code)?")
# A table of things found in pictures says which picture, which thing, and where it lay.
_PICTURE = re.compile(r"file( ?name)?|image( (number|name|id))?|img|slide|frame")
_THING = re.compile(r"object( (number|id))?|roi( id)?")
_PLACE = re.compile(
    r"(.* )?(centroid|center|centre|bbox|bounding box|location|parent)( .*)?|name|"
    r"(url|metadata) .*|[xyz]|left|top|right|bottom|angle|(.* )?orientation|on border"
)
# ImageJ puts the name of a ROI or slice after that of its picture.
_PICTURE_FILE = re.compile(rf"(?i).+({'|'.join(map(re.escape, {*SUFFIXES, *UNREAD}))})([: ].*)?")
_BINS, _SURE = 5, 1e-3


def _words(name: str) -> str:
    apart = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\s_:-]+", apart.lower()))


def bookkeeping(table: Table) -> set[str]:
    """The columns that are no evidence, however well they tell the class."""
    words = {name: _words(name) for name in table.names}
    found = {name for name, own in words.items() if _is_plainly_id(table, name, own)}
    if next(iter(words.values())) == "column 1" and "Slice" in words:  # ImageJ's results
        found.add("Slice")
    if all(any(map(kind.fullmatch, words.values())) for kind in (_PICTURE, _THING)):
        kinds = _PICTURE, _PLACE
        found |= {name for name, own in words.items() if any(k.fullmatch(own) for k in kinds)}
    return found | _earlier_answers(table.names)


def _is_plainly_id(table: Table, name: str, words: str) -> bool:
    if _ID_IF_TEXT.fullmatch(words):
        return not all(is_gap(cell) or looks_numeric(cell) for cell in set(table.texts(name)))
    if _ID_IF_WHOLE.fullmatch(words):
        return not any(looks_numeric(c) and re.search(r"[.,]0*[1-9]", c) for c in table.texts(name))
    return bool(_PLAINLY_ID.fullmatch(words) or _CELLPROFILER.fullmatch(name))


def names_pictures(cells: Sequence[str]) -> bool:
    return all(map(_PICTURE_FILE.fullmatch, set(cells)))


def _earlier_answers(names: Sequence[str]) -> set[str]:
    """The columns that `classify`, `cluster` or ilastik added, if the table is their output."""
    if "Predicted Class" in names:
        return {name for name in names if name.startswith(("Predicted Class", "Probability of "))}
    classes = [name[2:] for name in names if name.startswith("p_")]
    classified = "predicted" in names and len(classes) > 1
    if "confidence" not in names or not (classified or {"cluster", "p_1"} <= {*names}):
        return set()
    own = {"predicted", "cluster", "confidence", *(f"{x}_{c}" for c in classes for x in "pd")}
    return {name for name in names if re.sub("^(input_)+", "", name) in own}


def is_called_id(name: str) -> bool:
    return bool(_ID_WORD.fullmatch(_words(name)))


def is_only_id(name: str) -> bool:
    return bool(_ID_IF_WHOLE.fullmatch(_words(name)))


def may_be_id(name: str) -> bool:
    return bool(_PERHAPS_ID.fullmatch(_words(name)))


def may_say_who(name: str) -> bool:
    return bool(_WHO.fullmatch(_words(name)))


def is_placeholder(name: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(name))


def counts_rows(values: Array) -> bool:
    """Whether the numbers are 1, 2, 3... or 0, 1, 2... in some order."""
    return values.min() in (0, 1) and bool((np.diff(np.sort(values)) == 1).all())


def may_be_measured(table: Table, name: str, labels: Array) -> bool:
    """Whether numbers called an ID, as an inner diameter is, tell of the class.

    Numbers that were handed out one after another are an identifier even if they do.
    """
    values = table.numbers(name)
    distinct = np.unique(values[~np.isnan(values)])
    in_turn = len(distinct) < 2 or np.median(np.diff(distinct)) == 1
    return not in_turn and tells_of(values, labels)


def tells_of(values: Array, labels: Array) -> bool:
    """Pearson's test of whether the class depends on a number."""
    edges = np.unique(np.nanquantile(values, np.arange(1, _BINS) / _BINS))
    counts = np.zeros((len(edges) + 1, labels.max() + 1))
    np.add.at(counts, (edges.searchsorted(values), labels), 1)
    counts = counts[counts.any(axis=1)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    from scipy.special import chdtrc  # classifying starts faster without it

    return bool(freedom and chdtrc(freedom, np.sum((counts - expected) ** 2 / expected)) < _SURE)
