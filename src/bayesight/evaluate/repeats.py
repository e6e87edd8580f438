"""Finding groups that nobody declared: rows that repeat one person, site or specimen.

Held out one at a time, such rows vouch for each other. Rows are compared only within their class,
and a pair's rank is the share of the class's random pairs that lie nearer: by chance, about 0.5.
"""

import numpy as np

from bayesight.types import Array

# Pairs are repeats if their mean rank is below this, and so many standard errors below chance.
_ALIKE, _SURE = 0.33, 4.0
_RANDOM_PAIRS = 2000
_BLOCKS = 10
# Even among duplicates, these quantiles of the steps lie within runs.
_WITHIN_RUNS = 0.1, 0.4
# A jump between runs is so many times a step: more where steps vary more, as with few columns.
_JUMP = 1.8, 3.0
# A class with fewer groups may as well be a class with that many modes.
_LEAST_GROUPS = 3
# A column is sorted if this share of its changes go one way, among at least so many rows.
_ONE_WAY, _LEAST_SORTED = 0.95, 8


def are_repeats(rows: Array, labels: Array, groups: Array) -> bool:
    """Whether rows of one group are much more alike than others, wherever they stand."""
    ranks, counts = [], []
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        own = own[np.argsort(groups[own], kind="stable")]
        steps, apart = _distances(_standardised(rows[own]))
        ranks.append(_ranks(steps[np.diff(groups[own]) == 0], apart))
        counts.append(len(np.unique(groups[own])))
    return _are_alike(ranks, counts)


def blocks_of_runs(rows: Array, labels: Array) -> Array | None:
    """If rows come in runs of repeats, a group for each row that keeps the runs whole.

    A group takes the same stretch of every class, since one person often gives a run to each.
    """
    blocks, ranks, runs = np.empty(len(rows), np.intp), [], []
    for label in np.unique(labels):
        own = labels == label
        members = _without_sorting(_standardised(rows[own]))
        steps, apart = _distances(members)
        ranks.append(_ranks(steps, apart))
        blocks[own] = _blocks(members, steps)
        runs.append(len(np.unique(blocks[own])))
    return blocks if _are_alike(ranks, runs) else None


def _standardised(rows: Array) -> Array:
    """Gaps become the mean, and wild values are cut back so that they do not flatten a column."""
    rows = rows[:, ~np.isnan(rows).all(axis=0)]
    if not rows.size:
        return rows
    rows = rows.clip(*np.nanquantile(rows, [0.02, 0.98], axis=0))
    rows = rows[:, np.nanmin(rows, axis=0) < np.nanmax(rows, axis=0)]
    return np.nan_to_num((rows - np.nanmean(rows, axis=0)) / np.nanstd(rows, axis=0))


def _without_sorting(rows: Array) -> Array:
    """Sorting makes neighbours alike too, so take away all that follows from the sorted columns."""
    changes, keys = np.sign(np.diff(rows, axis=0)), []
    while len(changes) >= _LEAST_SORTED:
        rising, changing = np.abs(changes.sum(axis=0)), np.abs(changes).sum(axis=0)
        ordered = np.flatnonzero(rising > (2 * _ONE_WAY - 1) * changing)
        if not len(ordered):
            break
        keys.append(key := ordered[changing[ordered].argmin()])
        changes = changes[changes[:, key] == 0]  # the next key is sorted among this one's ties
    if not keys:
        return rows
    trends = np.column_stack([np.ones(len(rows)), *(rows[:, keys] ** n for n in (1, 2, 3))])
    return (rows - trends @ np.linalg.lstsq(trends, rows, rcond=None)[0]).round(6)


def _distances(rows: Array) -> tuple[Array, Array]:
    """From each row to the next, and in order those of random pairs."""
    a, b = np.random.default_rng(0).integers(len(rows), size=(2, _RANDOM_PAIRS))
    apart = np.linalg.norm(rows[a[a != b]] - rows[b[a != b]], axis=1)
    return np.linalg.norm(np.diff(rows, axis=0), axis=1), np.sort(apart)


def _ranks(steps: Array, apart: Array) -> Array:
    return (apart.searchsorted(steps) + apart.searchsorted(steps, "right")) / (2 * len(apart) or 1)


def _are_alike(ranks: list[Array], groups: list[int]) -> bool:
    """From each class's ranks of the pairs in question, and its number of groups."""
    pairs = np.concatenate(ranks)
    if not len(pairs) or np.median(groups) < _LEAST_GROUPS:
        return False
    return bool(pairs.mean() < min(_ALIKE, 0.5 - _SURE / np.sqrt(12 * len(pairs))))


def _blocks(rows: Array, steps: Array) -> Array:
    """Cut one class into stretches, at the clearest change of mean near each even mark."""
    count, cuts = len(rows), {0, len(rows)}
    small, usual = np.quantile(steps, _WITHIN_RUNS) if len(steps) else (0, 0)
    jump = usual * np.clip((usual / small) ** 3 if small else np.inf, *_JUMP)
    for mark in range(1, _BLOCKS):
        start = (mark - 1) * count // _BLOCKS
        window = rows[start : -(-(mark + 1) * count // _BLOCKS)]
        before = np.arange(1, len(window))
        sums = np.linalg.norm(np.cumsum(window - window.mean(axis=0), axis=0)[:-1], axis=1)
        # Scaled so that within a run it is as large as a step.
        changes = sums * np.sqrt(2 * len(window) / (before * before[::-1]))
        if len(changes) and changes.max() > jump:
            cuts.add(start + 1 + int(changes.argmax()))
    edges = np.array(sorted(cuts))
    return np.repeat((edges[:-1] + edges[1:]) * _BLOCKS // (2 * count), np.diff(edges))
