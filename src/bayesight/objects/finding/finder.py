"""Where a picture's objects come from, and the settings that say so."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from bayesight.errors import InputError, MismatchError, warn
from bayesight.features.regions import Measurements
from bayesight.io.codec import UNSAVED
from bayesight.io.files import SUFFIXES, TABLE_SUFFIXES, VECTOR_SUFFIXES, files_below
from bayesight.io.formats.header import PixelSize
from bayesight.io.modelfile import as_model
from bayesight.io.pairing import partners
from bayesight.io.raster.grid import Window
from bayesight.learning.domain import refuse
from bayesight.objects.finding import given
from bayesight.objects.finding.counts import taught_interval
from bayesight.objects.finding.field import FieldOfView
from bayesight.objects.finding.masks import MaskSearch
from bayesight.objects.finding.plausibility import VERDICTS
from bayesight.objects.finding.reading import OpenPicture, grid_of
from bayesight.objects.finding.region import RegionOfInterest
from bayesight.objects.finding.taught import TaughtFinder, TaughtSearch
from bayesight.objects.finding.tiles import Patchwork, Search, moved, search_tiles
from bayesight.objects.finding.tracing import Points, points_within
from bayesight.objects.finding.untaught import check_background, untaught_search
from bayesight.run import option
from bayesight.types import Array, PathLike

REMEMBERED = ("ground", "split", "min_area", "bands", "taught", "max_area", "single")
"""The settings that a model keeps."""


@dataclass(frozen=True, eq=False)
class Measured:
    """One picture's objects. Their label image is kept compressed."""

    path: Path
    bands: str | None
    columns: Measurements
    """In pixels."""
    patchwork: Patchwork
    pixel_size: PixelSize | None
    """As the file states it."""
    interval: tuple[int, int] | None
    """From a taught finder: it holds the true count nine times in ten."""

    def __len__(self) -> int:
        return len(self.columns["object"])

    @property
    def shape(self) -> tuple[int, int]:
        return self.patchwork.shape

    @property
    def labels(self) -> Array:
        """Row i of `columns` is label i + 1."""
        return self.patchwork.read()

    @property
    def picture(self) -> Array:
        return Finder(bands=self.bands).read(self.path)


@dataclass(frozen=True)
class Finder:
    """How objects are found. With no settings, they are whatever stands out from the background.

    Parameters
    ----------
    ground
        "light" or "dark": which side the background is.
    split
        Whether to part objects that touch. By default it does, except in a mask.
    min_area, max_area
        In pixels. `min_area` replaces the rule for specks.
    bands
        One or three channels, by name or number, to take as grey or as red, green and blue.
    mask, label_image, class_map
        Each replaces the search, and is a file, or a folder of files named like the pictures.
    classes
        The classes of `class_map` that are objects; all, if none is named.
    taught
        What `teach` learned, or its file.
    single
        Whether a picture that one body dominates shows one specimen.
    region
        Where to search: "left,top,right,bottom", a circle "x,y,radius", or a mask or polygons, as
        one file or a folder of files named like the pictures.
    corrections
        For a picture's path, the `clicks` and `not_objects` that the taught finder must obey.
    """

    ground: str | None = None
    split: bool | None = None
    min_area: int | None = None
    bands: str | None = None
    mask: PathLike | None = field(default=None, metadata=UNSAVED)
    label_image: PathLike | None = field(default=None, metadata=UNSAVED)
    class_map: PathLike | None = field(default=None, metadata=UNSAVED)
    classes: Sequence[str] = field(default=(), metadata=UNSAVED)
    taught: TaughtFinder | None = None
    max_area: int | None = None
    single: bool | None = None
    region: PathLike | None = field(default=None, metadata=UNSAVED)
    corrections: Mapping[Path, tuple[Points, Points]] | None = field(default=None, metadata=UNSAVED)

    def __post_init__(self) -> None:
        sources = {"mask": self.mask, "label_image": self.label_image, "class_map": self.class_map}
        names = [option(name) for name, value in sources.items() if value is not None]
        names += [option("taught", flag="--finder")] * (self.taught is not None)
        if len(names) > 1:
            raise InputError(f"Give only one of {' and '.join(names)}.")
        if self.classes and self.class_map is None:
            picking = option("classes", flag="--class")
            raise InputError(f"{picking} picks from a class map, so needs {option('class_map')}.")
        if self.split and self.label_image is not None:
            raise InputError(
                f"A label image has its objects apart already. Leave out {option('split', True)}."
            )
        if (self.min_area or 0) > (self.max_area or math.inf):
            raise InputError(f"{option('min_area')} must not exceed {option('max_area')}.")
        check_background(self.ground)
        if self.taught is not None:
            object.__setattr__(self, "taught", as_model(self.taught, TaughtFinder))

    @property
    def source(self) -> Path | None:
        stated = self.mask or self.label_image or self.class_map
        return None if stated is None else Path(stated)

    @cached_property
    def files(self) -> list[Path]:
        """The masks, label images, class maps and regions."""
        stated = filter(None, (self.source, self.region))
        places = [Path(each) for each in stated if os.path.exists(each)]  # noqa: PTH110 (any text)
        suffixes = *SUFFIXES, *VECTOR_SUFFIXES
        return [f for p in places for f in (files_below(p, suffixes) if p.is_dir() else [p])]

    def check_batch(self, count: int) -> None:
        if count > 1 and self.source and not self.source.is_dir():
            raise InputError(
                f"{self.source} is one file, and there are {count} pictures. "
                "Give a folder with a file named like each picture."
            )

    def find(self, path: Path) -> Measured:
        """The objects of one picture."""
        return Finding(self, [Path(path)]).find(Path(path))

    def read(self, path: Path) -> Array:
        """The picture that is searched."""
        with OpenPicture(Path(path), self._bands) as opened:
            values = opened.whole()
        return values[..., 0] if values.shape[2] == 1 else values

    @property
    def _bands(self) -> str | None:
        return self.bands or (self.taught.bands if self.taught else None)


