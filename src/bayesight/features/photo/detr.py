"""DETR (Carion et al. 2020), an object detector, as a NumPy forward pass over its weights.

Nearly all of its time goes into matrix products, which no other runtime does much faster.
"""

import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bayesight.features.photo.layers import Layers, attention, standardised
from bayesight.types import Array

_BACKBONE = "model.backbone.conv_encoder.model"
_HEAD_WIDTH = 32
_EPSILON = 1e-5


class Detr(Layers):
    """The detector, from arrays named as in the `model.safetensors` of a DetrForObjectDetection."""

    def __init__(self, weights: dict[str, Array]) -> None:
        super().__init__(weights, _EPSILON)
        self._sides: dict[str, int] = {}
        for name in [name for name in weights if name.endswith(".running_var")]:
            self._fold(name.removesuffix(".running_var"))

    def _fold(self, norm: str) -> None:
        """Move a batch norm into the convolution before it, and put channels last."""
        parent, _, own = norm.rpartition(".")
        name = f"{parent}.0" if own == "1" else f"{parent}.{own.replace('bn', 'conv')}"
        gain, bias, mean, variance = (
            self._weights.pop(f"{norm}.{part}")
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gain / np.sqrt(variance + _EPSILON)
        kernel = self._weights[f"{name}.weight"].transpose(0, 2, 3, 1) * gain[:, None, None, None]
        kernel[np.abs(kernel) < 1e-20] = 0  # dead channels would give denormals, which are slow
        self._weights[f"{name}.weight"] = np.ascontiguousarray(kernel)
        self._weights[f"{name}.bias"], self._sides[name] = bias - mean * gain, kernel.shape[1]

    def detect(self, picture: Array) -> tuple[Array, Array]:
        """For an RGB picture, 100 boxes and the probabilities of COCO's classes and of nothing.

        A box is left, top, right and bottom, as shares of the picture.
        """
        cells = self._linear("model.input_projection", self._backbone(standardised(picture)))
        places = _positions(*cells.shape)
        memory = cells.reshape(places.shape)
        for layer in self._numbered("model.encoder.layers", "fc1"):
            placed = memory + places
            memory = self._feed(
                layer, self._attend(f"{layer}.self_attn", memory, placed, placed, memory)
            )
        queries, placed = (
            self._weights["model.query_position_embeddings.weight"][None],
            memory + places,
        )
        x = np.zeros_like(queries)
        for layer in self._numbered("model.decoder.layers", "fc1"):
            x = self._attend(f"{layer}.self_attn", x, x + queries, x + queries, x)
            x = self._feed(
                layer, self._attend(f"{layer}.encoder_attn", x, x + queries, placed, memory)
            )
        x = self._norm("model.decoder.layernorm", x)[0]
        scores = self._linear("class_labels_classifier", x)
        chances = np.exp(scores - scores.max(axis=1, keepdims=True))
        for k in range(3):
            x = self._linear(f"bbox_predictor.layers.{k}", _relu(x) if k else x)
        centres, sizes = np.split((1 + np.tanh(x / 2)) / 2, 2, axis=1)
        boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])
        return boxes, chances / chances.sum(axis=1, keepdims=True)

    def _numbered(self, prefix: str, part: str) -> list[str]:
        names = (f"{prefix}.{k}" for k in itertools.count())
        return list(
            itertools.takewhile(lambda name: f"{name}.{part}.weight" in self._weights, names)
        )

    def _backbone(self, x: Array) -> Array:
        """A ResNet of bottleneck blocks, on (rows, columns, channels)."""
        x = _patches(_relu(self._convolve(f"{_BACKBONE}.conv1", x, 2)), 3, 2).max(axis=(2, 3))
        for stage in range(1, 5):
            for k, block in enumerate(self._numbered(f"{_BACKBONE}.layer{stage}", "conv1")):
                stride = 2 if stage > 1 and not k else 1
                y = _relu(self._convolve(f"{block}.conv1", x))
                y = _relu(self._convolve(f"{block}.conv2", y, stride))
                y = self._convolve(f"{block}.conv3", y)
                y += x if k else self._convolve(f"{block}.downsample.0", x, stride)
                x = _relu(y)
        return x

    def _convolve(self, name: str, x: Array, stride: int = 1) -> Array:
        patches = _patches(x, self._sides[name], stride)
        return self._linear(name, patches.reshape(*patches.shape[:2], -1))

    def _attend(self, name: str, x: Array, *inputs: Array) -> Array:
        query, key, value = (
            self._linear(f"{name}.{part}_proj", each)
            for part, each in zip("qkv", inputs, strict=True)
        )
        attended = self._linear(f"{name}.out_proj", attention(query, key, value, _HEAD_WIDTH))
        return self._norm(f"{name}_layer_norm", x + attended)

    def _feed(self, layer: str, x: Array) -> Array:
        mixed = self._linear(f"{layer}.fc2", _relu(self._linear(f"{layer}.fc1", x)))
        return self._norm(f"{layer}.final_layer_norm", x + mixed)


def _relu(x: Array) -> Array:
    return np.maximum(x, 0, out=x)


def _patches(x: Array, side: int, stride: int) -> Array:
    """A view of (rows, columns, side, side, channels), with zeros beyond the edges."""
    if half := side // 2:
        x = np.pad(x, ((half, half), (half, half), (0, 0)))
    return np.moveaxis(sliding_window_view(x, (side, side), (0, 1))[::stride, ::stride], 2, -1)


def _positions(rows: int, columns: int, width: int) -> Array:
    """Sines and cosines of each cell's row, then of its column, as (1, cells, width)."""
    cells = (np.indices((rows, columns)).reshape(2, -1).T + 1) / [rows, columns]
    angles = 2 * np.pi * cells[..., None] / 1e4 ** (np.arange(width // 4) * 4 / width)
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(1, -1, width).astype(np.float32)
