"""DINOv2 (Oquab et al. 2023), a vision transformer, as a NumPy forward pass over its weights."""

from __future__ import annotations

import numpy as np

from bayesight.features.photo.layers import Layers, attention, standardised
from bayesight.types import Array

PATCH = 14
_HEAD_WIDTH = 64
_NORM_EPSILON = 1e-6


class Dinov2(Layers):
    """The transformer, from arrays named as in the `model.safetensors` of a Dinov2Model."""

    def __init__(self, weights: dict[str, Array], side: int) -> None:
        """For square pictures whose `side` is a multiple of 14."""
        self.side = side
        super().__init__(weights, _NORM_EPSILON)
        self._depth = sum(name.endswith("norm1.weight") for name in weights)
        positions = self._weights["embeddings.position_embeddings"][0]
        resample = _bicubic_matrix(round((len(positions) - 1) ** 0.5), side // PATCH)
        self._patch_positions = np.kron(resample, resample) @ positions[1:]
        self._class_token = self._weights["embeddings.cls_token"][0] + positions[:1]

    def tokens(self, pictures: Array) -> Array:
        """(pictures, side, side, 3) uint8 to (pictures, tokens, width).

        Token 0 sums up the picture; the others are its patches, row by row.
        """
        count, grid = len(pictures), self.side // PATCH
        scaled = standardised(pictures)
        patches = scaled.reshape(count, grid, PATCH, grid, PATCH, 3).transpose(0, 1, 3, 5, 2, 4)
        x = self._linear(
            "embeddings.patch_embeddings.projection", patches.reshape(count, grid**2, -1)
        )
        first = np.tile(self._class_token, (count, 1, 1))
        x = np.concatenate([first, x + self._patch_positions], axis=1)
        for layer in (f"encoder.layer.{number}" for number in range(self._depth)):
            attended = self._attend(f"{layer}.attention", self._norm(f"{layer}.norm1", x))
            x += attended * self._weights[f"{layer}.layer_scale1.lambda1"]
            hidden = _gelu(self._linear(f"{layer}.mlp.fc1", self._norm(f"{layer}.norm2", x)))
            mixed = self._linear(f"{layer}.mlp.fc2", hidden)
            x += mixed * self._weights[f"{layer}.layer_scale2.lambda1"]
        return self._norm("layernorm", x)

    def _attend(self, name: str, x: Array) -> Array:
        query, key, value = (
            self._linear(f"{name}.attention.{part}", x) for part in ("query", "key", "value")
        )
        return self._linear(f"{name}.output.dense", attention(query, key, value, _HEAD_WIDTH))


def _gelu(x: Array) -> Array:
    """The tanh form: within 0.001 of the exact one, and many times faster than erf."""
    gate = x * x
    gate *= 0.0356774
    gate += 0.7978846
    gate *= x
    np.tanh(gate, out=gate)
    gate += 1
    gate *= x
    gate *= 0.5
    return gate


def _bicubic_matrix(source: int, target: int) -> Array:
    """Resampling as PyTorch does it (Keys' kernel, a = -0.75), with which the model was trained."""
    centres = (np.arange(target) + 0.5) * source / target - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    gap = np.abs(taps - centres[:, None])
    near, far = (1.25 * gap - 2.25) * gap**2 + 1, -0.75 * (((gap - 5) * gap + 8) * gap - 4)
    matrix = np.zeros((target, source), np.float32)
    cells = np.arange(target)[:, None], taps.clip(0, source - 1)
    np.add.at(matrix, cells, np.where(gap <= 1, near, far))
    return matrix
