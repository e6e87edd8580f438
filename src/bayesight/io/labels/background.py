"""What lies outside the labels: usually unknown, and sometimes a class of its own."""

import logging

import numpy as np

from bayesight.errors import InputError
from bayesight.io.labels.base import CONTESTED, UNLABELLED, Labels, LabelTile
from bayesight.io.labels.stated import cure
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Scene
from bayesight.legend import Legend
from bayesight.models.sampling import spaced
from bayesight.types import Array

_NAME = "background"
_SIDE, _MOST_WINDOWS = 256, 24
_FEWEST, _MOST = 50, 600  # pixels on each side of the labels' edges
_STRETCHES = 8
# Beside scribbles and hand-picked fields the share is 0.4 to 0.8; beside whole outlines, to 1.
_PERHAPS, _PLAINLY = 0.7, 0.9


class WithBackground(Labels):
    """Shapes or masks that mark everything of their classes, so that the rest is one more."""

    def __init__(self, drawn: Labels) -> None:
        self._drawn, self.name, self.numbered = drawn, drawn.name, drawn.numbered
        own = drawn.legend
        names, colours = (dict(zip(own.ids, of, strict=True)) for of in (own.names, own.colours))
        free = max(own.ids) + 1 if 0 in own.ids else 0
        rest = own.ids[own.names.index(_NAME)] if _NAME in own.names else free
        self.legend = Legend.of_ids([*own.ids, rest], names | {rest: _NAME}, colours)
        *places, self._rest = np.searchsorted(self.legend.ids, [*own.ids, rest])
        self._classes = np.array([*places, CONTESTED, self._rest], np.int16)

    def read(self, window: Window) -> LabelTile:
        tile = self._drawn.read(window)
        classes = np.full(window.shape, UNLABELLED) if tile is None else tile.classes
        return LabelTile(self._classes[classes])

    def close(self) -> None:
        self._drawn.close()


def ask_about_background(labels: Labels, scene: Scene) -> None:
    """Stop if what is unlabelled looks like a class, as the 0 of a complete mask is."""
    if len(labels.legend) == 1:
        sign = f"has only the class {labels.legend.names[0]}, and training needs two"
    elif (told_apart := labels.zero_in_doubt and _sides_told_apart(labels, scene)) > _PLAINLY:
        sign = "is 0 right up to edges in the image, so 0 may be a class or may mean unlabelled"
    else:
        if told_apart > _PERHAPS:
            hint = f"If it is a class, use {cure('unlabelled', 'none')}."
            logging.getLogger("bayesight").info(f"0 in {labels.name} is unlabelled. {hint}")
        return
    otherwise = f"use {cure('unlabelled', 0)}" if len(labels.legend) > 1 else "label a second class"
    raise InputError(
        f"{labels.name} {sign}. If the rest is one class, such as the background, use "
        f"{cure('unlabelled', 'none')}. If not, {otherwise}."
    )


def _sides_told_apart(labels: Labels, scene: Scene) -> float:
    """How often a pixel's nearest neighbour in the bands tells which side of the edges it lies."""

    def beside_edges(window: Window) -> list[Array]:
        marks = labels.read(window)
        if marks is None or (blank := marks.classes == UNLABELLED).all():
            return []
        rings = np.array([_third_ring(side) for side in (blank, ~blank)])
        if not rings.any(axis=(1, 2)).all():
            return []
        tile = scene.read(window)
        rings &= True if tile.valid is None else tile.valid
        return [tile.rows(_evenly(np.flatnonzero(ring), _MOST)) for ring in rings]

    windows = spaced(scene.grid.window.split(_SIDE, _SIDE), _MOST_WINDOWS)
    with bounded_cache():
        sides = list(zip(*filter(None, map(beside_edges, windows)), strict=True))
    count = min(_MOST, min((sum(map(len, found)) for found in sides), default=0))
    if count < _FEWEST:
        return 0.5
    rows = np.ma.masked_invalid(np.vstack([_evenly(np.vstack(own), count) for own in sides]))
    rows = ((rows - rows.mean(axis=0)) / rows.std(axis=0)).filled(0)
    side, place = np.divmod(np.arange(2 * count), count)
    odd = place * _STRETCHES // count % 2 == 1  # pixels side by side would vouch for each other
    right = 0
    for asked, known in (odd, ~odd), (~odd, odd):
        distances = np.sum(rows[known] ** 2, axis=1) - 2 * rows[asked] @ rows[known].T
        right += np.sum(side[known][distances.argmin(axis=1)] == side[asked])
    return float(right / len(side))


def _third_ring(region: Array) -> Array:
    """The pixels three steps outside a region: nearer ones are often mixed."""

    def grown(mask: Array) -> Array:
        wide = np.pad(mask, 1)
        return mask | wide[:-2, 1:-1] | wide[2:, 1:-1] | wide[1:-1, :-2] | wide[1:-1, 2:]

    return grown(near := grown(grown(region))) & ~near


def _evenly(items: Array, most: int) -> Array:
    return items[spaced(range(len(items)), most)]
