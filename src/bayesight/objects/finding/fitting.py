"""Learning a finder from pictures whose objects are outlined."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from bayesight.errors import InputError
from bayesight.features.regions import renumbered
from bayesight.io.raster.grid import Window
from bayesight.models.perceptron import Perceptron, Schedule
from bayesight.objects.finding.candidates import Candidates
from bayesight.objects.finding.cues import Cues
from bayesight.objects.finding.patches import PatchAxes
from bayesight.objects.finding.taught import ACCEPTED, CONSIDERED, Judge, Maps, TaughtFinder
from bayesight.run import ordered_map, report
from bayesight.types import Array

MAPPING = Schedule(hidden=(64, 32), steps=800, batch=512, rate=0.01, precision=2e-5, noise=0.25)
# The network learns from copies at these zooms. The judge learns from others, which the network
# maps nearly as badly as it will new pictures.
_ZOOMS, _JUDGED_ZOOMS = (1, 0.7, 1.35, 0.85, 0.55, 1.15), (1, 0.95, 0.75, 1.25, 0.6)
_GAINS = -0.9, 0.5
# The copies at these zooms are crowded with twins, at so many diameters from each object.
_CROWDED, _TWIN_REACHES, _MOST_HIDDEN = (0.85, 1.15, 0.95), (0.95, 1.3, 1.7), 0.15
_SAMPLES, _NEAR_SHARE = 90_000, 0.65
# Of more pixels than this, after shrinking, only the pieces with most objects are learned from.
_MOST_PIXELS, _PIECE = 640_000, 400
_LEAST_MATCHES, _LEAST_FOUND = 3, 0.2  # of the examples: a number, and a share
# A finder that counts under this share of its own examples accepts less, down to this `p_object`.
_RECOUNTED, _LEAST_ACCEPTED = 0.95, 0.15
_NOT_FOUND = (
    "The examples could not be found again in their own pictures. Check that they are in pixels "
    "and lie on the objects, and that every object in these pictures is marked."
)


@dataclass(frozen=True, eq=False)
class Outlined:
    """A picture at the finder's size."""

    planes: Array
    patches: Array
    labels: Array
    known: Array
    """Where the labels can be trusted, be they an object or the background."""
    refused: Array
    """What was pointed out as no object."""

    def part(self, window: Window) -> Outlined:
        return Outlined(*(each[..., *window.slices] for each in vars(self).values()))

    def varied(self, zoom: float, rng: np.random.Generator) -> Outlined:
        """As if photographed again: at another size, exposure, tint, focus and noise."""
        size = [max(round(side * zoom), 1) for side in self.labels.shape[::-1]]
        planes, patches, *marks = (_resized(each, size) for each in vars(self).values())
        tints = len(planes) - 1, 1, 1
        planes *= np.exp(rng.uniform(*_GAINS))
        planes[1:] *= np.exp(rng.normal(0, 0.25, tints))
        planes[1:] += planes[:1] * rng.normal(0, 0.08, tints)
        planes += rng.normal(0, 0.5, (len(planes), 1, 1)) * planes.std(axis=(1, 2), keepdims=True)
        if (flaw := rng.integers(3)) == 1:
            planes = ndimage.gaussian_filter(planes, 0.8, axes=(1, 2))
        elif flaw == 2:
            planes += 0.025 * rng.standard_normal(planes.shape, np.float32)
        return Outlined(planes, patches, *marks)

    def beside_twins(self, shift: Array) -> Outlined:
        """With a copy of each object so many rows and columns away, wherever there is room."""

        def moved(array: Array) -> Array:
            return np.roll(array, shift.tolist(), (-2, -1))

        twins, taken = moved(self.labels), self.labels > 0
        inner = np.zeros(taken.shape, bool)  # what wraps round, or the edge has cut, is not whole
        (down, across), (height, width) = np.abs(shift) + 1, taken.shape
        inner[down : height - down, across : width - across] = True
        blocked = np.bincount(twins.ravel(), (taken | ~(self.known & inner)).ravel())
        fits = (blocked < _MOST_HIDDEN * np.bincount(twins.ravel()))[twins] & (twins > 0)
        share = ndimage.uniform_filter(ndimage.maximum_filter(fits, 3).astype(np.float32), 3)
        share *= ~taken
        planes, patches = (
            each + share * (moved(each) - each) for each in (self.planes, self.patches)
        )
        labels = np.where(fits & ~taken, twins + self.labels.max(), self.labels)
        return Outlined(planes, patches, labels, self.known, self.refused & ~fits)

    def copy(self, zoom: float, diameter: float, rng: np.random.Generator) -> Outlined:
        """Some are crowded: people outline their easiest picture, where objects all lie apart."""
        picture = self
        for reach in _TWIN_REACHES if zoom in _CROWDED else ():
            way = np.exp(2j * np.pi * rng.random()) * reach * diameter
            picture = picture.beside_twins(np.rint([way.real, way.imag]).astype(int))
        return picture if zoom == 1 else picture.varied(zoom, rng)

    def cues(self, diameter: float) -> Cues:
        return Cues(self.planes, self.patches, diameter)


