"""A model set up on one scene: any window in, its answers out."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from bayesight.errors import InputError, listing, warn
from bayesight.io.maps.writing import Layout
from bayesight.io.raster.bands import match
from bayesight.io.raster.grid import Window
from bayesight.io.raster.scene import Scene, Tile
from bayesight.io.raster.tiling import Tiling, plan_tiles
from bayesight.kernels.tally import count_codes, look_up
from bayesight.models.decision import ABSTAINED, Costs, Decision
from bayesight.models.gaussian import chi_square_limit, chi_square_tail
from bayesight.models.priors import Priors
from bayesight.models.scoring import Scores
from bayesight.pixels.fill import without_fill
from bayesight.pixels.light.correction import Light
from bayesight.pixels.model import PixelModel
from bayesight.pixels.sampling.survey import survey
from bayesight.pixels.spatial.context import Context
from bayesight.types import Array, PathLike

LAYERS = ("classes", "confidence", "probabilities", "typicality")
ATYPICAL = 0.001
"""The typicality below which the extra layer "atypical", which reports show, is true."""


@dataclass(frozen=True, eq=False)
class MappedTile:
    tile: Tile
    layers: dict[str, Array]
    """The wanted layers, each (rows, columns) but for probabilities, which have classes first."""
    tally: Array
    """The pixels of each class, then those left unclassified, then those that are nodata."""

    def write(self, writers: Mapping[str, Callable[[Window, Array], None]]) -> None:
        if not self.tile.empty:  # GDAL fills what is never written, far more quickly
            for name, write in writers.items():
                write(self.tile.window, self.layers[name])


class Mapper:
    """Matches the scene's bands and light to the model's, or refuses the scene."""

    def __init__(
        self,
        scene: Scene,
        model: PixelModel,
        wanted: Collection[str] = LAYERS,
        *,
        priors: Priors = "auto",
        costs: Costs | None = None,
        abstain_below: float = 0.0,
        reject: float = 0.0,
        force: bool = False,
        adapt: bool = True,
        context: Context | None = None,
        look: bool = True,
    ) -> None:
        """Without `look` no pixel is read, and it is for the caller to use `suited`."""
        model = replace(model.with_context(context), evidence=None)  # it may be sent to workers
        if not 0 <= reject < 1:
            raise InputError(f"reject is a probability from 0 to below 1, such as 0.001: {reject}.")
        self.model, self.priors, self._reject = model, model.resolve_priors(priors), reject
        self._decision = Decision.stated(model.legend.names, costs, abstain_below, model.legend.ids)
        self.layouts = {name: _layout(name, model) for name in wanted}
        scene = scene.select(match(model.bands, scene.bands, model.source_count, force))
        self.scene, self._force, self._adapt = scene, force, adapt
        self.light: Light | None = None
        if look:
            self.scene, rows = _fit_scene(scene, model)
            self._suit(rows)
        self._scorer = model.scorer(self.priors)
        self._needs_posteriors = not self._decision.is_plain or not {
            "confidence",
            "probabilities",
        }.isdisjoint(wanted)
        self._needs_distances = reject > 0 or not {"typicality", "atypical"}.isdisjoint(wanted)
        self.halo = self._scorer.halo

    def suited(self, rows: Array) -> Mapper:
        """A copy for the scene that these surveyed pixels come from, unless that is refused."""
        mapper = copy.copy(self)
        mapper._suit(rows)
        return mapper

    def _suit(self, rows: Array) -> None:
        model = self.model
        if self._adapt:
            light = model.familiar.light_of(model.classes, rows, model.band_names, self._force)
            self.light = light if light.differs or light.dead else None
            for note in light.notes(model.band_names):
                warn(note)
        elif not self._force:
            model.familiar.judge(model.classes, rows, model.band_names)

    def tiling(self, tile_size: int | None = None) -> Tiling:
        return plan_tiles(self.scene, self.working_bytes, self.halo, tile_size)

    def outputs(self, paths: Mapping[str, PathLike]) -> dict[str, tuple[PathLike, Layout]]:
        return {name: (path, self.layouts[name]) for name, path in paths.items()}

    @property
    def working_bytes(self) -> int:
        """Memory per pixel of a tile, besides its bands."""
        posterior_bytes = 4 * (len(self.model.legend) + 1)
        mended = 5 * len(self.model.bands) * bool(self.light)
        copies = self._needs_posteriors + 4 * (not self._decision.is_plain)
        spatial = self._scorer.bytes_per_pixel
        return 2 + mended + spatial + posterior_bytes * copies + 24 * self._needs_distances

    def __call__(self, window: Window) -> MappedTile:
        around = self.scene.read(window.grown(self.halo, self.scene.grid.window))
        around = self.light.undo_tile(around) if self.light else around
        tile = around.crop(window)
        tally = np.zeros(len(self.model.legend) + 2, np.int64)
        if tile.empty:
            tally[-1] = tile.values[0].size
            blank = {name: layout.blank(window.shape) for name, layout in self.layouts.items()}
            return MappedTile(tile, blank, tally)
        scores = self._scorer.score(
            around, window, posteriors=self._needs_posteriors, distances=self._needs_distances
        )
        codes, confidence = self._decide(scores, tile)
        count_codes(codes, tally)
        layers = {name: self._layer(name, tile, scores, codes, confidence) for name in self.layouts}
        shaped = {name: a.reshape(*a.shape[:-1], *window.shape) for name, a in layers.items()}
        return MappedTile(tile, shaped, tally)

    def _decide(self, scores: Scores, tile: Tile) -> tuple[Array, Array | None]:
        """Each pixel's place in the tally, and its confidence if that is known on the way."""
        unclassified = len(self.model.legend)
        labels, confidence = scores.labels, None
        if scores.posteriors is not None and not self._decision.is_plain:
            labels, confidence = self._decision.decide(scores.posteriors, axis=0)
            labels[labels == ABSTAINED] = unclassified
        codes = labels.astype(np.min_scalar_type(unclassified + 1), copy=False)
        if self._reject:
            codes[self._less_typical_than(self._reject, scores, tile)] = unclassified
        if tile.valid is not None:
            codes[~tile.valid.ravel()] = unclassified + 1
        return codes, confidence

    def _layer(
        self, name: str, tile: Tile, scores: Scores, codes: Array, confidence: Array | None
    ) -> Array:
        layout, unclassified = self.layouts[name], len(self.model.legend)
        if name == "classes":
            ids = np.array([*self.model.legend.ids, layout.nodata, layout.nodata], layout.dtype)
            out = np.empty(len(codes), layout.dtype)
            look_up(codes, ids, out)
            return out
        if name == "atypical":
            return self._less_typical_than(ATYPICAL, scores, tile) & (codes <= unclassified)
        if name == "typicality":
            assert scores.squared_distances is not None
            values = chi_square_tail(scores.squared_distances, self._known_bands(tile))
        else:
            assert scores.posteriors is not None
            values = scores.posteriors
        if name == "confidence":
            values = values.max(axis=0) if confidence is None else confidence
        values = values.astype(np.float32, copy=False)
        np.copyto(values, np.nan, where=codes > unclassified - (name == "confidence"))
        return values

    def _known_bands(self, tile: Tile) -> Array | int:
        used = self.model.classes.used
        return int(used.sum()) if tile.missing is None else np.sum(~tile.missing[used], 0).ravel()

    def _less_typical_than(self, level: float, scores: Scores, tile: Tile) -> Array:
        limits = chi_square_limit(level, np.arange(len(tile.values) + 1))
        return scores.squared_distances > limits[self._known_bands(tile)]


def _layout(name: str, model: PixelModel) -> Layout:
    if name == "classes":
        return Layout.of_classes(model.legend)
    if name == "probabilities":
        return Layout.of_posteriors(model.legend)
    return Layout(np.dtype(bool), 0, [name]) if name == "atypical" else Layout.of_floats([name])


def _fit_scene(scene: Scene, model: PixelModel) -> tuple[Scene, Array]:
    scene = without_fill(scene, lambda fill: fill.is_among(model.classes))
    seen = survey(scene)
    if seen.empty_bands:
        empty = listing(scene.band_names[band] for band in seen.empty_bands)
        if not np.delete(model.classes.used, seen.empty_bands).any():
            raise InputError(f"The image has no data in the bands that the model uses: {empty}.")
        warn(f"Left out, having no data anywhere in the image: {empty}.")
    return scene.excusing(seen.empty_bands), seen.rows
