"""Labels as polygons, lines or points with a class field."""

import contextlib
import json
import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely

from bayesight.errors import InputError, listing, warn
from bayesight.io.labels.base import CONTESTED, UNLABELLED, Labels, LabelTile, check_class_count
from bayesight.io.raster.grid import Window
from bayesight.io.tables.cells import as_text, tidy
from bayesight.io.tables.classes import ClassReading
from bayesight.io.vector.shapes import Burner, PlacedShapes
from bayesight.legend import Legend, hex_colour, name_key
from bayesight.run import option
from bayesight.types import Array

_CLASS = r"class(ification)?|label|category|land_?cover"
_CLASS_FIELD = re.compile(rf"({_CLASS})_?(id|name|code|value)?|reference", re.IGNORECASE)
_ID_FIELD = re.compile(rf"({_CLASS}|.*[_ ]|grid)?(id|code)|({_CLASS})_?(value)?", re.IGNORECASE)
_NAME_FIELD = re.compile(
    rf"({_CLASS}|.*[_ ])?(name|{_CLASS}|cover|land_?use|type|legend|desc(ription)?)", re.IGNORECASE
)
_HEX_COLOUR = re.compile(r"#[0-9a-f]{6}", re.IGNORECASE)


class VectorLabels(Labels):
    """A field that is called an id or a name, and agrees with the class field, supplies them."""

    def __init__(self, features: PlacedShapes, field: str | None, reading: ClassReading) -> None:
        self.name = features.name
        fields = {name: list(map(_text, values)) for name, values in features.fields.items()}
        fields = _with_objects_unpacked(fields)
        field = _class_field(list(fields), field or features.class_field, self.name)
        indices, names = reading.classes(fields[field], f"the field {field!r} of {self.name}")
        given = indices >= 0
        if len(given) and not given.any():
            raise InputError(f"The field {field!r} of {self.name} is empty for every feature.")
        self.blank_features = len(blank := np.unique(features.numbers[~given]))
        if len(blank):
            warn(f"Features of {self.name} with no {field!r} were left out: {listing(blank)}.")
        if features.fields[field].dtype.kind == "f" and _whole_numbers(names) is None:
            raise InputError(
                f"The field {field!r} holds fractions. Classes are whole numbers or text."
            )
        check_class_count(
            len(names), f"The field {field!r}", f"Choose another with {option('field')}."
        )
        others = {name: _of_each_class(cells, indices) for name, cells in fields.items()}
        # With one feature to a class any row number would pass, so the name must vouch for it.
        if len(np.unique(features.numbers[given])) == len(names):
            others = {n: cells for n, cells in others.items() if n.lower() not in ("id", "fid")}
        ids = self._build_legend(names, {name: own for name, own in others.items() if own})

        # In a fixed order, so that the order of the file makes no difference.
        classes = np.searchsorted(self.legend.ids, ids)[indices[given]]
        shapes = features.shapes[given]
        heights = np.zeros(len(given)) if features.heights is None else features.heights
        order = np.lexsort((*shapely.bounds(shapes).T, classes, heights[given]))
        self._heights = heights[given][order]
        self._classes = np.append(classes[order], UNLABELLED).astype(np.int16)
        self._burner, self.feature_numbers = Burner(shapes[order]), features.numbers[given][order]
        if "stratum" in fields:
            self.strata = np.array(fields["stratum"])[given][order]

    def _build_legend(self, keys: Sequence[str], others: Mapping[str, list[str]]) -> Sequence[int]:
        """Set the legend, and return the id of each of `keys`."""
        ids = _whole_numbers(keys)
        self.numbered = bool(ids)
        names, colours = [] if self.numbered else keys, list[str]()
        for field, cells in others.items():
            numbers, distinct = _whole_numbers(cells), len(set(cells)) == len(cells)
            if all(map(_HEX_COLOUR.fullmatch, cells)):
                colours = colours or [cell.lower() for cell in cells]
            elif distinct and numbers and _ID_FIELD.fullmatch(field):
                ids = ids or numbers
            elif distinct and not numbers and _NAME_FIELD.fullmatch(field):
                names = names or cells
        ids = ids or list(range(1, len(keys) + 1))
        by_id = (dict(zip(ids, cells, strict=False)) for cells in (names, colours))
        self.legend = Legend.of_ids(ids, *by_id)
        return ids

    def read(self, window: Window) -> LabelTile | None:
        near = self._burner.near(window)
        if not len(near):
            return None
        shapes = self._burner.burn(near, window)
        classes = self._classes[shapes]
        # Shapes of one height have no order, so a pixel that the other order changes is contested.
        other = near[np.lexsort((-near, self._heights[near]))]
        if (self._classes[other] != self._classes[near]).any():
            classes[classes != self._classes[self._burner.burn(other, window)]] = CONTESTED
        return LabelTile(classes, shapes)


def _class_field(fields: list[str], wanted: str | None, name: str) -> str:
    if wanted is not None:
        found = [f for f in fields if f == wanted] or [
            f for f in fields if f.lower() == wanted.lower()
        ]
    else:
        found = fields if len(fields) == 1 else list(filter(_CLASS_FIELD.fullmatch, fields))
    if len(found) != 1:
        needs = f"needs {option('field')} to say which is the class"
        problem = f"has no field {wanted!r}" if wanted else needs
        raise InputError(f"{name} {problem}. Its fields are: {listing(fields, 30) or 'none'}.")
    if wanted is None and len(fields) > 1:
        logging.getLogger("bayesight").info(f"The class of {name} is its field {found[0]!r}.")
    return found[0]


def _text(value: Any) -> str:
    plain = value.item() if isinstance(value, np.generic) else value
    return tidy(as_text(int(plain) if isinstance(plain, bool) else plain))


def _with_objects_unpacked(fields: dict[str, list[str]]) -> dict[str, list[str]]:
    unpacked = dict(fields)
    for field, cells in fields.items():
        with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError):
            classes = [_qupath_class(json.loads(cell)) if cell else ("", "") for cell in cells]
            unpacked[field], unpacked[f"{field}.color"] = map(list, zip(*classes, strict=True))
    return unpacked


def _qupath_class(saved: dict[str, Any]) -> tuple[str, str]:
    """The name and colour. A derived class has `names`, and early releases pack the colour."""
    name = saved.get("name") or ": ".join(saved["names"])
    if name == "Region*":  # a frame round other annotations, which QuPath does not learn from
        return "", ""
    packed = f"#{saved['colorRGB'] & 0xFFFFFF:06x}" if "colorRGB" in saved else ""
    return _text(name), hex_colour(saved["color"]) if "color" in saved else packed


def _of_each_class(cells: Sequence[str], classes: Array) -> list[str] | None:
    """The one value that a field has in each class; None if it varies or is empty in any."""
    pairs = sorted({(k, cell) for k, cell in zip(classes.tolist(), cells, strict=True) if k >= 0})
    values = [cell for _, cell in pairs]
    return values if len(values) == classes.max(initial=-1) + 1 and all(values) else None


def _whole_numbers(cells: Sequence[str]) -> list[int] | None:
    """None unless they are all whole numbers that a map can hold, and stay distinct as such."""
    keys = list(map(name_key, cells))
    if not all(re.fullmatch(r"-?[0-9]{1,10}", key) and abs(int(key)) < 2**31 for key in keys):
        return None
    numbers = list(map(int, keys))
    return numbers if len(set(numbers)) == len(set(keys)) else None
