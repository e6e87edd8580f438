"""DINOv2's description of each pixel, along the axes on which the examples vary most."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bayesight.features.photo.tokens import WIDTH, interpolated, patch_tokens
from bayesight.features.planes.embedding import Embedding
from bayesight.io.codec import UNSAVED
from bayesight.io.raster.grid import Window
from bayesight.models.likelihood import require
from bayesight.objects.finding.field import FieldOfView
from bayesight.types import Array

_AXES = 16


@dataclass(frozen=True, eq=False)
class PatchAxes:
    """With no axes, DINOv2 is not run."""

    axes: Array = field(default_factory=lambda: np.empty((0, WIDTH)))
    folder: str | None = field(default=None, metadata=UNSAVED)
    """Of the weights, if they are not the hub's."""

    @classmethod
    def fit(cls, views: Sequence[FieldOfView], factor: int, folder: str | None) -> PatchAxes:
        grids = (patch_tokens(view.displayed(view.window, factor), folder)[0] for view in views)
        tokens = np.vstack([grid.reshape(-1, WIDTH) for grid in grids])
        return cls(Embedding.learn(tokens, _AXES).axes, folder)

    def planes(self, view: FieldOfView, window: Window, factor: int) -> Array:
        if not len(self.axes):
            return np.empty((0, *(-(-side // factor) for side in window.shape)), np.float32)
        shown, corner = (
            view.displayed(window, factor),
            (window.top // factor, window.left // factor),
        )
        box = Window(0, 0, *shown.shape[:2]).moved(*corner)
        return interpolated(*patch_tokens(shown, self.folder, corner), self.axes, box)

    def check(self) -> None:
        require(self.axes.shape[1:] == (WIDTH,), "axes of DINOv2")
