"""The objects of many pictures, as one table."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bayesight.errors import listing, warn
from bayesight.features.regions import (
    FEATURES,
    Measurements,
    check_pixel_size,
    chosen_features,
    measure_objects,
    renumbered,
    rescaled,
)
from bayesight.io.files import find_pictures
from bayesight.io.formats.decoding import without_decoder_warnings
from bayesight.io.tables.writing import table_output
from bayesight.objects.finding.finder import Finder, Found
from bayesight.run import Progress, each_file, job, silent
from bayesight.types import Array, PathLike

Images = PathLike | Iterable[PathLike]
"""Pictures and folders of them."""
OUTLINES_MARK = "bayesight outlines"
"""The software named in each drawing, so that a later run does not count its objects again."""


@dataclass(frozen=True, eq=False)
class Measured:
    """One picture's objects. Their label image is kept compressed, to draw them later."""

    path: Path
    columns: Measurements
    shape: tuple[int, ...]
    packed: bytes

    @classmethod
    def of(cls, path: Path, found: Found) -> Measured:
        columns = measure_objects(found.picture, found.labels)
        if found.map_classes is not None:
            columns["map_class"] = found.map_classes
        packed = zlib.compress(renumbered(found.labels)[0].tobytes(), 1)
        return cls(path, columns, found.labels.shape, packed)

    def __len__(self) -> int:
        return len(self.columns["object"])

    @property
    def labels(self) -> Array:
        """Row i of `columns` is label i + 1."""
        return np.frombuffer(zlib.decompress(self.packed), np.int32).reshape(self.shape)


@dataclass(frozen=True, eq=False)
class Batch:
    pictures: Sequence[Measured]
    skipped: Mapping[Path, str]
    """Why each of the other pictures could not be measured."""
    finder: Finder
    pixel_size: float = 1.0

    def __len__(self) -> int:
        return sum(map(len, self.pictures))

    @property
    def owners(self) -> Array:
        """For each object, the index of its picture."""
        return np.repeat(np.arange(len(self.pictures)), [len(each) for each in self.pictures])

    @property
    def in_pixels(self) -> Measurements:
        names = self.pictures[0].columns
        return {
            name: np.concatenate([each.columns[name] for each in self.pictures]) for name in names
        }

    def columns(self, features: str | Iterable[str] = FEATURES) -> Measurements:
        """`file`, `object`, the features, and `on_border`: 1 if the picture's edge touches it."""
        measured = rescaled(self.in_pixels, self.pixel_size)
        files = np.array([str(each.path) for each in self.pictures], object)[self.owners]
        names = ["object", *{"map_class"} & measured.keys(), *chosen_features(features)]
        flags = (measured["border"] > 0).astype(np.int8)
        return {"file": files, **{name: measured[name] for name in names}, "on_border": flags}

    def write(
        self, output: PathLike, features: str | Iterable[str] = FEATURES, overwrite: bool = False
    ) -> None:
        columns = self.columns(features)
        with table_output(output, list(columns), overwrite) as writer:
            writer.columns(columns.values())


@job
def measure(
    images: Images,
    finder: Finder | None = None,
    *,
    pixel_size: float = 1.0,
    threads: int | None = None,
    progress: Progress = silent,
) -> Batch:
    """Find and measure the objects in pictures. One that cannot be read goes in `skipped`."""
    chosen = finder or Finder()
    paths = pictures_for(images, chosen)
    check_pixel_size(pixel_size)
    with without_decoder_warnings():
        done = each_file(lambda path: Measured.of(path, chosen.find(path)), paths, "Measuring")
    pictures, skipped = done.results, done.skipped
    if empty := [each.path for each in pictures if not len(each)]:
        warn(f"No object was found in {listing(empty, most=50)}.")
    return Batch(pictures, skipped, chosen, pixel_size)


def pictures_for(images: Images, finder: Finder) -> list[Path]:
    """The pictures to measure, without any masks or drawn outlines that lie among them."""
    paths, masks = find_pictures(images), {file.resolve() for file in finder.files}
    paths = [p for p in paths if p.resolve() not in masks and not _is_drawing(p)] or paths
    finder.check_batch(len(paths))
    return paths


def _is_drawing(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return OUTLINES_MARK.encode() in file.read(100)
    except OSError:  # reading it as a picture will say why
        return False
