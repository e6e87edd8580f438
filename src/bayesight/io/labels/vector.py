"""Labels as polygons, lines or points with a class field."""

import json
import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely

from bayesight.errors import InputError, listing, warn
from bayesight.io.labels.base import CONTESTED, UNLABELLED, Labels, LabelTile, check_class_count
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.tables.cells import tidy
from bayesight.io.vector.shapes import Burner, read_features
from bayesight.legend import Legend, hex_colour, name_key
from bayesight.types import Array, PathLike

_CLASS_FIELD = re.compile(
    r"(class(ification)?|label|category|land_?cover)_?(id|name|code)?", re.IGNORECASE
)
_NAME_FIELD = re.compile(rf"{_CLASS_FIELD.pattern}|name", re.IGNORECASE)
_HEX_COLOUR = re.compile(r"#[0-9a-f]{6}", re.IGNORECASE)

Column = list[int] | list[str]


class VectorLabels(Labels):
    """Other fields that go one to one with the class field give its ids, names and colours."""

    def __init__(self, path: PathLike, grid: Grid, field: str | None, layer: str | None) -> None:
        features = read_features(path, grid, layer)
        self.name = features.name
        fields = {name: _cells(values) for name, values in features.fields.items()}
        fields = _with_objects_unpacked(fields)
        field = _class_field(list(fields), field, self.name)
        given = np.array([cell is not None for cell in fields[field]])
        if not given.any():
            raise InputError(f"The field {field!r} of {self.name} is empty for every feature.")
        if not given.all():
            numbers = listing(np.unique(features.numbers[~given]))
            warn(f"Features of {self.name} with no {field!r} were left out: {numbers}.")
        columns = {name: _column(np.array(cells, object)[given]) for name, cells in fields.items()}
        keys = columns[field]
        if keys is None:
            raise InputError(
                f"The field {field!r} holds fractions. Classes are whole numbers or text."
            )
        check_class_count(len(set(keys)), f"The field {field!r}", "Choose another with --field.")
        usable = {name: column for name, column in columns.items() if column is not None}
        ids = self._build_legend(keys, usable, len(np.unique(features.numbers[given])))

        # In a fixed order, so that the order of the file makes no difference.
        classes, shapes = np.searchsorted(self.legend.ids, ids), features.shapes[given]
        order = np.lexsort((*shapely.bounds(shapes).T, classes))
        self._classes = np.append(classes[order], UNLABELLED).astype(np.int16)
        self._burner, self.feature_numbers = Burner(shapes[order]), features.numbers[given][order]

    def _build_legend(
        self, keys: Column, columns: Mapping[str, Column], n_features: int
    ) -> Sequence[int]:
        """Set the legend, and return each shape's class id."""
        ids: Any = keys if isinstance(keys[0], int) else None
        names: Any = keys if ids is None else None
        colours: Any = []
        n_classes = len(set(keys))
        for name, column in columns.items():
            if len(set(zip(keys, column, strict=True))) != n_classes:
                continue
            if all(_HEX_COLOUR.fullmatch(str(cell)) for cell in column):
                colours = colours or [str(cell).lower() for cell in column]
            # With one feature to a class any row number would pass, so the name must vouch for it.
            elif len(set(column)) == n_classes and (
                n_features > n_classes or _NAME_FIELD.fullmatch(name)
            ):
                ids = ids or (column if isinstance(column[0], int) else None)
                names = names or (column if isinstance(column[0], str) else None)
        self.numbered = isinstance(keys[0], int)
        if ids is None:
            rank = {name: number for number, name in enumerate(sorted(set(names)), start=1)}
            ids = [rank[name] for name in names]
        by_id = (dict(zip(ids, column or [], strict=False)) for column in (names, colours))
        self.legend = Legend.of_ids(ids, *by_id)
        return ids

    def read(self, window: Window) -> LabelTile | None:
        near = self._burner.near(window)
        if not len(near):
            return None
        shapes = self._burner.burn(near, window)
        classes = self._classes[shapes]
        if self._classes[near[0]] != self._classes[near[-1]]:
            classes[classes != self._classes[self._burner.burn(near[::-1], window)]] = CONTESTED
        return LabelTile(classes, shapes)


def _class_field(fields: list[str], wanted: str | None, name: str) -> str:
    if wanted is not None:
        found = [f for f in fields if f == wanted] or [
            f for f in fields if f.lower() == wanted.lower()
        ]
    else:
        found = fields if len(fields) == 1 else list(filter(_CLASS_FIELD.fullmatch, fields))
    if len(found) != 1:
        problem = (
            f"has no field {wanted!r}" if wanted else "needs --field to say which is the class"
        )
        raise InputError(f"{name} {problem}. Its fields are: {listing(fields, 30) or 'none'}.")
    if wanted is None and len(fields) > 1:
        logging.getLogger("bayesight").info(f"The class of {name} is its field {found[0]!r}.")
    return found[0]


def _cells(values: Array) -> list[str | float | None]:
    """Attributes as tidy text or numbers, and None where empty."""
    if values.dtype.kind in "biuf":
        return [None if np.isnan(value) else value for value in values.astype(float).tolist()]
    texts = ("" if value is None else " ".join(str(value).split()) for value in values)
    return [tidy(text) or None for text in texts]


def _with_objects_unpacked(fields: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """QuPath saves a class as {"name": "Tumor", "color": [200, 0, 0]}."""
    unpacked = dict(fields)
    for field, cells in fields.items():
        try:
            objects: list[Any] = [
                json.loads(cell) if cell is not None else {"name": None} for cell in cells
            ]
            unpacked[field] = _cells(np.array([each["name"] for each in objects], object))
            colours = [each["name"] and hex_colour(each["color"]) for each in objects]
            unpacked[f"{field}.color"] = colours
        except (ValueError, TypeError, KeyError):
            continue
    return unpacked


def _column(cells: Array) -> Column | None:
    """Whole numbers, or text with one spelling for each word; None for anything else."""
    if any(cell is None for cell in cells):
        return None
    if all(isinstance(cell, float) or re.fullmatch(r"-?[0-9]+(\.0*)?", cell) for cell in cells):
        numbers = cells.astype(float)
        whole = (numbers == numbers.round()).all() and np.abs(numbers).max() < 2**31
        return numbers.astype(int).tolist() if whole else None
    uses = Counter(cells)
    commonest = {name_key(text): text for text in sorted(uses, key=lambda t: (uses[t], t))}
    return [commonest[name_key(text)] for text in cells]
