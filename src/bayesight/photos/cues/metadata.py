"""The EXIF part of the network: which cues to use, how they are linked, and their tables."""

from dataclasses import dataclass

import numpy as np

from bayesight.models.network import Node, conditional_table
from bayesight.photos.cues.exif import CUES, FLASH, ExifCue
from bayesight.types import Array

LEAST_PHOTOS = 12
LEAST_DIVERGENCE = 0.1
"""In bits. A cue that separates the classes less, or that fewer photos record, is left out."""

_BLUR_STOPS = 1.2
# Each class's histogram gets this many imaginary photos that follow all classes together. So a
# class whose photos lack a cue gains and loses nothing by it, and no bin is impossible.
_BORROWED_PHOTOS = 4
_SWAYED_BY_FLASH = "exposure time"
_LEAST_CORRELATION = 0.5
_LEAST_OVERLAP = 0.5
# What a cue adds to one that measures the same thing is mostly one photographer's habits.
_LEAST_FURTHER_DIVERGENCE = 0.5


@dataclass(frozen=True, eq=False)
class RankedCue:
    name: str
    photos: int
    """How many training photos record it."""
    distributions: Array
    """(classes, bins)"""

    @property
    def cue(self) -> ExifCue:
        return {cue.name: cue for cue in CUES}[self.name]

    @property
    def divergence(self) -> float:
        return float(divergence(self.distributions))

    @property
    def selected(self) -> bool:
        return self.photos >= LEAST_PHOTOS and self.divergence >= LEAST_DIVERGENCE


def divergence(shares: Array) -> Array:
    """Kullback-Leibler, in bits, averaged over ordered pairs of (classes, ..., bins) tables."""
    logs = np.log2(shares)
    return ((shares - shares.mean(axis=0)) * logs).sum(axis=(0, -1)).clip(0) / (len(shares) - 1)


def rank_cues(exif: Array, labels: Array, n_classes: int) -> list[RankedCue]:
    """Every cue's class histograms, the most telling cue first."""
    ranked = []
    for cue, values in zip(CUES, exif.T, strict=True):
        known = ~np.isnan(values)
        counts = np.eye(n_classes)[labels[known]].T @ _blurred(cue, values[known])
        ranked.append(RankedCue(cue.name, int(known.sum()), _smoothed(counts)))
    return sorted(ranked, key=lambda each: -each.divergence)


def metadata_nodes(root: str, exif: Array, labels: Array, n_classes: int) -> list[Node]:
    """A node for each selected cue, parents first."""
    chosen = [each.cue for each in rank_cues(exif, labels, n_classes) if each.selected]
    chosen.sort(key=lambda cue: cue.name != FLASH)
    columns = {cue: exif[:, CUES.index(cue)] for cue in chosen}
    nodes = []
    for place, cue in enumerate(chosen):
        parents = _parents(cue, chosen[:place], columns)
        counts, names = _counts(cue, parents, columns, labels, n_classes), [p.name for p in parents]
        table, weights = _smoothed(counts), counts.sum(axis=(0, -1))
        further = (divergence(table) * weights).sum() / max(weights.sum(), 1)
        if set(names) - {FLASH} and further < _LEAST_FURTHER_DIVERGENCE:
            # It still tells of the class where its parent is absent.
            table = _pooled(_counts(cue, parents, columns, np.zeros_like(labels), 1))
        else:
            names.insert(0, root)
        nodes.append(Node(cue.name, [cue.spell(centre) for centre in cue.centres], table, names))
    return nodes


def metadata_evidence(exif: Array) -> dict[str, Array]:
    """Hard evidence on each cue, as (photos, bins): all ones where it is absent."""
    return {
        cue.name: np.vstack([np.eye(len(cue.centres)), np.ones(len(cue.centres))])[cue.bins(values)]
        for cue, values in zip(CUES, exif.T, strict=True)
    }


def _parents(cue: ExifCue, earlier: list[ExifCue], columns: dict[ExifCue, Array]) -> list[ExifCue]:
    """The flash where it sways the cue, and the best earlier cue that measures the same thing.

    Without that second link, one dim room would be counted as three pieces of evidence.
    """
    parents, known = [], ~np.isnan(columns[cue])
    for other in earlier:
        both = known & ~np.isnan(columns[other])
        if both.sum() < max(LEAST_PHOTOS, _LEAST_OVERLAP * known.sum()):
            continue
        if other.name == FLASH:
            parents += [other] if cue.name == _SWAYED_BY_FLASH else []
            continue
        own, theirs = columns[cue][both], columns[other][both]
        if _slope(own, theirs) * _slope(theirs, own) > _LEAST_CORRELATION**2:
            return [*parents, other]
    return parents


def _counts(
    cue: ExifCue,
    parents: list[ExifCue],
    columns: dict[ExifCue, Array],
    labels: Array,
    n_classes: int,
) -> Array:
    """(class, parents..., bins), from the photos that record the cue and all its parents."""
    known = ~np.isnan([columns[each] for each in (cue, *parents)]).any(axis=0)
    values, members = columns[cue][known], np.eye(n_classes)[labels[known]]
    for parent in parents:
        given = columns[parent][known]
        if parent.name == FLASH:
            members = members[:, :, None] * np.eye(2)[parent.bins(given)][:, None]
        else:
            # Too few photos share a bin of the parent, so each is slid along the trend to all.
            slope = _slope(_within(values, labels[known]), _within(given, labels[known]))
            values = values[:, None] + slope * (parent.centres - given[:, None])
    return np.tensordot(members, _blurred(cue, values), axes=(0, 0))


def _within(values: Array, labels: Array) -> Array:
    """Values less their class's mean, so that a trend does not swallow what parts the classes."""
    return values - np.bincount(labels, values)[labels] / np.bincount(labels)[labels]


def _slope(values: Array, given: Array) -> float:
    if len(given) < 2 or np.ptp(given) < 1:
        return 0.0
    return float(np.mean((given - given.mean()) * values) / given.var())


def _blurred(cue: ExifCue, values: Array) -> Array:
    """Each value's share of each bin, along a new last axis."""
    if cue.name == FLASH:
        return np.eye(2)[cue.bins(values)]
    gaps = values.clip(cue.lowest, cue.highest)[..., None] - cue.centres
    return conditional_table(np.exp(-0.5 * (gaps / _BLUR_STOPS) ** 2))


def _pooled(counts: Array) -> Array:
    """Probabilities for all classes together, from (classes, ..., bins) counts."""
    return conditional_table(counts.sum(axis=0) + _BORROWED_PHOTOS / counts.shape[-1])


def _smoothed(counts: Array) -> Array:
    return conditional_table(counts + _BORROWED_PHOTOS * _pooled(counts))
