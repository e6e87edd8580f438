"""The model that answers a stroke at once: one Gaussian a class, from a sample of each block."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesight.errors import InputError
from bayesight.io.scenes.scene import Tile
from bayesight.learning.domain import Domain
from bayesight.learning.methods import METHODS, Hyperparameters
from bayesight.learning.samples import LabelledRows
from bayesight.models import GaussianClasses
from bayesight.models.rules import Naming
from bayesight.models.sampling import per_class
from bayesight.models.scoring import Scorer, Scores
from bayesight.paint.project.classes import PaintClass
from bayesight.paint.viewing.pyramid import Place
from bayesight.paint.workspaces.pixels.planes import PreviewPlanes
from bayesight.paint.workspaces.pixels.sheet import Block, Painting, block_window
from bayesight.types import Array

_SETTINGS = Hyperparameters(shrinkage=0.25)
_KEPT_VALUES = 2**22  # of all the blocks together
_BLOCK_RANGE = (8, 1000)  # of one class in one block
_MOST_SAMPLED = 12_000


@dataclass(frozen=True, eq=False)
class PreviewModel:
    painting: Painting
    classes: Sequence[PaintClass]
    """Those with usable pixels, in the order of the Gaussians."""
    gaussians: GaussianClasses
    planes: PreviewPlanes
    rows: Array
    labels: Array
    spots: Array
    """The picture, row and column of each of the `rows`."""

    @cached_property
    def priors(self) -> Array:
        weights = np.array([each.weight for each in self.classes])
        return weights / weights.sum()

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.gaussians, self.priors)

    def score(self, tile: Tile, posteriors: bool = False) -> Scores:
        return self._scorer.score(*tile.flat(), posteriors=posteriors)

    def fits_no_class(self, tile: Tile) -> Array:
        """By its own values: any pixel near a boundary has surroundings unlike a stroke's."""
        own = self.gaussians.used & (np.arange(len(self.planes.names)) < self.planes.own_count)
        spectra = replace(self.gaussians, used=own) if own.any() else self.gaussians
        return Domain(spectra).atypical(*tile.flat())

    def has_odd_surroundings(self, tile: Tile) -> Array:
        """This shows a missing class that differs faintly or by texture, but boundaries too."""
        if self.planes.own_count == len(self.planes.names):
            return np.zeros(tile.window.shape, bool)
        return Domain(self.gaussians).atypical(*tile.flat())


class Previewer:
    """Keeps each block's sample, so that a stroke reads only the blocks that it touches."""

    def __init__(self, planes: PreviewPlanes) -> None:
        self._planes, self._lock = planes, threading.Lock()
        self._samples: dict[tuple[int, Place, Block], tuple[Array, Array, Array]] = {}
        self._latest: PreviewModel | None = None
        # Load or compile the kernel for this dtype, so that no stroke waits for it.
        two = GaussianClasses.single(np.array([[0.0], [1.0]]), np.array([[[1.0]], [[2.0]]]))
        Scorer(two, np.full(2, 0.5)).score(np.zeros((1, 1), planes.pyramid(0).scene.dtype))

    def model(self, painting: Painting) -> PreviewModel:
        """Raises InputError if there can be none."""
        with self._lock:
            if self._latest is None or self._latest.painting is not painting:
                self._latest = self._learn(painting)
            return self._latest

    def _learn(self, painting: Painting) -> PreviewModel:
        keys = [(n, *each) for n, own in painting.painted.items() for each in sorted(own.items())]
        most = _KEPT_VALUES // max(len(keys) * len(self._planes.names), 1)
        self._samples = {key: self._samples.get(key) or self._sample(*key, most) for key in keys}
        codes = np.concatenate([[], *(own for _, own, _ in self._samples.values())])
        classes = [each for each in painting.painted_classes if each.code in codes]
        if len(classes) < 2:
            hint = " Strokes on nodata do not count." * (len(painting.counts) > len(classes))
            raise InputError(f"Paint at least two classes to see a map.{hint}")
        rows, codes, spots = map(np.concatenate, zip(*self._samples.values(), strict=True))
        indices = np.zeros(256, int)
        indices[[each.code for each in classes]] = range(len(classes))
        kept = per_class(indices[codes], _MOST_SAMPLED // len(classes))
        rows, labels = rows[kept], indices[codes[kept]]
        naming = Naming([each.name for each in classes], self._planes.names, "pixels")
        with np.errstate(over="ignore", invalid="ignore"):  # it is refused as it is solved
            fit = METHODS["rda"].fit(LabelledRows.of(rows, labels, naming=naming), _SETTINGS)
        gaussians = fit.classes
        assert isinstance(gaussians, GaussianClasses)
        return PreviewModel(painting, classes, gaussians, self._planes, rows, labels, spots[kept])

    def _sample(
        self, picture: int, place: Place, block: Block, most: int
    ) -> tuple[Array, Array, Array]:
        """Rows with NaN in the gaps, their codes, and their spots."""
        planes, whole = self._planes.of(picture), block_window(place)
        tile = planes.read(whole.grown(0, planes.grid.window))
        codes = block.codes()[tile.window.within(whole)] * (tile.valid is None or tile.valid)
        painted = np.flatnonzero(codes)
        each = int(np.clip(most // len(block.counts), *_BLOCK_RANGE))
        drawn = painted[per_class(codes.ravel()[painted], each)] if len(painted) else painted
        rows, columns = np.divmod(drawn, tile.window.shape[1])
        spots = np.column_stack(
            [np.full_like(rows, picture), rows + whole.top, columns + whole.left]
        )
        return tile.rows(drawn), codes.ravel()[drawn], spots
