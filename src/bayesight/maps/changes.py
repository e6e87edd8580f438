"""What changed between two dates, under a prior that most ground stays as it was.

Two maps disagree wherever either errs. Their probabilities tell a doubt from a change, and since
errors lie scattered and along edges while changes come in patches, a patch is judged as one.
"""

import contextlib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from bayesight.errors import InputError, LimitError, MismatchError, listing
from bayesight.io.labels.classmap import BLOCK, windows_of
from bayesight.io.labels.probabilities import ProbabilityMap
from bayesight.io.maps.writing import Layout, Storage, create_raster
from bayesight.io.raster.grid import Window
from bayesight.io.tables.writing import table_output
from bayesight.legend import Legend, default_colour, find_names, hex_colour, rgb_colour
from bayesight.maps.output import Classes, check_files, write_classes
from bayesight.run import Progress, job, option, ordered_map, silent, tracked
from bayesight.types import Array, PathLike

MOST_CLASSES = 100
_DOUBT = 0.01  # no classifier is surer than this, whatever it says
# A patch's log Bayes factor is at most this far above that of its weakest pixel.
_ABOVE_THE_WEAKEST = 1.2


@dataclass(frozen=True, eq=False)
class Change(Classes):
    """The from-to classes that occur, and how much of the map each takes."""

    before: tuple[str, ...]
    after: tuple[str, ...]
    """The class that each of `legend` was, and the class that it became."""

    @property
    def changed_share(self) -> float:
        """Of the ground that both dates show."""
        sizes = self.pixels if self.areas is None else self.areas
        return float(sizes[np.not_equal(self.before, self.after)].sum() / sizes.sum())

    def describe(self) -> dict[str, Any]:
        """What `--json` prints."""
        rows = zip(super().describe()["classes"], self.before, self.after, strict=True)
        classes = [own | {"from": before, "to": after} for own, before, after in rows]
        return {"changed_share": self.changed_share, "classes": classes}


