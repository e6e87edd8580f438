"""Feature planes of any window of a scene, with no seams between windows."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesight.features.photo.tokens import patch_tokens
from bayesight.features.planes import recipe
from bayesight.features.planes.basis import Basis, Variation
from bayesight.features.planes.canvas import Canvas, Feature, Filtered, halo
from bayesight.features.planes.embedding import as_picture
from bayesight.features.planes.factors import Factors
from bayesight.features.planes.gaps import GapFiller
from bayesight.features.planes.plausible import Plausible
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Scene, Tile
from bayesight.io.scenes.tiling import plan_tiles
from bayesight.pixels.sampling.survey import survey
from bayesight.types import Array

# The scene's statistics come from every pixel, up to about this many values.
_MEASURED_VALUES = 2**25


@dataclass(frozen=True, eq=False)
class Features:
    """Some features, set up on one scene and good for any other with the same bands."""

    basis: Basis
    filler: Factors | GapFiller
    chosen: tuple[Feature, ...]

    @classmethod
    def fit(cls, scene: Scene, typical: Array | None = None) -> Features:
        """Measure a scene. `typical` is a survey's rows, if one has been made.

        The features are the pixel's own values, until `making` says otherwise.
        """
        with contextlib.closing(scene):
            typical = survey(scene).rows if typical is None else typical
            filler, used = Factors.of(typical), ~np.isnan(typical).all(axis=0)
            basis = _measure(scene, filler, Plausible.of(typical), np.asarray(used))
        return cls(basis, filler, (Filtered("value", *basis.spectrum),))

    def making(self, chosen: Iterable[Feature]) -> Features:
        return replace(self, chosen=tuple(chosen))

    def with_classes(self, rows: Array, labels: Array) -> Features:
        """With Fisher's axes, from labelled rows that hold every band, or NaN."""
        planes = rows.T[:, None]
        rows = self.filler.fill(planes, np.isnan(planes), np.ones(planes.shape[1:], bool))[:, 0].T
        return replace(self, basis=self.basis.with_classes(rows, labels, int(labels.max()) + 1))

    @property
    def halo(self) -> int:
        """How many pixels around a window have a say in its planes."""
        return halo(self.chosen)

    def names(self, band_names: Sequence[str]) -> list[str]:
        return recipe.plane_names(self.chosen, self.basis, band_names)

    def canvas(self, tile: Tile, frame: int = 1) -> Canvas:
        """`frame` makes room for the caller's own filters."""
        valid = np.ones(tile.window.shape, bool) if tile.valid is None else tile.valid

        def filled(rows: slice) -> Array:
            missing = None if tile.missing is None else tile.missing[:, rows]
            return self.filler.fill(tile.values[:, rows], missing, valid[rows])

        return Canvas(self.basis, filled, valid, self.chosen, frame)

    def tokens(
        self, around: Tile, window: Window, folder: str | None
    ) -> tuple[Array, tuple[int, int]]:
        """DINOv2's tokens over a window, which `around` holds with `tokens.REACH` to spare."""
        picture = as_picture(self.basis, *_filled(around, self.filler))
        return patch_tokens(picture, folder, around.window[:2], window)

    def read(self, scene: Scene, window: Window, in_units: bool = False) -> Tile:
        """Float32 planes without gaps: standardised and near Gaussian, or else `in_units`."""
        around = scene.read(window.grown(self.halo, scene.grid.window))
        canvas, inner = self.canvas(around), (..., *window.within(around.window))
        planes = [
            canvas.in_units(each) if in_units else canvas.grid.image(canvas.for_model(each))
            for each in self.chosen
        ]
        values = np.concatenate([each[inner] for each in planes], dtype=np.float32)
        return Tile(window, values, None, around.crop(window).valid)


def _filled(tile: Tile, filler: Factors | GapFiller) -> tuple[Array, Array]:
    valid = np.ones(tile.window.shape, bool) if tile.valid is None else tile.valid
    return filler.fill(tile.values, tile.missing, valid), valid


def _measure(scene: Scene, filler: Factors, plausible: Plausible, used: Array) -> Basis:
    bands = np.flatnonzero(used)
    share = _MEASURED_VALUES / (np.prod(scene.grid.shape) * len(bands))

    def measure(window: Window) -> Variation:
        values, valid = _filled(scene.read(window), filler)
        drawn = np.random.default_rng(window).random(valid.shape) < max(share, 0.02)
        valid = valid & ~plausible.wild(values, ~used[:, None, None])
        return Variation.of(values, valid, bands, np.flatnonzero(valid & drawn))

    with plan_tiles(scene, 32 * len(bands)).map(measure, "Measuring the bands") as parts:
        return Basis.learn(bands, sum(parts, next(parts)))
