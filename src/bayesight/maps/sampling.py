"""A stratified random sample of a map's pixels, for someone to find out what they really are."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.errors import InputError, kept_warnings
from bayesight.evaluate.areas import AdjustedAreas, adjust_areas
from bayesight.evaluate.confusion import Confusion
from bayesight.io.labels.classmap import ClassAreas, ClassMap, windows_of
from bayesight.io.vector.writing import check_format, write_points
from bayesight.maps.output import Classes, check_files
from bayesight.run import Progress, job, option, silent, tracked
from bayesight.types import Array, PathLike

# Olofsson and others (2014) advise 50 to 100 points in each rare class. A variance takes two.
_IN_A_RARE_CLASS, _FEWEST = 50, 2
MOST_POINTS = 1_000_000


@dataclass(frozen=True, eq=False)
class SampleDesign(Classes):
    """How many points each class got, and the precision that they will buy."""

    points: Array
    assumed_accuracy: float
    expected: AdjustedAreas
    """What `evaluate` will find if each class is right as often as assumed."""

    def describe(self) -> dict[str, Any]:
        """What `--json` prints."""
        own = {
            "points": self.points,
            "precision_margin95": self.expected.precision.margin,
            "area_margin95": self.expected.area.margin,
            "area_interval95": self.expected.area.interval,
        }
        classes = enumerate(super().describe()["classes"])
        return {
            "points": self.points.sum(),
            "assumed_accuracy": self.assumed_accuracy,
            "accuracy_margin95": self.expected.accuracy.margin,
            "classes": [row | {key: own[key][k] for key in own} for k, row in classes],
        }


@job
def sample(
    class_map: PathLike,
    output: PathLike,
    n: int,
    *,
    accuracy: float = 0.8,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> SampleDesign:
    """Draw pixels at random within each class, and write them with an empty `reference` column.

    The points are shuffled, so that the first so many are a random sample too.

    Parameters
    ----------
    class_map
        A map of classes.
    output
        A GeoPackage, GeoJSON, CSV or workbook.
    n
        How many points. They follow the classes' areas, but each class gets 50 if `n` allows.
    accuracy
        How often you expect a class to be right. It only sets the precision that is foretold.
    seed
        The same seed draws the same points.
    """
    check_files([output], [class_map], overwrite)
    check_format(output, points=True)
    if not 0 < accuracy < 1:
        raise InputError(f"{option('accuracy')} is between 0 and 1, not {accuracy}.")
    with contextlib.closing(ClassMap(class_map)) as source:
        grid, legend, windows = source.grid, source.legend, windows_of(source.grid)
        counted = tracked(windows, "Measuring the map", len(windows))
        parts = [
            ClassAreas.of(source.read(window), len(legend), grid, window) for window in counted
        ]
        cover, random = ClassAreas.total(parts), np.random.default_rng(seed)
        points = _allocation(cover.pixels, n, source.name)
        # Each class's pixels are numbered in the order of the windows.
        drawn = [
            random.choice(all, some, False) for all, some in zip(cover.pixels, points, strict=True)
        ]
        found, passed = [], np.zeros(len(legend), np.int64)
        for window, part in zip(tracked(windows, "Drawing", len(windows)), parts, strict=True):
            here = [ranks - start for ranks, start in zip(drawn, passed, strict=True)]
            here = [
                own[(own >= 0) & (own < size)] for own, size in zip(here, part.pixels, strict=True)
            ]
            passed += part.pixels
            classes = source.read(window)
            for k in np.flatnonzero(list(map(len, here))):
                rows, columns = np.divmod(np.flatnonzero(classes == k)[here[k]], window.shape[1])
                found.append([rows + window.top, columns + window.left, np.full(len(rows), k)])
    rows, columns, strata = np.hstack(found)[:, random.permutation(n)]
    fields = {
        "id": np.arange(1, n + 1),
        "reference": [None] * n,
        "stratum": np.array(legend.ids)[strata],
        "mapped": np.array(legend.names, object)[strata],
    }
    write_points(output, grid, rows, columns, fields, overwrite)
    expected = _expected(legend.names, cover.sizes, points, accuracy)
    return SampleDesign(legend, cover.pixels, cover.areas, points, accuracy, expected)


def _allocation(pixels: Array, n: int, name: str) -> Array:
    """In proportion, but with a floor for rare classes, and never more than a class has."""
    fewest, most = int(np.minimum(pixels, _FEWEST).sum()), min(int(pixels.sum()), MOST_POINTS)
    if not fewest <= n <= most:
        raise InputError(f"A sample of {name} takes from {fewest} to {most:,} points, not {n:,}.")
    least = max(f for f in range(_IN_A_RARE_CLASS + 1) if np.minimum(pixels, f).sum() <= n)
    floors, low, high = np.minimum(pixels, least), 0.0, 1.0
    for _ in range(64):  # the share of its pixels that each class above the floor gives
        share = (low + high) / 2
        low, high = (low, share) if np.maximum(floors, share * pixels).sum() > n else (share, high)
    exact = np.maximum(floors, low * pixels)
    points = exact.astype(np.int64)
    points[np.argsort(points - exact, kind="stable")[: n - points.sum()]] += 1
    return points


def _expected(
    names: tuple[str, ...], sizes: Array, points: Array, accuracy: float
) -> AdjustedAreas:
    """The errors of each class are taken to fall on the others in proportion to their areas."""
    others = sizes[:, None] * (1 - np.eye(len(sizes)))
    wrong = others / others.sum(axis=0).clip(min=np.finfo(float).tiny) * (1 - accuracy)
    counts = (wrong + np.diag(1 - wrong.sum(axis=0))) * points
    with kept_warnings():  # of samples too thin, which the margins show
        return adjust_areas(Confusion(names, np.pad(counts, ((0, 0), (0, 1)))), sizes)
