"""Columns that keep the books. They say which row is which, and often give its class away.

Only a column's name can make it one: regular or unique values never do.
"""

import re
from collections.abc import Sequence

import numpy as np

from bayesight.io.tables.table import Table
from bayesight.types import Array

_SUBJECT = "sample|specimen|patient|subject|participant|person|speaker|animal"
_RECORD = (
    f"{_SUBJECT}|row|record|case|obs|observation|entry|item|object|image|roi|feature|field|track|"
    "cell|plot|site|user|customer|client|passenger|employee|student|order|transaction|unique"
)
_NUMBER = r"no\.?|nr\.?|num|#|number"
# Matched against a name in lower case, with its words set apart by spaces.
_ID_WORD = re.compile(r"(.* )?(uu|gu)?id( .*)?")
_PLAINLY_ID = re.compile(
    rf"(uu|gu|f|o)?id|ogc fid|({_RECORD}) ?id|(image|object|roi) ?({_NUMBER})|.*object number|"
    r"object|replicate|unnamed \d+|rownames|system index|(index level|centroid|bbox) \d+|"
    r"(file ?name|path ?name)( .*)?|file|path|notes|comments?|remarks?"
)
# These are identifiers only if their values differ as an identifier's do.
_PERHAPS_ID = re.compile(
    rf"(.* )?(no\.?|nr\.?|#|name|serial|key|code)|({_RECORD}) ?({_NUMBER})?|"
    r"index|idx|number|num|seq|run|label|column 1"
)
# These identify a group if the rows that share a value are near copies.
_WHO = re.compile(rf"({_SUBJECT}) ?({_NUMBER}|name|code)?")
# A table of things found in pictures says which picture, which thing, and where it lay.
_PICTURE = re.compile(r"file( ?name)?|image( (number|name|id))?|img|slide|frame")
_THING = re.compile(r"object( (number|id))?|roi( id)?")
_PLACE = re.compile(
    r"(.* )?(centroid|center|centre|bbox|bounding box|location|parent)( .*)?|metadata .*|"
    r"(url|md5 digest|execution time|module error|group) .*|"
    r"[xyz]|left|top|right|bottom|angle|(.* )?orientation|on border"
)
_BINS, _SURE = 5, 1e-3


def _words(name: str) -> str:
    apart = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\s_:-]+", apart.lower()))


def bookkeeping(names: Sequence[str]) -> set[str]:
    """The columns that are no evidence, whatever they hold."""
    words = {name: _words(name) for name in names}
    found = {name for name, own in words.items() if _PLAINLY_ID.fullmatch(own)}
    if all(any(map(kind.fullmatch, words.values())) for kind in (_PICTURE, _THING)):
        kinds = _PICTURE, _PLACE
        found |= {name for name, own in words.items() if any(k.fullmatch(own) for k in kinds)}
    return found | _earlier_answers(names)


def _earlier_answers(names: Sequence[str]) -> set[str]:
    """The columns that `classify` or `cluster` added, if the table is their output."""
    classes = [name[2:] for name in names if name.startswith("p_")]
    classified = "predicted" in names and len(classes) > 1
    if "confidence" not in names or not (classified or {"cluster", "p_1"} <= {*names}):
        return set()
    own = {"predicted", "cluster", "confidence", *(f"{x}_{c}" for c in classes for x in "pd")}
    return {name for name in names if re.sub("^(input_)+", "", name) in own}


def is_called_id(name: str) -> bool:
    return bool(_ID_WORD.fullmatch(_words(name)))


def may_be_id(name: str) -> bool:
    return bool(_PERHAPS_ID.fullmatch(_words(name)))


def may_say_who(name: str) -> bool:
    return bool(_WHO.fullmatch(_words(name)))


def counts_rows(values: Array) -> bool:
    """Whether the numbers are 1, 2, 3... or 0, 1, 2... in some order."""
    return values.min() in (0, 1) and bool((np.diff(np.sort(values)) == 1).all())


def may_be_measured(table: Table, name: str, labels: Array) -> bool:
    """Whether numbers called an ID, as an inner diameter is, tell of the class.

    Numbers that were handed out one after another are an identifier even if they do.
    """
    values = table.numbers(name)
    distinct = np.unique(values[~np.isnan(values)])
    return (
        np.median(np.diff(distinct)) > 1 and tells_of(values, labels)
        if len(distinct) > 1
        else False
    )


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
