"""The kinds of feature, and the canvas that computes them for one image or tile."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bayesight.features.planes.basis import Basis
from bayesight.features.planes.embedding import Embedding
from bayesight.features.planes.grid import (
    DIRECTIONS,
    FlatGrid,
    blur_radius,
    diffusion_radius,
    diffusion_step,
    mix,
)
from bayesight.kernels.image.filters import less_squares, logarithms
from bayesight.types import Array

MOST_SCALE = 16
TEXTURE_WINDOW = 3.0
_MOST_GUIDES = 4
_STRIP_VALUES = 2**18  # so many stay in the processor's cache
# Neighbours trade a quarter as much once their squared distance on the edge axes reaches this
# base plus this much an axis. Two pixels of one surface differ by about 2 an axis.
_EDGE_BASE, _EDGE_PER_AXIS = 3.3, 2.7
# For each kind, how its planes are named.
_TITLES = {
    "value": ["{}"],
    "smooth": ["{} smoothed at {:g} px"],
    "relief": ["{} above its surroundings at {:g} px"],
    "field": ["{} smoothed up to edges at level {:g}"],
    "gradient": ["{} gradient at {:g} px"],
    "variance": ["{} variance within {:g} px"],
    "roughness": ["{} roughness within {:g} px"],
    "ridge": [f"{{}} {part} at {{:g}} px" for part in ("slope", "curvature", "anisotropy")],
    "texture": [f"{{}} contrast {{:g}} px {direction}" for direction in DIRECTIONS],
}
# The kinds that are mean squares.
_ENERGIES = ("variance", "roughness", "texture")


@dataclass(frozen=True)
class Filtered:
    """One kind of filter on the first `count` planes of a source."""

    kind: str
    source: str
    """"bands", "pca", "mnf" or "fisher"."""
    count: int
    scale: float = 0
    """A Gaussian's sigma; for "texture" the lag, and for "field" the levels of diffusion."""

    def __post_init__(self) -> None:
        most = 4 if self.kind == "field" else MOST_SCALE
        if self.kind not in _TITLES or not (self.kind == "value" or 0 < self.scale <= most):
            raise ValueError(f"there is no feature {self.kind!r} at scale {self.scale}")

    @property
    def step(self) -> int:
        """How far apart the pixels lie that it takes differences of."""
        if self.kind in ("gradient", "ridge"):
            return max(int(self.scale / 2), 1)
        return {"texture": max(int(self.scale), 1), "roughness": 1}.get(self.kind, 0)

    @property
    def reach(self) -> tuple[int, int]:
        """How far one step of its calculation looks, and how far all of them do."""
        if self.kind == "field":
            return diffusion_step(int(self.scale)), diffusion_radius(int(self.scale))
        steps = [blur_radius(self.scale), self.step]
        if self.kind == "texture":
            steps = [blur_radius(self.step / 2), self.step, blur_radius(TEXTURE_WINDOW)]
        return max(steps), sum(steps)

    def names(self, basis: Basis, band_names: Sequence[str]) -> list[str]:
        sources = basis.names(self.source, band_names)[: self.count]
        return [title.format(name, self.scale) for name in sources for title in _TITLES[self.kind]]


@dataclass(frozen=True)
class Ratio:
    """The normalised difference of two bands, such as NDVI; 0 where they sum to 0."""

    name: str
    plus: int
    minus: int
    reach = (0, 0)

    def names(self, basis: Basis, band_names: Sequence[str]) -> list[str]:
        return [self.name]


Feature = Filtered | Ratio | Embedding


def halo(features: Iterable[Feature]) -> int:
    """How many pixels a tile needs around it for these features to show no seam."""
    return max((feature.reach[1] for feature in features), default=0)


