"""The part of a scene that spatial features are learned on: bounded, whatever the scene's size."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesight.features.photo.tokens import REACH, WIDTH, interpolated
from bayesight.features.planes.embedding import Embedding
from bayesight.io.labels import Labels
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Scene, Tile
from bayesight.io.scenes.tiling import plan_tiles
from bayesight.models.sampling import per_class, turns
from bayesight.pixels.features import Features
from bayesight.pixels.sampling.examples import LabelledPixels
from bayesight.run import tracked
from bayesight.types import Array

_MOST_PIXELS = 700_000
_MOST_VALUES = 80_000_000
_FEATURE_PLANES = 110
_MARGIN = 32
# The side of a square of labels, and the margin read around it. The smaller serve more regions.
_SQUARES = ((48, 16), (16, 12), (4, 6))
_GUTTER = 4
_ENOUGH_SHARE, _ENOUGH_PER_CLASS, _SQUARES_PER_CLASS = 0.8, 1000, 8
_PIXELS_PER_CLASS, TAUGHT_PER_CLASS = 5000, 2500


@dataclass(frozen=True, eq=False)
class Excerpt:
    """One image: a window of the scene, or squares from all over it with invalid pixels between."""

    tile: Tile
    margin: float
    """How many pixels of the scene surround each labelled one."""
    spots: Array
    """(pixels, 2): the row and column here of some labelled pixels."""
    places: Array
    """The same in the scene."""
    kin: Array
    """For each, the pixel of the examples' sample whose class, region and fold it shares."""
    pieces: Sequence[tuple[Window, Window]] = ()
    """Each window of the scene that is here, and where it lies here."""
    described: tuple[Embedding, Array] | None = None
    """DINOv2's planes, if they are wanted."""

    @property
    def valid(self) -> Array:
        return np.asarray(self.tile.valid)