@job
def change(
    before: PathLike,
    after: PathLike,
    output: PathLike,
    *,
    probability: PathLike | None = None,
    areas: PathLike | None = None,
    prior: float = 0.1,
    patch: int = 3,
    compress: str = "deflate",
    cog: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> Change:
    """Map what each pixel was and became, on the grid of the first date.

    Parameters
    ----------
    before, after
        The probabilities of the same classes at the two dates.
    output
        The map to write. From class 2 to class 3 is 203, and class 2 on both dates is 202.
    probability
        Where to write the probability of change.
    areas
        Where to write the table of from-to areas.
    prior
        The share of the ground that you expect to have changed.
    patch
        The side of the smallest change to find, in pixels: an odd number.
    """
    check_files([output, probability, areas], [before, after], overwrite)
    if not 0 < prior < 1 or patch not in range(1, 16, 2):
        raise InputError(
            f"{option('prior')} is between 0 and 1, and {option('patch')} is odd and at most 15."
        )
    storage = Storage(compress, cog, overwrite)
    with contextlib.ExitStack() as stack:
        first = stack.enter_context(contextlib.closing(ProbabilityMap(before)))
        second = stack.enter_context(contextlib.closing(ProbabilityMap(after, first.grid)))
        grid, legend, order = first.grid, first.legend, _same_classes(first, second)
        storage.check(output, Layout.of_classes(legend))
        header = ["id", "from", "to", "pixels", "area_m2"]
        table = areas and stack.enter_context(table_output(areas, header, overwrite))
        layout = Layout.of_floats(["probability of change"])
        writer = probability and stack.enter_context(
            create_raster(probability, grid, layout, storage, (BLOCK, BLOCK))
        )
        # The legend holds only the pairs that occur, so they are kept, packed, until it is known.
        windows, packed = windows_of(grid, 2 * len(legend)), []
        occurs = np.zeros(len(legend) ** 2 + 1, bool)
        judged = ordered_map(partial(_judge, first, second, order, prior, patch), windows)
        for window, (pairs, chances) in zip(
            windows, tracked(judged, "Comparing", len(windows)), strict=True
        ):
            packed.append(zlib.compress(pairs.tobytes(), 1))
            occurs[pairs] = True
            if writer:
                writer.write(window, chances)
        if writer:
            writer.finish()
        if not occurs[:-1].any():
            raise MismatchError(f"No pixel has an answer in both {first.name} and {second.name}.")
        was, now = np.divmod(np.flatnonzero(occurs[:-1]), len(legend))
        places = np.append(np.cumsum(occurs[:-1]) - 1, -1).astype(np.int16)

        def tiles() -> Iterator[tuple[Window, Array]]:
            for window, data in zip(windows, packed, strict=True):
                yield (
                    window,
                    places[np.frombuffer(zlib.decompress(data), np.int16)].reshape(window.shape),
                )

        pairs_legend = _from_to(legend, was, now)
        cover = write_classes(output, grid, Layout.of_classes(pairs_legend), storage, tiles())
        names = (tuple(legend.names[k] for k in own) for own in (was, now))
        found = Change(pairs_legend, cover.pixels, cover.areas, *names)
        for row in found.describe()["classes"] if table else ():
            table.row(row[name] for name in header)  # type: ignore[union-attr]
    return found


def _same_classes(first: ProbabilityMap, second: ProbabilityMap) -> list[int]:
    """The index at the second date of each class of the first: by name, or else by id."""
    ours, theirs = first.legend, second.legend
    if len(ours) > MOST_CLASSES:
        raise LimitError(f"{first.name} has {len(ours)} classes, and the limit is {MOST_CLASSES}.")
    ids = [tuple(map(str, legend.ids)) for legend in (ours, theirs)]
    keys = ids if ours.names == ids[0] or theirs.names == ids[1] else [ours.names, theirs.names]
    order = list(find_names(keys[0], keys[1]).values())
    if sorted(order) != list(range(len(theirs))):
        raise MismatchError(
            "The two dates have different classes. Use one model for both, or merge or rename "
            f"classes until they agree.\n  {first.name}: {listing(ours.names, 30)}\n"
            f"  {second.name}: {listing(theirs.names, 30)}"
        )
    return order


def _judge(
    first: ProbabilityMap,
    second: ProbabilityMap,
    order: list[int],
    prior: float,
    patch: int,
    window: Window,
) -> tuple[Array, Array]:
    """Each pixel's likeliest pair of classes as one index, or -1; and its probability of change."""
    around, count = window.grown(patch - 1, first.grid.window), len(order)
    was, now = first.read(around), second.read(around)[order]
    known, both = was.any(axis=0) & now.any(axis=0), was * now
    same = (1 - _DOUBT) ** 2 * both.sum(axis=0) + _DOUBT * (2 - _DOUBT) / count
    evidence = np.log((1 - same) / (count - 1) / same) * known
    log_odds = float(np.log(prior / (1 - prior))) + patch**2 * _of_best_patch(evidence, patch)
    pairs = (both.argmax(axis=0) * (count + 1)).astype(np.int16)
    changed = known & (log_odds > 0)
    pairs[changed] = _likeliest_change(was[:, changed], now[:, changed])
    pairs[~known] = -1
    chances = np.where(known, (1 + np.tanh(log_odds / 2)) / 2, np.float32("nan"))
    inner = window.within(around)
    return pairs[inner], chances[inner]


def _of_best_patch(evidence: Array, side: int) -> Array:
    """The log Bayes factor, for each of its pixels, of the likeliest square that a pixel is in."""

    def over_squares(values: Array, combine: np.ufunc) -> Array:
        for _ in range(2):
            values = reduce(
                combine, [values[n : len(values) - side + 1 + n] for n in range(side)]
            ).T
        return values

    wide = np.pad(evidence, side - 1)  # what lies beyond the map says nothing
    mean, weakest = over_squares(wide, np.add) / side**2, over_squares(wide, np.minimum)
    return over_squares(np.minimum(mean, weakest + _ABOVE_THE_WEAKEST), np.maximum)


def _likeliest_change(was: Array, now: Array) -> Array:
    """Among pairs of different classes, which keeps the likeliest class of one date or both."""
    each, count = np.arange(was.shape[1]), len(was)
    a, b = was.argmax(axis=0), now.argmax(axis=0)
    classes = np.arange(count)[:, None]
    not_b, not_a = np.where(classes == b, -1, was), np.where(classes == a, -1, now)
    keep_first = was[a, each] * not_a.max(axis=0) >= not_b.max(axis=0) * now[b, each]
    return np.where(keep_first, a * count + not_a.argmax(axis=0), not_b.argmax(axis=0) * count + b)


def _from_to(legend: Legend, was: Array, now: Array) -> Legend:
    """What stayed has its class's colour, paled so that the changes stand out."""
    usable = min(legend.ids) >= 0 and max(legend.ids) < 10_000
    numbers = legend.ids if usable else range(1, len(legend) + 1)
    base, names, colours = 10 ** max(len(str(max(numbers))), 2), {}, {}
    for a, b in zip(was, now, strict=True):
        names[pair := numbers[a] * base + numbers[b]] = f"{legend.names[a]} -> {legend.names[b]}"
        paled = hex_colour((channel + 2 * 255) // 3 for channel in rgb_colour(legend.colours[a]))
        colours[pair] = (
            paled if a == b else default_colour(int(a * (len(legend) - 1) + b - (b > a)))
        )
    return Legend.of_ids(names, names, colours)
