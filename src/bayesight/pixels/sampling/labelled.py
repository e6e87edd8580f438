"""One pass over the labelled pixels: exact moments of them all, and a bounded sample."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np

from bayesight.errors import LimitError
from bayesight.io.labels import CONTESTED, UNLABELLED, Labels
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Scene, Tile
from bayesight.io.scenes.tiling import plan_tiles
from bayesight.models import Moments
from bayesight.models.sampling import lowest, tickets_of
from bayesight.pixels.sampling.regions import Patches, join_patches, scene_positions
from bayesight.run import option
from bayesight.types import Array

_SAMPLE_PIXELS = 40_000
_LEAST_PER_CLASS = 1_000
_CHUNK_VALUES = 2**17
_WORKING_BYTES = 32
MAX_COVARIANCE_VALUES = 2**25


@dataclass(frozen=True, eq=False)
class PixelSample:
    rows: Array
    """(pixels, bands), float64, with NaN in the gaps."""
    labels: Array
    positions: Array
    """Flat indices into the scene."""
    regions: Array
    """The polygon or connected patch of each pixel."""

    def __getitem__(self, which: Array) -> PixelSample:
        return PixelSample(*(getattr(self, field.name)[which] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[PixelSample]) -> PixelSample:
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*map(np.concatenate, columns))


@dataclass(frozen=True, eq=False)
class Census:
    """Sums over every labelled pixel."""

    moments: list[Moments]
    """Of each class's complete pixels."""
    labelled: Array
    usable: Array
    """Each class's pixels that have enough bands and are not masked."""
    band_counts: Array
    """The labelled pixels that have each band."""
    contested: int = 0

    def __add__(self, other: Census) -> Census:
        moments = [a + b for a, b in zip(self.moments, other.moments, strict=True)]
        sums = (getattr(self, f.name) + getattr(other, f.name) for f in fields(self)[1:])
        return Census(moments, *sums)


@dataclass(frozen=True, eq=False)
class Gathered:
    census: Census
    sample: PixelSample
    seams: list[Array]
    shapes: set[int]
    """The shapes of vector labels that gave at least one usable pixel."""


