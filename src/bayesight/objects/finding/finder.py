"""Where a picture's objects come from: segmentation, a mask, a label image or a class map."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import ndimage

from bayesight.errors import InputError, MismatchError, listing, warn
from bayesight.io.codec import UNSAVED
from bayesight.io.files import find_pictures
from bayesight.legend import class_index
from bayesight.objects.finding.background import GROUNDS
from bayesight.objects.finding.segment import EIGHT_NEIGHBOURS, find_objects, objects_of_mask
from bayesight.objects.reading import Reading, read_whole
from bayesight.types import Array, PathLike

# The settings that a model remembers.
REMEMBERED = ("ground", "split", "min_area", "bands")
# A value that covers this share of a mask's border is its ground.
_GROUND_BORDER = 0.9
# The only object of a label image may lie in this many pieces; with more, it is a mask.
_MOST_PIECES = 2


@dataclass(frozen=True, eq=False)
class Found:
    picture: Array
    labels: Array
    map_classes: Array | None = None
    """From a class map: the name of each object's class there."""


@dataclass(frozen=True)
class Finder:
    """With no settings, objects are whatever stands out from the ground.

    `mask`, `label_image` and `class_map` replace that. Each is a file or, for several pictures,
    a folder of files named like them, and is taken as it is unless `split` or `min_area` is set.
    """

    ground: str | None = None
    split: bool | None = None
    min_area: int | None = None
    bands: str | None = None
    """One or three bands of a multi-band raster, to take as grey or as red, green and blue."""
    mask: PathLike | None = field(default=None, metadata=UNSAVED)
    label_image: PathLike | None = field(default=None, metadata=UNSAVED)
    class_map: PathLike | None = field(default=None, metadata=UNSAVED)
    classes: Sequence[str] = field(default=(), metadata=UNSAVED)
    """The classes of `class_map` that are objects; all, if none is named."""

    def __post_init__(self) -> None:
        if sum(each is not None for each in (self.mask, self.label_image, self.class_map)) > 1:
            raise InputError("Give only one of --mask, --label-image and --class-map.")
        if self.classes and self.class_map is None:
            raise InputError("--class picks from a class map, so it needs --class-map.")
        if self.split and self.label_image is not None:
            raise InputError("A label image has its objects apart already. Leave out --split.")
        if self.ground not in (None, *GROUNDS):
            raise InputError(f"Unknown ground {self.ground!r}. Choose from {listing(GROUNDS)}.")

    @property
    def source(self) -> Path | None:
        given = self.mask or self.label_image or self.class_map
        return None if given is None else Path(given)

    @cached_property
    def files(self) -> list[Path]:
        """The masks, label images or class maps."""
        return find_pictures(self.source) if self.source else []

    def check_batch(self, count: int) -> None:
        if count > 1 and self.source and not self.source.is_dir():
            raise InputError(
                f"{self.source} is one file, and there are {count} pictures. "
                "Give a folder with a file named like each picture."
            )

    def find(self, path: Path) -> Found:
        reading = self._reading(path)
        picture = reading.picture
        if self.source is None:
            labels = find_objects(
                picture,
                ground=self.ground or "auto",
                split=self.split is not False,
                min_area=self.min_area,
                opaque=reading.opaque,
                noise=reading.step,
            )
            return Found(picture, labels)
        partner = self._partner(path)
        if self.class_map is not None:
            found = Found(picture, *self._map_objects(partner))
        else:
            found = Found(picture, self._marked_objects(partner))
        if found.labels.shape != picture.shape[:2]:
            sizes = (f"{array.shape[1]} x {array.shape[0]}" for array in (found.labels, picture))
            raise MismatchError(f"{partner} is {next(sizes)} pixels, but {path} is {next(sizes)}.")
        return found

    def read(self, path: Path) -> Array:
        return self._reading(path).picture

    def _reading(self, path: Path) -> Reading:
        return read_whole(path, self.bands)

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        files: dict[str, list[Path]] = {}
        for file in self.files:
            files.setdefault(file.stem, []).append(file)
        return files

    def _partner(self, path: Path) -> Path:
        if self.source and not self.source.is_dir():
            return self.source
        named = self._by_stem.get(path.stem, [])
        # As in masks/oak/1.png and masks/ash/1.png, of which one may be missing.
        kept_apart = any(
            file.parent != self.source and (path.parent.parent / file.parent.name).is_dir()
            for file in named
        )
        if len(named) > 1 or kept_apart:
            named = [file for file in named if file.parent.name == path.parent.name]
        if len(named) != 1:
            raise InputError(f"{self.source} must hold one file named {path.stem}, for {path}.")
        return named[0]

    def _marked_objects(self, path: Path) -> Array:
        codes = _read_codes(path)
        if self.mask is not None:
            if codes.any() and np.ptp(codes[codes > 0]):
                raise InputError(
                    f"{path} has several values besides 0, so it is not a plain mask. Use "
                    "--label-image if each is an object, or --class-map if each is a class."
                )
            marked = _objects_side(codes > 0, path)
            return objects_of_mask(marked, split=bool(self.split), min_area=self.min_area or 1)
        if (
            codes.any()
            and not np.ptp(codes[codes > 0])
            and (ndimage.label(codes, EIGHT_NEIGHBOURS)[1] > _MOST_PIECES)
        ):
            raise InputError(
                f"{path} gives many regions one value, which makes them one object. Use --mask."
            )
        if self.min_area:
            ids, areas = np.unique(codes, return_counts=True)
            codes[np.isin(codes, ids[areas < self.min_area])] = 0
        return codes

    def _map_objects(self, path: Path) -> tuple[Array, Array]:
        from bayesight.io.labels import open_labels
        from bayesight.io.raster.opening import open_raster  # GDAL is slow to import

        raster = open_raster(path)
        raster.close()
        source = open_labels(path, raster.grid)
        tile, legend = source.read(raster.grid.window), source.legend
        source.close()
        wanted = {class_index(name, legend.names, legend.ids) for name in self.classes}
        labels, names = np.zeros(raster.grid.shape, np.int32), list[str]()
        for k in sorted(wanted) or range(len(legend)):
            mask = np.zeros(labels.shape, bool) if tile is None else tile.classes == k
            own = objects_of_mask(mask, split=bool(self.split), min_area=self.min_area or 1)
            labels[own > 0] = own[own > 0] + len(names)
            names += [legend.names[k]] * int(own.max())
        return labels, np.array(names, object)


def _objects_side(mask: Array, path: Path) -> Array:
    """Some programs draw masks black on white, where the white is no object but the ground."""
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    if mask.all() or border.mean() < _GROUND_BORDER:
        return mask
    warn(f"{path} is black on white, so its black regions are taken as the objects.")
    return ~mask


def _read_codes(path: Path) -> Array:
    """A whole number for each pixel, with 0 for black, nodata and transparent."""
    from bayesight.io.raster.opening import open_raster  # GDAL is slow to import
    from bayesight.io.scenes.masks import open_exact, read_codes

    opened = open_raster(path)
    opened.close()
    raster = open_exact(path, opened.grid)
    values, absent = read_codes(raster, opened.grid.window)
    raster.close()
    values = values if absent is None else np.where(absent, 0, values)
    if len(values) > 3 or values.min() < 0 or (values != values.round()).any():
        raise InputError(
            f"{path} must be one band of whole numbers from 0 up, or a colour picture."
        )
    if (values == values[0]).all():
        return values[0].astype(np.int64)
    return np.tensordot(2 ** (16 * np.arange(len(values))), values.astype(np.int64), axes=1)