class Finding:
    """A finder at work on some pictures, each paired with its own files."""

    def __init__(
        self,
        finder: Finder,
        paths: Sequence[Path],
        force: bool = False,
        tile_size: int | None = None,
    ) -> None:
        self._finder, self._force, self._tile_size = finder, force, tile_size
        self._partner = _partner_among(paths, finder.source) if finder.source else None
        self._region = _partner_among(paths, finder.region) if finder.region else None

    def find(self, path: Path) -> Measured:
        finder = self._finder
        with OpenPicture(path, finder._bands) as opened:
            opened.warn_of_distortion()
            shape = opened.field.shape
            region = RegionOfInterest.of(self._region and self._region(path), path, shape)
            box = self._searched(path, opened.field, region.box)
            part = opened.field.part(box)
            search = self._search(path, shape, part, box)
            if search.doubt:
                warn(refuse(*search.doubt, self._force))

            def channels(window: Window, labels: Array) -> Measurements:
                return opened.measure_channels(window.moved(*box[:2]), labels)

            patchwork, found = search_tiles(search, part, channels, self._tile_size)
            if "number" in found and len(set(found["number"])) < len(found["number"]):
                # An object of a label image lies in pieces, in several tiles.
                patchwork, found = search_tiles(search, part, channels, max(shape))
            found = moved(found, box)
            area, wanted, chances = found["area"], search.wanted(found), found.get("p_object")
            allowed = (area >= (finder.min_area or 0)) & (area <= (finder.max_area or math.inf))
            allowed &= region.holds(found["x"], found["y"])
            interval = None if chances is None else taught_interval(part, chances, wanted, allowed)
        rows = np.flatnonzero(wanted & allowed)
        numbers = found.pop("number", None)
        rows = rows if numbers is None else rows[np.argsort(numbers[rows])]
        columns = {name: found.pop(name)[rows] for name in [*found] if name not in VERDICTS}
        columns["object"] = np.arange(1, len(rows) + 1) if numbers is None else numbers[rows]
        patchwork = patchwork.keeping(rows, len(wanted)).placed(box, shape)
        return Measured(path, finder._bands, columns, patchwork, opened.pixel_size, interval)

    def _searched(self, path: Path, field: FieldOfView, box: Window) -> Window:
        """A region's box, with room round it to see whole the objects that its edge cuts."""
        whole, taught = field.window, self._finder.taught
        if box == whole or self._partner:
            return whole
        if taught:
            return box.grown(math.ceil(2 * taught.factor * taught.diameter), whole)
        search = self._search(path, field.shape, part := field.part(box), box)
        found = search_tiles(search, part, None, self._tile_size)[1]
        sides = np.maximum(found["right"] - found["left"], found["bottom"] - found["top"])
        sides = sides[search.wanted(found)]
        return box.grown(int(np.quantile(sides, 0.9)) + 2 if len(sides) else 0, whole)

    def _search(self, path: Path, shape: tuple[int, int], part: FieldOfView, box: Window) -> Search:
        finder = self._finder
        split, sieve = finder.split is not False, finder.min_area is None
        if finder.taught:
            marks = (finder.corrections or {}).get(path, ())
            return TaughtSearch(
                finder.taught, part, *(points_within(each, box, 1) for each in marks)
            )
        if self._partner is None:
            return untaught_search(part, finder.ground or "auto", split, sieve, finder.single)
        partner, grid = Path(self._partner(path)), grid_of(path, shape)
        if finder.class_map is not None:
            search = given.MapSearch(partner, finder.classes, split, sieve)
            given.check_size(partner, search.shape, path, grid)
            return search
        read = (given.mask_of if finder.mask else given.codes_of)(partner, path, grid)
        if finder.mask:
            return MaskSearch(read, bool(finder.split))
        if not given.is_ours(partner) and given.is_plain_mask(read, grid):
            raise MismatchError(
                f"{partner} gives many regions one value, which makes them one object. "
                f"Use {option('mask')}."
            )
        return given.LabelSearch(read)


def files_for(pictures: Sequence[Path], folder: PathLike) -> dict[Path, Path]:
    """Those named like the pictures. A label image goes before the ROIs written with it."""
    paired: dict[Path, Path] = {}
    for suffixes in (SUFFIXES, (".geojson",), VECTOR_SUFFIXES, TABLE_SUFFIXES):
        if rest := [picture for picture in pictures if picture not in paired]:
            paired |= {k: v for k, v in partners(rest, folder, suffixes).items() if v.is_file()}
    return {picture: paired[picture] for picture in pictures if picture in paired}


def _partner_among(pictures: Sequence[Path], source: PathLike) -> Callable[[Path], PathLike]:
    """Each picture's file in the folder `source`; or else `source`."""
    if not os.path.isdir(source):  # noqa: PTH112 (any text)
        return lambda _: source
    paired = files_for(pictures, source)

    def partner(path: Path) -> Path:
        if path not in paired:
            raise InputError(f"{source} must hold one file named {path.stem}, for {path}.")
        return paired[path]

    return partner
