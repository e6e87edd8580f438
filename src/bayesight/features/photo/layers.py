"""What the pretrained transformers are built from, in NumPy."""

import numpy as np

from bayesight.types import Array

_PIXEL_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_PIXEL_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255


def standardised(rgb: Array) -> Array:
    """Bytes on the scale of ImageNet, on which the networks were trained."""
    return (rgb - _PIXEL_MEAN) / _PIXEL_SPREAD


class Layers:
    """Weights by their names in a `model.safetensors`."""

    def __init__(self, weights: dict[str, Array], epsilon: float) -> None:
        self._weights = {name: w.astype(np.float32, copy=False) for name, w in weights.items()}
        self._epsilon = epsilon

    def _linear(self, name: str, x: Array) -> Array:
        weight = self._weights[f"{name}.weight"]
        out = x.reshape(-1, x.shape[-1]) @ weight.reshape(len(weight), -1).T
        out += self._weights[f"{name}.bias"]
        return out.reshape(*x.shape[:-1], -1)

    def _norm(self, name: str, x: Array) -> Array:
        x = x - x.mean(axis=-1, keepdims=True)
        x /= np.sqrt(np.vecdot(x, x)[..., None] / x.shape[-1] + self._epsilon)
        return x * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]


def attention(query: Array, key: Array, value: Array, head_width: int) -> Array:
    """Of arrays of (pictures, tokens, width)."""
    shape = query.shape
    query, key, value = (
        x.reshape(*x.shape[:2], -1, head_width).swapaxes(1, 2) for x in (query, key, value)
    )
    scores = query @ key.swapaxes(2, 3) * head_width**-0.5
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return (weights @ value / weights.sum(axis=-1, keepdims=True)).swapaxes(1, 2).reshape(shape)