def read_excerpt(examples: LabelledPixels, labels: Labels) -> Excerpt:
    scene, places = examples.scene, examples.places
    planes = 3 * len(scene.bands) + 3 * len(examples.legend) + _FEATURE_PLANES
    budget = min(_MOST_PIXELS, _MOST_VALUES // planes)
    around = _grown(Window(*places.min(axis=0).tolist(), *(places.max(axis=0) + 1).tolist()), scene)
    if np.prod(around.shape) <= budget:
        (tile,) = _read(examples, [around])
        spots, everyone = places - [around.top, around.left], np.arange(len(places))
        pieces = [(around, Window(0, 0, *around.shape))]
        return Excerpt(tile, np.inf, spots, places, everyone, pieces)

    side, margin, corners = _choose_squares(examples, budget)
    cores = [_grown(Window(y, x, y + side, x + side), scene, 0) for y, x in corners.tolist()]
    tiles = _read(examples, [_grown(core, scene, margin) for core in cores])
    pitch = side + 2 * margin + _GUTTER
    slots = np.column_stack(np.divmod(np.arange(len(cores)), int(len(cores) ** 0.5))) * pitch
    shifts = slots + margin - corners
    pieces = [(t.window, t.window.moved(*by)) for t, by in zip(tiles, shifts.tolist(), strict=True)]
    whole = _paste(tiles, pieces, slots.max(axis=0) + pitch)
    places, classes, square = _labelled(cores, labels, examples)
    spots = places + shifts[square]
    usable = np.flatnonzero(np.asarray(whole.valid)[*spots.T])
    kept = usable[per_class(classes[usable], _PIXELS_PER_CLASS)]
    kin = _nearest_of_class(examples, places[kept], classes[kept])
    return Excerpt(whole, margin, spots[kept], places[kept], kin, pieces)


def described(excerpt: Excerpt, scene: Scene, features: Features, folder: str | None) -> Excerpt:
    """With DINOv2's planes. The network sees each piece among its neighbours in the scene."""
    pieces = excerpt.pieces
    with contextlib.closing(scene):
        found = [
            features.tokens(scene.read(_grown(window, scene, REACH)), window, folder)
            for window, _ in tracked(pieces, "Describing the labelled places", len(pieces))
        ]
    embedding = Embedding.learn(np.concatenate([each.reshape(-1, WIDTH) for each, _ in found]))
    planes = np.zeros((len(embedding.axes), *excerpt.valid.shape), np.float32)
    for tokens, (window, here) in zip(found, pieces, strict=True):
        planes[:, *here.slices] = interpolated(*tokens, embedding.axes, window)
    return replace(excerpt, described=(embedding, planes))


def of_sample(examples: LabelledPixels) -> Excerpt:
    """Some of the sample as an image one pixel high, for features that need no neighbours."""
    kin = per_class(examples.sample.labels, TAUGHT_PER_CLASS)
    values, everyone = (
        np.ascontiguousarray(examples.sample.rows[kin].T[:, None]),
        np.arange(len(kin)),
    )
    spots, valid = np.column_stack([0 * everyone, everyone]), np.ones(values.shape[1:], bool)
    tile = Tile(Window(0, 0, 1, len(everyone)), values, np.isnan(values), valid)
    return Excerpt(tile, 0, spots, examples.places[kin], kin)


def _grown(window: Window, scene: Scene, margin: int = _MARGIN) -> Window:
    return window.grown(margin, scene.grid.window)


def _read(examples: LabelledPixels, windows: Sequence[Window]) -> list[Tile]:
    """Wild pixels come out invalid, so that they spoil no neighbour's features."""

    def read(window: Window) -> Tile:
        tile = examples.scene.read(window)
        valid = np.ones(window.shape, bool) if tile.valid is None else tile.valid
        if examples.plausible:
            valid = valid & ~examples.plausible.wild(tile.values, tile.missing)
        return replace(tile, valid=valid)

    height, width = examples.scene.block  # a block of many bands does not stay cached for long
    by_block = sorted(set(windows), key=lambda w: (w.bottom // height, w.right // width, w))
    with plan_tiles(examples.scene).map(read, "Reading around the labels", by_block) as tiles:
        found = dict(zip(by_block, tiles, strict=True))
    return [found[window] for window in windows]


def _choose_squares(examples: LabelledPixels, budget: int) -> tuple[int, int, Array]:
    """The largest squares that take in enough labels, and their corners in reading order."""
    width, n_classes = examples.scene.grid.width, len(examples.legend)
    enough = min(_ENOUGH_SHARE * examples.weights.sum(), _ENOUGH_PER_CLASS * n_classes)
    for side, margin in _SQUARES:
        room = budget // (side + 2 * margin + _GUTTER) ** 2
        cells = (examples.places // side) @ [width, 1]
        chosen = _in_turn(cells, examples)[: max(room, n_classes)]
        varied = len(chosen) < room or room >= _SQUARES_PER_CLASS * n_classes
        if varied and examples.weights[np.isin(cells, chosen)].sum() >= enough:
            break
    return side, margin, np.column_stack(np.divmod(np.sort(chosen), width)) * side


def _in_turn(cells: Array, examples: LabelledPixels) -> Array:
    """The distinct cells of the sample, ordered so that classes and their regions take turns."""
    order = np.random.default_rng(0).permutation(len(cells))
    order = order[turns(cells[order] * (examples.groups.max() + 1) + examples.groups[order]) == 0]
    for keys in examples.groups, examples.sample.labels:
        order = order[np.argsort(turns(keys[order]), kind="stable")]
    return cells[order][turns(cells[order]) == 0]


def _paste(tiles: Sequence[Tile], pieces: Sequence[tuple[Window, Window]], shape: Array) -> Tile:
    values = np.zeros((len(tiles[0].values), *shape), tiles[0].values.dtype)
    gappy = any(tile.missing is not None for tile in tiles)
    missing, valid = np.zeros(values.shape, bool) if gappy else None, np.zeros(shape, bool)
    for tile, (_, here) in zip(tiles, pieces, strict=True):
        where = (..., *here.slices)
        values[where], valid[where] = tile.values, tile.valid
        if missing is not None and tile.missing is not None:
            missing[where] = tile.missing
    return Tile(Window(0, 0, *shape.tolist()), values, missing, valid)


def _labelled(
    cores: Sequence[Window], labels: Labels, examples: LabelledPixels
) -> tuple[Array, Array, Array]:
    """The place, class and square of every labelled pixel: the sample holds too few of them."""
    known = {class_id: k for k, class_id in enumerate(examples.legend.ids)}
    # The last two entries answer for contested and for unlabelled pixels.
    index = np.array([*(known.get(class_id, -1) for class_id in labels.legend.ids), -1, -1])
    found = []
    for square, core in enumerate(cores):
        if marks := labels.read(core):
            classes = index[marks.classes]
            places = np.argwhere(classes >= 0) + np.array([core.top, core.left])
            found.append((places, classes[classes >= 0], np.full(len(places), square)))
    labels.close()
    places, classes, squares = map(np.concatenate, zip(*found, strict=True))
    return places, classes, squares


def _nearest_of_class(examples: LabelledPixels, places: Array, classes: Array) -> Array:
    from scipy.spatial import KDTree  # slow to import, and only large scenes need it

    nearest = np.empty(len(places), np.intp)
    for k in np.unique(classes):
        own = np.flatnonzero(examples.sample.labels == k)
        nearest[classes == k] = own[KDTree(examples.places[own]).query(places[classes == k])[1]]
    return nearest
