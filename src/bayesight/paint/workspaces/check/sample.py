"""A sample's points: where each is on the map, what the map says there, and where it is seen."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

import numpy as np

from bayesight.errors import InputError, LimitError, MismatchError, listing, warn
from bayesight.io.labels.classmap import ClassMap, windows_of
from bayesight.io.raster.grid import Grid, apply, reproject
from bayesight.io.vector.shapes import read_features
from bayesight.run import option
from bayesight.types import Array, PathLike

MAX_SAMPLE_POINTS = 20_000
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


@dataclass(frozen=True, eq=False)
class SamplePoints:
    """In a random order: so the first few are a fair sample too, and no run betrays the map."""

    numbers: Array
    """In the file, from 1."""
    pixels: Array
    """The column and row of each on the map."""
    mapped: Array
    """Indices into the map's legend."""

    @classmethod
    def read(cls, path: PathLike, class_map: ClassMap, force: bool) -> SamplePoints:
        features = read_features(path, class_map.grid)
        pixels = np.floor(features.clicks).astype(int)
        if len(pixels) < len(features.shapes):
            raise InputError(f"{features.name} must hold only points, as `map sample` writes them.")
        if len(pixels) > MAX_SAMPLE_POINTS:
            raise LimitError(
                f"{features.name} has more than {MAX_SAMPLE_POINTS:,} points, the limit."
            )
        mapped = _classes_at(class_map, pixels)
        if (mapped < 0).all():
            raise MismatchError(f"No point of {features.name} lies on {class_map.name}.")
        if (mapped < 0).any():
            warn(f"Points left out, being off the map: {listing(features.numbers[mapped < 0])}.")
        ids = np.array(class_map.legend.ids)[mapped]
        strata = features.fields.get("stratum", ids)
        if not force and (strata.astype(str) != ids.astype(str))[mapped >= 0].any():
            raise MismatchError(
                f"{features.name} was drawn from another map than {class_map.name}, so the figures "
                f"would be biased. Draw a new one, or use {option('force', True)} if it was not "
                "stratified."
            )
        first = np.unique(pixels, axis=0, return_index=True)[1]  # a pixel counts once
        order = np.random.default_rng(0).permutation(first[mapped[first] >= 0])
        return cls(features.numbers[order], pixels[order], mapped[order])

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.pixels.astype("<i8").tobytes()).hexdigest()

    def outlines(self, on_map: Grid, image: Grid) -> Array:
        """(points, 4, 2): the corners of each one's map pixel, in the pixels of an image."""
        corners = self.pixels[:, None] + _CORNERS
        if on_map.coincides_with(image):
            return corners.astype(float)
        if not (on_map.crs and image.crs):
            raise MismatchError(
                "The image is not on the map's grid, and they are not both georeferenced.\n"
                f"  the map: {on_map}\n  the image: {image}"
            )
        x, y = reproject(on_map.crs, image.crs, *apply(on_map.transform, *corners.reshape(-1, 2).T))
        seen = np.column_stack(apply(~image.transform, x, y)).reshape(corners.shape)
        middles = seen.mean(axis=1)
        inside = np.all((middles >= 0) & (middles < image.shape[::-1]), axis=1)
        if not inside.all():  # leaving those out would bias the figures
            raise MismatchError(f"The image misses {np.sum(~inside):,} of the sample's points.")
        return seen


def _classes_at(class_map: ClassMap, pixels: Array) -> Array:
    found, places = np.full(len(pixels), -1), pixels[:, ::-1]
    for window in windows_of(class_map.grid):
        if (own := ((places >= window[:2]) & (places < window[2:])).all(axis=1)).any():
            found[own] = class_map.read(window)[*(places[own] - window[:2]).T]
    return found