def sample_size(n_classes: int) -> int:
    """How many pixels of each class the sample keeps."""
    return max(_SAMPLE_PIXELS // n_classes, _LEAST_PER_CLASS)


def gather(scene: Scene, labels: Labels, tile_size: int | None) -> Gathered | None:
    """Read only the tiles that have labels; None if there are none."""
    n_classes, n_bands = len(labels.legend), len(scene.bands)
    if n_classes * n_bands**2 > MAX_COVARIANCE_VALUES:
        raise LimitError(
            f"{n_classes} classes of {n_bands} bands pass the limit of {MAX_COVARIANCE_VALUES:,} "
            f"for classes x bands x bands. Pick fewer bands with {option('bands')}."
        )
    tiling = plan_tiles(scene, _WORKING_BYTES, tile_size=tile_size)
    work = partial(gather_window, scene, labels)
    with tiling.map(work, "Reading labels", shrink=_one_sample) as parts:
        whole = combine(parts)
    labels.close()
    return whole


def combine(parts: Iterable[Gathered | None]) -> Gathered | None:
    """Add up the windows' parts as they come, in bounded memory."""
    census, samples, seams, shapes = None, [], [], set()
    for part in filter(None, parts):
        census = part.census if census is None else census + part.census
        samples.append(part.sample)
        seams += part.seams
        shapes |= part.shapes
        n_classes = len(census.moments)
        if sum(len(sample.labels) for sample in samples) > 2 * n_classes * sample_size(n_classes):
            samples = [_cut_to_size(samples, n_classes)]
    if census is None:
        return None
    sample = _cut_to_size(samples, len(census.moments))
    sample = sample[np.argsort(sample.positions)]
    if seams:
        sample = replace(sample, regions=join_patches(sample.regions, seams))
    return Gathered(census, sample, [], shapes)


def _one_sample(parts: list[Gathered | None]) -> list[Gathered | None]:
    """The same parts with their samples cut to one. Moments stay apart, to add up in one order."""
    found = [part for part in parts if part]
    if not found:
        return parts
    sample = _cut_to_size([part.sample for part in found], len(found[0].census.moments))
    nothing = sample[np.empty(0, np.intp)]
    return [
        part and replace(part, sample=sample if part is found[0] else nothing) for part in parts
    ]


def _cut_to_size(samples: Sequence[PixelSample], n_classes: int) -> PixelSample:
    sample = PixelSample.joined(samples)
    return sample[_draw(sample.labels, sample.positions, n_classes)]


def gather_window(scene: Scene, labels: Labels, window: Window) -> Gathered | None:
    # One more row and column show which patches go on in the neighbouring tiles.
    outer = window._replace(top=max(window.top - 1, 0), left=max(window.left - 1, 0))
    marks = labels.read(outer)
    if marks is None or (marks.classes == UNLABELLED).all():
        return None
    n_classes, width = len(labels.legend), scene.grid.width
    inner = _labelled_part(marks.classes[window.within(outer)], window)
    classes, tile = marks.classes[inner.within(outer)].ravel(), scene.read(inner)
    census, pixels = _take_census(tile, classes, n_classes)

    drawn = pixels[_draw(classes[pixels], scene_positions(pixels, inner, width), n_classes)]
    if marks.shapes is None:
        patches = Patches(marks.classes, outer, width)
        shifted = Window(*np.subtract(inner, [outer.top, outer.left] * 2).tolist())
        regions = patches.names(scene_positions(drawn, shifted, outer.shape[1]))
        seams, shapes = [patches.seams()], set()
    else:
        owners = marks.shapes[inner.within(outer)].ravel()
        regions, seams, shapes = owners[drawn], [], set(np.unique(owners[pixels]).tolist())
    sample = PixelSample(
        tile.rows(drawn), classes[drawn], scene_positions(drawn, inner, width), regions
    )
    return Gathered(census, sample, seams, shapes)


def _labelled_part(classes: Array, window: Window) -> Window:
    """The least window around the labels, so that no more of the image is read."""
    marked = classes != UNLABELLED
    rows, columns = (np.flatnonzero(marked.any(axis=axis)).tolist() or [0] for axis in (1, 0))
    top, left = window.top, window.left
    return Window(top + rows[0], left + columns[0], top + rows[-1] + 1, left + columns[-1] + 1)


def _take_census(tile: Tile, classes: Array, n_classes: int) -> tuple[Census, Array]:
    """Also returns the usable labelled pixels, as flat indices in order of class."""
    n_bands = len(tile.values)
    pixels = np.flatnonzero(classes >= 0)
    pixels = pixels[np.argsort(classes[pixels], kind="stable")]
    labelled = np.bincount(classes[pixels], minlength=n_classes)
    band_counts = np.full(n_bands, len(pixels))
    complete = pixels
    if tile.missing is not None:
        missing = tile.missing.reshape(n_bands, -1).take(pixels, axis=1)
        band_counts -= missing.sum(axis=1)
        complete = pixels[~missing.any(axis=0)]
    if tile.valid is not None:
        pixels = pixels[tile.valid.take(pixels)]

    planes = tile.values.reshape(n_bands, -1)
    bounds = np.searchsorted(classes[complete], np.arange(1, n_classes))
    moments = [_moments(planes, own) for own in np.split(complete, bounds)]
    usable = np.bincount(classes[pixels], minlength=n_classes)
    contested = np.count_nonzero(classes == CONTESTED)
    return Census(moments, labelled, usable, band_counts, int(contested)), pixels


def _moments(planes: Array, pixels: Array) -> Moments:
    step = max(_CHUNK_VALUES // len(planes), 2048)
    chunks = (planes.take(pixels[i : i + step], axis=1).T for i in range(0, len(pixels), step))
    with np.errstate(over="ignore", invalid="ignore"):  # reported when the model is solved
        return sum(map(Moments.of, chunks), Moments.empty(len(planes)))


def _draw(labels: Array, positions: Array, n_classes: int) -> Array:
    """A uniform sample of each class which merges, and which does not depend on the tiles."""
    return lowest(tickets_of(positions), sample_size(n_classes), labels)
