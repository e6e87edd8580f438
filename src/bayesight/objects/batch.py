"""The objects of many pictures, as one table."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bayesight.errors import SkipReason, listing, warn
from bayesight.features.regions import (
    Measurements,
    check_pixel_size,
    chosen_columns,
    rescaled,
)
from bayesight.io.files import find_pictures
from bayesight.io.formats.decoding import without_decoder_warnings
from bayesight.io.formats.header import METRES
from bayesight.io.pairing import LABEL_WORD
from bayesight.io.products import is_product
from bayesight.io.tables.writing import write_columns
from bayesight.objects.finding.finder import Finder, Finding, Measured
from bayesight.objects.finding.given import is_ours
from bayesight.run import Progress, current, each_file, job, running, silent
from bayesight.types import Array, PathLike

Images = PathLike | Iterable[PathLike]
"""Pictures and folders of them."""


@dataclass(frozen=True, eq=False)
class Batch:
    """What `measure` found."""

    pictures: Sequence[Measured]
    skipped: Mapping[Path, SkipReason]
    """Why each of the other pictures could not be measured."""
    finder: Finder
    pixel_size: float | None = None
    """As it was given. With None, each picture has the size that its file states, or else 1."""

    def __len__(self) -> int:
        return sum(map(len, self.pictures))

    @property
    def owners(self) -> Array:
        """For each object, the index of its picture."""
        return np.repeat(np.arange(len(self.pictures)), [len(each) for each in self.pictures])

    @property
    def in_pixels(self) -> Measurements:
        """A channel that a picture lacks is NaN there."""
        if len(self.pictures) == 1:  # it may be huge
            return dict(self.pictures[0].columns)
        names = dict.fromkeys(name for each in self.pictures for name in each.columns)
        return {
            name: np.concatenate(
                [p.columns.get(name, np.full(len(p), np.nan)) for p in self.pictures]
            )
            for name in names
        }

    @property
    def unit(self) -> str | None:
        """The first that a file states, unless a pixel size was given."""
        stated = (each.pixel_size.unit for each in self.pictures if each.pixel_size)
        return None if self.pixel_size else next(stated, None)

    @property
    def interval(self) -> tuple[int, int] | None:
        """Of all the pictures' count. Their errors are taken to go the same way."""
        totals = self.totals()
        return (sum(totals["low"]), sum(totals["high"])) if "low" in totals else None

    def stated_sizes(self, unit: str | None) -> Array:
        """The side of each picture's pixel in `unit`; NaN where its file does not say."""
        sizes = np.full(len(self.pictures), np.nan)
        for index, size in enumerate(each.pixel_size for each in self.pictures):
            if size and unit:
                ratio = METRES.get(size.unit, np.nan) / METRES.get(unit, np.nan)
                sizes[index] = math.sqrt(size.x * size.y) * (1 if size.unit == unit else ratio)
        return sizes

    def columns(self, features: str | Iterable[str] = "all") -> Measurements:
        """`file`, `object`, the features, `on_border`, and any `p_object` and `unit`."""
        sizes = self.stated_sizes(self.unit)[self.owners]
        scale = np.nan_to_num(sizes, nan=1) if self.unit else self.pixel_size or 1
        measured = rescaled(self.in_pixels, scale)
        files = np.array([str(each.path) for each in self.pictures], object)[self.owners]
        names = ["object", *{"map_class"} & measured.keys(), *chosen_columns(features, measured)]
        columns = {"file": files, **{name: measured[name] for name in names}}
        columns["on_border"] = (measured["border"] > 0).astype(np.int8)
        if "p_object" in measured:
            columns["p_object"] = measured["p_object"].round(4)
        if self.unit:
            columns["unit"] = np.where(np.isnan(sizes), "px", self.unit).astype(object)
        return columns

    def totals(self) -> dict[str, list[Any]]:
        """For each picture its `file` and `total`; from a taught finder, `low` and `high` too."""
        columns: dict[str, list[Any]] = {"file": [str(each.path) for each in self.pictures]}
        columns["total"] = [len(each) for each in self.pictures]
        if intervals := [each.interval for each in self.pictures if each.interval]:
            columns["low"], columns["high"] = map(list, zip(*intervals, strict=True))
        return columns

    def write(
        self, output: PathLike, features: str | Iterable[str] = "all", overwrite: bool = False
    ) -> None:
        """A row for each object."""
        write_columns(output, self.columns(features), overwrite)

    def write_counts(self, output: PathLike, overwrite: bool = False) -> None:
        """A row for each picture, also if it is empty."""
        write_columns(output, self.totals(), overwrite)


@job
def measure(
    images: Images,
    finder: Finder | None = None,
    *,
    pixel_size: float | None = None,
    force: bool = False,
    tile_size: int | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Batch:
    """Find and measure the objects in pictures.

    A picture that cannot be read, or whose result is implausible, goes in the batch's `skipped`.

    Parameters
    ----------
    images
        Pictures, and folders of them.
    finder
        How to find the objects.
    pixel_size
        The side of a pixel, in the unit that sizes should have. By default it is the file's own.
    """
    chosen = finder or Finder()
    paths = pictures_for(images, chosen)
    check_pixel_size(1 if pixel_size is None else pixel_size)
    finding = Finding(chosen, paths, force, tile_size)
    spare = max(current().thread_count // len(paths), 1)

    def find(path: Path) -> Measured:
        with running(threads=spare):  # for its tiles
            return finding.find(path)

    with without_decoder_warnings():
        done = each_file(find, paths, "Measuring")
    if empty := [each.path for each in done.results if not len(each)]:
        warn(f"No object was found in {listing(empty, most=50)}.")
    return Batch(done.results, done.skipped, chosen, pixel_size)


def unmarked(paths: list[Path]) -> list[Path]:
    """Where pictures share a folder with their masks, as Cellpose's do, only names tell which."""
    return [path for path in paths if not LABEL_WORD.search(path.stem.casefold())] or paths


def pictures_for(images: Images, finder: Finder) -> list[Path]:
    """The pictures to measure, without any masks or earlier outputs that lie among them."""
    paths, masks = find_pictures(images, is_product), {file.resolve() for file in finder.files}
    paths = [p for p in paths if p.resolve() not in masks and not is_ours(p)] or unmarked(paths)
    finder.check_batch(len(paths))
    return paths
