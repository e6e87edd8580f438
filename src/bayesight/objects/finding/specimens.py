"""A picture of one specimen, which is one object however its body falls into pieces."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from bayesight.features.regions import Measurements
from bayesight.io.raster.grid import Window
from bayesight.objects.finding.field import FieldOfView, enlarged
from bayesight.objects.finding.foreground import Contrast
from bayesight.objects.finding.masks import EIGHT_NEIGHBOURS
from bayesight.objects.finding.tiles import Search
from bayesight.types import Array

# Pieces belong together if they are nearer than this share of the picture's side.
_GAP = 0.06
_MOST_SIDE = 1500
# Limbs are kept down to this share of the body's contrast.
_LIMBS = 0.05


@dataclass(eq=False)
class SpecimenSearch(Search):
    body: Array
    share: float
    """Of all that stands out from the background."""
    factor: int

    @classmethod
    def of(cls, field: FieldOfView, side: str) -> SpecimenSearch | None:
        """The greatest group of pieces; None in an empty picture."""
        contrast = Contrast.of(field, side, waves=0)  # in a close crop, waves would climb the body
        factor = math.ceil(math.sqrt(math.prod(field.shape)) / _MOST_SIDE)
        strength = contrast.within(field.window, factor)[0]
        faintest = max(contrast.noise, _LIMBS * float(np.quantile(strength, 0.995)))
        mask = strength > np.maximum(ndimage.maximum_filter(strength, 5) / 2, faintest)
        gap = 2 * round(_GAP * math.sqrt(mask.size) / 2) + 1
        groups = ndimage.label(ndimage.maximum_filter(mask, max(gap, 5)), EIGHT_NEIGHBOURS)[0]
        masses = np.bincount(groups[mask], strength[mask], minlength=1)
        if not masses.any():
            return None
        body = np.pad(mask & (groups == masses.argmax()), 2)
        body = ndimage.binary_fill_holes(ndimage.binary_closing(body, EIGHT_NEIGHBOURS))[2:-2, 2:-2]
        return cls(body, masses.max() / masses.sum(), factor)

    def __post_init__(self) -> None:
        self.side = self.room = max(self.body.shape)

    def find(self, window: Window) -> tuple[Array, Measurements]:
        return enlarged(self.body.astype(np.int32), self.factor, window.shape), {}