class Canvas:
    """Feature planes of one image."""

    def __init__(
        self,
        basis: Basis,
        values: Callable[[slice], Array],
        valid: Array,
        features: Iterable[Feature],
        frame: int = 1,
    ) -> None:
        """`values` gives some of its rows as (bands, rows, columns), with no gaps where valid.

        Only `features` can be asked for. `frame` makes room for the caller's own filters.
        """
        features = list(features)
        self.grid = FlatGrid(valid, max([frame, *(feature.reach[0] for feature in features)]))
        self._basis, self._values, self._valid = basis, values, valid
        bands = self.grid.zeros(len(basis.bands))
        step = max(_STRIP_VALUES // (len(bands) * valid.shape[1]), 1)
        for rows in (slice(top, top + step) for top in range(0, len(valid), step)):
            basis.standardise(values(rows), valid[rows], self.grid.image(bands)[:, rows])
        self._sources, self._guide = {"bands": bands}, np.empty(0)
        self._means: dict[tuple[str, float], Array] = {}
        self._given: dict[Embedding, Array] = {}

    def give(self, feature: Embedding, planes: Array) -> None:
        """Take planes shaped (planes, rows, columns) that were made elsewhere."""
        self._given[feature] = self.grid.zeros(len(planes))
        self.grid.image(self._given[feature])[:] = planes

    def _mean(self, name: str, count: int, scale: float) -> Array:
        """Several kinds of feature start from it."""
        if len(self._means.get((name, scale), ())) < count:
            self._means[name, scale] = self.grid.smooth(self._source(name, count), scale)
        return self._means[name, scale][:count]

    def _source(self, name: str, count: int) -> Array:
        if len(self._sources.get(name, ())) < count:
            self._sources[name] = mix(self._basis.axes[name][:count], self._sources["bands"])
        return self._sources[name][:count]

    @property
    def guide(self) -> Array:
        """What `Grid.diffuse` needs to stop at the edges between classes."""
        if not self._guide.size:
            axes = self._basis.axes["edges"][:_MOST_GUIDES]
            edge = np.sqrt(_EDGE_BASE + _EDGE_PER_AXIS * len(axes))
            self._guide = mix(axes / edge, self._sources["bands"])
            self._guide[0, self.grid.valid[0] == 0] = np.nan
        return self._guide

    def for_model(self, feature: Feature) -> Array:
        """Planes made near Gaussian: energies by their logarithm, and lengths by their root."""
        planes = self._planes(feature)
        if not isinstance(feature, Filtered):
            return planes
        if feature.kind in _ENERGIES:
            # The floor is a small part of the noise, or else of the whole variance.
            logarithms(planes, 0.02 if feature.source == "mnf" else 0.001)
        elif feature.kind in ("gradient", "ridge"):
            lengths = planes.reshape(feature.count, -1, self.grid.size)[:, ::2]
            np.sqrt(lengths, out=lengths)
        return planes

    def in_units(self, feature: Feature) -> Array:
        """Planes shaped (planes, rows, columns); those of bands are in the bands' own units."""
        planes = self.grid.image(self._planes(feature)).astype(np.float64)
        if isinstance(feature, Filtered) and feature.source == "bands":
            each = np.arange(feature.count).repeat(len(_TITLES[feature.kind]))[:, None, None]
            planes *= self._basis.spread[each] ** (2 if feature.kind in _ENERGIES else 1)
            if feature.kind in ("value", "smooth", "field"):
                planes += self._basis.centre[each]
        return planes

    def _planes(self, feature: Feature) -> Array:
        if isinstance(feature, Ratio):
            return self._ratio(feature)
        if isinstance(feature, Embedding):
            return self._given[feature]
        grid, scale, planes = self.grid, feature.scale, self._source(feature.source, feature.count)
        mean = partial(self._mean, feature.source, feature.count)
        match feature.kind:
            case "smooth":
                return mean(scale)
            case "relief":
                return (mean(scale / 2) if scale > 1 else planes) - mean(scale)
            case "field":
                return grid.diffuse(planes, self.guide, range(int(scale)))
            case "gradient":
                return grid.derivatives(mean(scale), feature.step)[:, 0].copy()
            case "ridge":
                return grid.derivatives(mean(scale), feature.step).reshape(-1, grid.size)
            case "variance":
                squares = grid.smooth(planes**2, scale, in_place=True)
                less_squares(squares, mean(scale))
                return squares
            case "roughness":
                steps = grid.squared_steps(planes, ["across", "down"], 1)
                return grid.smooth(steps, scale, in_place=True)
            case "texture":
                lag = feature.step
                return self._texture(mean(lag / 2) if lag > 1 else planes, lag)
        return planes

    def _texture(self, planes: Array, lag: int) -> Array:
        """The contrast of the co-occurrence matrix in each direction, without quantising."""
        grid = self.grid
        steps = np.stack([grid.squared_steps(planes, [way], lag) for way in DIRECTIONS], axis=1)
        return grid.smooth(steps.reshape(-1, grid.size), TEXTURE_WINDOW, in_place=True)

    def _ratio(self, ratio: Ratio) -> Array:
        out = self.grid.zeros(1)
        plus, minus = self._values(slice(None))[[ratio.plus, ratio.minus]].astype(np.float64)
        with np.errstate(all="ignore"):
            index = (plus - minus) / (plus + minus)
        self.grid.image(out)[0] = np.where(self._valid & np.isfinite(index), index.clip(-9, 9), 0)
        return out
