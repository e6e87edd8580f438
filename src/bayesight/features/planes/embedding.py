"""DINOv2's patch tokens as feature planes of an image with any bands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesight.features.photo.tokens import WIDTH
from bayesight.features.planes.basis import Basis
from bayesight.models.covariance import principal_axes
from bayesight.models.likelihood import has_form, require
from bayesight.types import Array

_AXES = 32
# The middle and the spread of grey levels in the photographs that the network learned from.
_GREY, _CONTRAST = 115, 48
# The first principal component is shown as brightness, and the next two as hues.
_MIXING = np.array([[1, 1, 1], [1, 0, -2], [1, -1, 1]])


@dataclass(frozen=True, eq=False)
class Embedding:
    """The principal components of the tokens. It sees beyond a canvas, so one is given it."""

    axes: Array
    reach = (0, 0)

    @classmethod
    def learn(cls, tokens: Array, count: int = _AXES) -> Embedding:
        """From rows of tokens."""
        return cls(principal_axes(np.cov(tokens, rowvar=False))[1][:count].copy())

    def names(self, basis: Basis, band_names: Sequence[str]) -> list[str]:
        return [f"DINOv2 {number + 1}" for number in range(len(self.axes))]

    def check(self) -> None:
        require(has_form(self.axes, len(self.axes), WIDTH), "patch axes")


def as_picture(basis: Basis, values: Array, valid: Array) -> Array:
    """Uint8 RGB, grey where not valid: up to three bands, or else their principal components."""
    planes = np.zeros((len(basis.bands), *valid.shape), np.float32)
    basis.standardise(values, valid, planes)
    if len(planes) > 3:
        axes = basis.axes["pca"][:3]
        axes = axes / np.abs(axes).sum(axis=1, keepdims=True)
        planes = np.einsum("cb,byx->cyx", (_MIXING[:, : len(axes)] @ axes).astype("f4"), planes)
    levels = (_GREY + _CONTRAST * planes).clip(0, 255).astype(np.uint8)
    return np.stack([levels[channel % len(levels)] for channel in range(3)], axis=-1)