def _resized(array: Array, size: Sequence[int]) -> Array:
    if array.ndim == 3:
        return np.array([_resized(each, size) for each in array], np.float32).reshape(
            -1, *size[::-1]
        )
    way = Image.Resampling.BICUBIC if array.dtype.kind == "f" else Image.Resampling.NEAREST
    return np.asarray(Image.fromarray(array).resize(list(size), way))


def areas_of(outlines: Sequence[Array]) -> Array:
    return np.concatenate([np.unique(each[each > 0], return_counts=True)[1] for each in outlines])


def typical_diameter(areas: Array) -> float:
    return max(float(2 * np.sqrt(np.median(areas) / np.pi)), 2.0)


def learn_finder(
    pictures: list[Outlined], factor: int, clarity: float, patches: PatchAxes, bands: str | None
) -> TaughtFinder:
    areas = areas_of([picture.labels for picture in pictures])
    diameter, least_area = typical_diameter(areas), max(4.0, float(np.quantile(areas, 0.05)) / 3)
    pictures = within_budget(pictures)
    report("Learning what objects look like")
    network = learn_maps(pictures, diameter, _ZOOMS, MAPPING)
    report("Learning to judge outlines")
    judge, accepted = _learn_judge(pictures, network, diameter, least_area)
    colour = len(pictures[0].planes) > 1
    learned = network, judge, patches, len(areas), bands, accepted
    return TaughtFinder(factor, diameter, least_area, colour, clarity, *learned)


