"""The labels of many images, on the sheet that holds the images."""

import os
from collections.abc import Mapping, Sequence

import numpy as np

from bayesight.errors import MismatchError
from bayesight.io.labels.base import CONTESTED, UNLABELLED, Labels, LabelTile, check_class_count
from bayesight.io.labels.stated import LabelFile, reading_of
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.mosaic import Mosaic, RecentlyRead
from bayesight.legend import Legend, default_colour, in_order


class MosaicLabels(Labels):
    """Classes are joined by id if the files hold ids, and otherwise by name or painted colour.

    If the parts are all `one_file` of shapes, a feature is one region however many images show it.
    """

    def __init__(
        self, sheet: Mosaic, parts: Sequence[Labels], source: LabelFile, one_file: bool
    ) -> None:
        name, reading = os.fspath(source), reading_of(source)
        self._sheet, self._parts, self._recent = sheet, parts, RecentlyRead()
        self.name, marked = name, [part for part in parts if len(part.legend)]
        kinds = {part.numbered: part.name for part in marked}
        if len(kinds) > 1:
            raise MismatchError(
                f"{kinds[True]} numbers its classes, but {kinds[False]} names or paints them. "
                "Label every image in the same way."
            )
        self.numbered = True in kinds
        self.zero_in_doubt = any(part.zero_in_doubt for part in parts)
        self._names = reading.names([n for part in marked for n in part.legend.names], name)
        self.legend = (_by_id if self.numbered else _by_name)(marked, self._names)
        check_class_count(len(self.legend), name, "Are these images rather than labels?")
        index = {key: k for k, key in enumerate(self._keys(self.legend))}
        self._classes = [
            np.array([*map(index.get, self._keys(part.legend)), CONTESTED, UNLABELLED], np.int16)
            for part in parts
        ]
        numbers = [part.feature_numbers for part in parts if part.feature_numbers is not None]
        if one_file and numbers:
            self.feature_numbers = np.unique(np.concatenate(numbers))

    def _keys(self, legend: Legend) -> Sequence[object]:
        return legend.ids if self.numbered else [self._names[name] for name in legend.names]

    def read(self, window: Window) -> LabelTile | None:
        classes, features = np.full(window.shape, UNLABELLED, np.int16), self.feature_numbers
        shapes = None if features is None else np.full(window.shape, -1, np.int32)
        for index, own, where in self._sheet.overlaps(window):
            part = self._parts[index]
            if marks := part.read(own):
                classes[where] = self._classes[index][marks.classes]
                if shapes is not None and features is not None and part.feature_numbers is not None:
                    shapes[where] = np.searchsorted(features, part.feature_numbers)[marks.shapes]
            self._recent.note(part)
        return LabelTile(classes, shapes)

    def close(self) -> None:
        self._recent.close()


def _chosen_colours(legend: Legend) -> list[str | None]:
    """A default colour depends on which other classes the file happens to have."""
    return [None if c == default_colour(k) else c for k, c in enumerate(legend.colours)]


def _by_id(parts: Sequence[Labels], usual: Mapping[str, str]) -> Legend:
    names: dict[int, str] = {}
    colours: dict[int, str] = {}
    for part in parts:
        legend = part.legend
        for i, name, colour in zip(legend.ids, legend.names, _chosen_colours(legend), strict=True):
            if name != str(i) and names.setdefault(i, usual[name]) != usual[name]:
                raise MismatchError(
                    f"Class {i} is {name!r} in {part.name}, but {names[i]!r} in another file. "
                    "Number the classes alike in all of them."
                )
            if colour:
                colours.setdefault(i, colour)
    return Legend.of_ids((i for part in parts for i in part.legend.ids), names, colours)


def _by_name(parts: Sequence[Labels], usual: Mapping[str, str]) -> Legend:
    """The files' own ids are kept if they all agree; otherwise classes are numbered by name."""
    colours: dict[str, str] = {}
    pairs = set()
    for legend in (part.legend for part in parts):
        for i, name, colour in zip(legend.ids, legend.names, _chosen_colours(legend), strict=True):
            pairs.add((usual[name], i))
            if colour:
                colours.setdefault(usual[name], colour)
    ids = dict(pairs)
    if not len(pairs) == len(ids) == len(set(ids.values())):
        ids = {name: i for i, name in enumerate(in_order(ids), start=1)}
    names = {i: name for name, i in ids.items()}
    return Legend.of_ids(names, names, {ids[name]: each for name, each in colours.items()})
