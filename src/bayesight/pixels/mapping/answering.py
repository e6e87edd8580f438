"""From the pixels of a tile to its layers, for classes and for clusters alike."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayesight.io.maps.writing import Layout
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Tile
from bayesight.kernels.tally import count_codes, look_up
from bayesight.learning.domain import ATYPICAL, Domain
from bayesight.legend import Legend
from bayesight.models.decision import ABSTAINED, Decision
from bayesight.models.scoring import Scores
from bayesight.pixels.scoring import TileScorer
from bayesight.types import Array, PathLike

LAYERS = ("classes", "confidence", "probabilities", "typicality")
PREVIEWED = ("classes", "confidence", "atypical")
"""The layers that reports show. The last is true where typicality is below `ATYPICAL`."""


def layer_paths(*paths: PathLike | None) -> dict[str, PathLike]:
    """The outputs that were asked for, from a path or None for each of `LAYERS`."""
    return {name: path for name, path in zip(LAYERS, paths, strict=True) if path is not None}


def layout_of(name: str, legend: Legend) -> Layout:
    if name == "classes":
        return Layout.of_classes(legend)
    if name == "probabilities":
        return Layout.of_posteriors(legend)
    return Layout(np.dtype(bool), 0, [name]) if name == "atypical" else Layout.of_floats([name])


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


@dataclass(frozen=True, eq=False)
class Answering:
    """It knows no scene, and may be sent to workers."""

    legend: Legend
    scorer: TileScorer
    domain: Domain
    wanted: Collection[str]
    decision: Decision = field(default_factory=Decision)
    reject: float = 0.0

    @cached_property
    def layouts(self) -> dict[str, Layout]:
        return {name: layout_of(name, self.legend) for name in self.wanted}

    @cached_property
    def _needs(self) -> dict[str, bool]:
        wanted = set(self.wanted)
        return {
            "posteriors": bool(wanted & {"confidence", "probabilities"})
            or not self.decision.is_plain,
            "distances": bool(wanted & {"typicality", "atypical"}) or self.reject > 0,
        }

    @property
    def _doubts(self) -> bool:
        """Whether confidence is needed, and allows for "none of these classes"."""
        needed = "confidence" in self.wanted or self.decision.abstain_below > 0
        return needed and self.domain.novelty is not None

    @property
    def bytes_per_pixel(self) -> int:
        """Memory for each pixel of a tile, besides its bands."""
        copies = self._needs["posteriors"] + 4 * (not self.decision.is_plain)
        layers = 4 * (len(self.legend) + 1) * copies + 24 * self._needs["distances"]
        return 2 + self.scorer.bytes_per_pixel + layers

    def blank(self, shape: tuple[int, int]) -> dict[str, Array]:
        return {name: layout.blank(shape).copy() for name, layout in self.layouts.items()}

    def __call__(self, around: Tile, window: Window) -> MappedTile:
        """The answers in `window`, which `around` holds with the scorer's halo."""
        tile, tally = around.crop(window), np.zeros(len(self.legend) + 2, np.int64)
        if tile.empty:
            tally[-1] = tile.values[0].size
            blank = {name: layout.blank(window.shape) for name, layout in self.layouts.items()}
            return MappedTile(tile, blank, tally)
        scores = self.scorer.score(around, window, **self._needs)
        codes, confidence = self._decide(scores, tile)
        count_codes(codes, tally)
        layers = {name: self._layer(name, tile, scores, codes, confidence) for name in self.wanted}
        shaped = {name: a.reshape(*a.shape[:-1], *window.shape) for name, a in layers.items()}
        return MappedTile(tile, shaped, tally)

    def _decide(self, scores: Scores, tile: Tile) -> tuple[Array, Array | None]:
        """Each pixel's place in the tally, and its confidence if that is known on the way."""
        unclassified = len(self.legend)
        labels, confidence = scores.labels, None
        if scores.posteriors is not None and not self.decision.is_plain:
            labels, confidence = self.decision.decide(scores.posteriors, axis=0)
            labels[labels == ABSTAINED] = unclassified
        if self._doubts:
            assert scores.posteriors is not None
            confidence = scores.posteriors.max(axis=0) if confidence is None else confidence
            confidence = confidence * self._membership(tile)
            labels[confidence < self.decision.abstain_below] = unclassified
        codes = labels.astype(np.min_scalar_type(unclassified + 1), copy=False)
        if self.reject:
            codes[self._less_typical_than(self.reject, scores, tile)] = unclassified
        if tile.valid is not None:
            codes[~tile.valid.ravel()] = unclassified + 1
        if tile.missing is not None and not self.scorer.halo and not self.domain.classes.used.all():
            codes[self._known_bands(tile) == 0] = unclassified + 1
        return codes, confidence

    def _membership(self, tile: Tile) -> Array:
        assert self.domain.novelty
        return self.domain.novelty.membership(*tile.flat())

    def _layer(
        self, name: str, tile: Tile, scores: Scores, codes: Array, confidence: Array | None
    ) -> Array:
        layout, unclassified = self.layouts[name], len(self.legend)
        if name == "classes":
            ids = np.array([*self.legend.ids, layout.nodata, layout.nodata], layout.dtype)
            out = np.empty(len(codes), layout.dtype)
            look_up(codes, ids, out)
            return out
        if name == "atypical":
            return self._less_typical_than(ATYPICAL, scores, tile) & (codes <= unclassified)
        if name == "typicality":
            assert scores.squared_distances is not None
            values = self.domain.typicality(scores.squared_distances, self._known_bands(tile))
        else:
            assert scores.posteriors is not None
            values = scores.posteriors
        if name == "confidence":
            values = values.max(axis=0) if confidence is None else confidence
        values = values.astype(np.float32, copy=False)
        np.copyto(values, np.nan, where=codes > unclassified - (name == "confidence"))
        return values

    def _known_bands(self, tile: Tile) -> Array:
        used = self.domain.classes.used
        return used.sum() if tile.missing is None else np.sum(~tile.missing[used], 0).ravel()

    def _less_typical_than(self, level: float, scores: Scores, tile: Tile) -> Array:
        return scores.squared_distances > self.domain.limits(level)[self._known_bands(tile)]