def within_budget(pictures: list[Outlined]) -> list[Outlined]:
    """Teaching takes a few seconds, however many and large the pictures."""
    if sum(each.labels.size for each in pictures) <= _MOST_PIXELS:
        return pictures
    ranked = []
    for picture in pictures:
        sides = (-(-n // -(-n // _PIECE)) for n in picture.labels.shape)
        pieces = [picture.part(w) for w in Window(0, 0, *picture.labels.shape).split(*sides)]
        pieces.sort(key=lambda piece: -len(renumbered(piece.labels)[1]))
        # Each picture's richest piece comes first, and every third after it is its emptiest.
        ranked += [(n, pieces.pop(-1 if n % 3 == 2 else 0)) for n in range(len(pieces))]
    chosen = [piece for _, piece in sorted(ranked, key=lambda pair: pair[0])]
    return chosen[
        : np.count_nonzero(np.cumsum([piece.labels.size for piece in chosen]) <= _MOST_PIXELS)
    ]


def _copies(
    pictures: Sequence[Outlined], zooms: Sequence[float], seed: int
) -> Iterator[tuple[Outlined, float, np.random.Generator]]:
    for turn, zoom in enumerate(zooms):
        for index, picture in enumerate(pictures):
            yield picture, zoom, np.random.default_rng([seed, turn, index])


def learn_maps(
    pictures: Sequence[Outlined], diameter: float, zooms: Sequence[float], schedule: Schedule
) -> Perceptron:
    count = _SAMPLES // (len(pictures) * len(zooms))

    def drawn(copy: tuple[Outlined, float, np.random.Generator]) -> tuple[Array, Array]:
        picture, zoom, rng = copy
        picture = picture.copy(zoom, diameter, rng)
        cues = picture.cues(diameter)
        rows, columns = _draw(picture, cues.slope, diameter, count, rng)
        targets = _targets(picture.labels, diameter)[:, rows, columns]
        return cues.values[:, rows, columns].T, targets.T

    rows, targets = map(
        np.vstack, zip(*ordered_map(drawn, _copies(pictures, zooms, 0)), strict=True)
    )
    return Perceptron.fit(rows, targets, schedule, exclusive=False)


def _draw(
    picture: Outlined, slope: Array, diameter: float, count: int, rng: np.random.Generator
) -> tuple[Array, ...]:
    """Pixels at objects, more of small ones; and of the background, more where it is busy."""
    areas = np.bincount(picture.labels.ravel())
    shares = np.minimum((diameter**2 / np.maximum(areas, 1)) ** 0.6, 2).astype(np.float32)
    shares[0] = 0
    near = ndimage.maximum_filter(
        shares[picture.labels] + picture.refused, 2 * int(diameter / 4) + 1
    )
    far = (slope + slope.mean() / 2 + 1e-6) * (near == 0)
    parts = (near * picture.known, _NEAR_SHARE), (far * picture.known, 1 - _NEAR_SHARE)
    running = np.cumsum(
        sum(part * (share / (part.sum() or 1)) for part, share in parts), dtype=float
    )
    at = np.searchsorted(running, np.sort(rng.random(int(count * running[-1]))) * running[-1])
    return np.unravel_index(at, near.shape)


def _targets(labels: Array, diameter: float) -> Array:
    """The planes that the network should give: inside, edge and depth."""
    inside, parted = labels > 0, np.zeros(labels.shape, bool)
    for own, other in ((labels, parted), (labels.T, parted.T)):
        other[1:] |= own[1:] != own[:-1]
        other[:-1] |= own[1:] != own[:-1]
    distance = ndimage.distance_transform_edt(inside & ~parted) + inside / 2
    deepest = np.full(labels.max() + 1, 0.5)
    np.maximum.at(deepest, labels[inside], distance[inside])
    depth = distance / deepest[labels]
    edge = inside & (distance <= max(1, diameter / 12)) & (depth <= 0.7)
    return np.stack([inside, edge, depth], dtype=np.float32)


class _Judged(NamedTuple):
    candidates: Candidates
    traits: Array
    overlaps: Array
    sure: Array
    """Which of them lie where the labels can be trusted."""

    def chances(self, judge: Judge) -> Array:
        """Of the likeliest that do not overlap."""
        scores = judge(self.traits) * self.sure
        return np.asarray(scores[self.candidates.likeliest(scores, CONSIDERED)[1]])


def _learn_judge(
    pictures: Sequence[Outlined], network: Perceptron, diameter: float, least_area: float
) -> tuple[Judge, float]:
    """With the least `p_object` to accept."""

    def judged(copy: tuple[Outlined, float, np.random.Generator]) -> _Judged:
        picture = copy[0].copy(copy[1], diameter, copy[2])
        maps = Maps.of(network, picture.cues(diameter), diameter)
        candidates = maps.candidates(least_area)
        unknown = candidates.shared((~picture.known).astype(np.int32)).sum(axis=1)
        sure = unknown < 0.3 * np.diff(candidates.starts)
        overlaps = candidates.overlaps(picture.labels)
        return _Judged(candidates, maps.traits(candidates, diameter), overlaps, sure)

    found = list(ordered_map(judged, _copies(pictures, _JUDGED_ZOOMS, 1)))
    traits = np.concatenate([each.traits[each.sure] for each in found])
    overlaps = np.concatenate([each.overlaps[each.sure] for each in found])
    if np.sum(overlaps > 0.5) < _LEAST_MATCHES:
        raise InputError(_NOT_FOUND)
    objects = len(areas_of([picture.labels for picture in pictures]))
    judge = Judge.fit(traits, overlaps, objects)
    # The first copies are the pictures as they are.
    chances = np.concatenate([each.chances(judge) for each in found[: len(pictures)]])
    if np.sum(chances >= _LEAST_ACCEPTED) < _LEAST_FOUND * objects:
        raise InputError(_NOT_FOUND)
    if not all(picture.known.all() for picture in pictures):  # their true number is not known
        return judge, ACCEPTED
    last = np.sort(np.append(chances, np.zeros(objects)))[-max(int(_RECOUNTED * objects), 1)]
    return judge, float(np.clip(last, _LEAST_ACCEPTED, ACCEPTED))
