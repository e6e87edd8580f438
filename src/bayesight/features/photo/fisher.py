"""Fisher vectors: how a picture's patches deviate from a mixture of typical patches ("words").

The vocabulary holds every word in all eight of its turned and mirrored forms. The vector of a
turned picture is then a permutation of the original's, and costs almost nothing.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesight.features.photo.patches import BLOCKS, signed_root
from bayesight.types import Array

_WORDS = 8
_ROUNDS = 15
_RIDGE = 0.05
_TINY = 1e-6
# Smaller responsibilities would be subnormal numbers, on which arithmetic crawls.
_LEAST_LOG_SHARE = -30


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A mixture of unit Gaussians over whitened patches."""

    orders: Array
    """(8, values): how each symmetry permutes a patch, from `patches.symmetries`."""
    centre: Array
    whitening: Array
    words: Array
    """(words, values), in one of their eight forms."""
    shares: Array

    @classmethod
    def fit(cls, patches: Array, orders: Array, whiten: float) -> Vocabulary:
        """Learn from (patches, values). `whiten` runs from 0, not at all, to 1, fully."""
        centre = patches.mean(axis=0)[orders].mean(axis=0)
        whitening = _whitening(patches - centre, orders, whiten)
        words, shares, variance = _cluster((patches - centre) @ whitening, orders)
        arrays = centre, whitening / np.sqrt(variance), words / np.sqrt(variance), shares
        return cls(orders, *(array.astype(np.float32) for array in arrays))

    def encode(self, patches: Array, turns: int) -> Array:
        """From (blocks, values, patches), a vector for each of the first `turns` clockwise turns.

        It describes the whole picture and its top, middle and bottom, alike for a mirror image.
        """
        blocks = self._sums(patches).reshape(BLOCKS, BLOCKS, len(self._means), -1)
        rows = self._deviations(blocks.sum(axis=1))
        columns = self._deviations(blocks.sum(axis=0)) if turns > 1 else rows
        from_the_top = (rows, columns, rows[::-1], columns[::-1])
        vectors = np.empty((turns, 1 + BLOCKS, rows.shape[1] // 2), np.float32)
        for turn, bands in enumerate(from_the_top[:turns]):
            plain, mirrored = self._sources[turn]
            vectors[turn, 1:] = bands.take(plain, axis=1) + bands.take(mirrored, axis=1)
        vectors[:, 0] = vectors[:, 1:].sum(axis=1)
        vectors = signed_root(vectors)  # or one repeated pattern would swamp the rest
        vectors /= np.sqrt(np.vecdot(vectors, vectors))[..., None] + _TINY
        return vectors.reshape(turns, -1)

    def _sums(self, patches: Array) -> Array:
        """For each block and word, its patches' weighted count, sum and sum of squares."""
        blocks, size, count = patches.shape
        powers = np.empty((blocks, 1 + 2 * size, count), np.float32)
        powers[:, 0] = 1
        values = np.matmul(
            self.whitening, patches - self.centre[:, None], out=powers[:, 1 : 1 + size]
        )
        np.square(values, out=powers[:, 1 + size :])
        weights = self._discriminants @ powers[:, : 1 + size]
        weights -= weights.max(axis=1, keepdims=True)
        np.exp(np.maximum(weights, _LEAST_LOG_SHARE, out=weights), out=weights)
        weights *= 1 / weights.sum(axis=1, keepdims=True)
        return weights @ powers.swapaxes(1, 2)

    def _deviations(self, sums: Array) -> Array:
        """The gradient of the log likelihood by each word's mean and spread."""
        means, size = self._means, self._means.shape[1]
        count, total, squares = sums[..., :1], sums[..., 1 : 1 + size], sums[..., 1 + size :]
        shift = total - count * means
        widening = (squares - means * (total + shift) - count) * 0.5**0.5
        scale = np.tile(self.shares, len(self.orders))[:, None] ** -0.5
        return (np.concatenate([shift, widening], axis=-1) * scale).reshape(len(sums), -1)

    @cached_property
    def _means(self) -> Array:
        return _all_forms(self.words, self.orders)

    @cached_property
    def _discriminants(self) -> Array:
        constants = np.log(np.tile(self.shares, len(self.orders))) - (self._means**2).sum(1) / 2
        return np.column_stack([constants, self._means])

    @cached_property
    def _sources(self) -> list[tuple[Array, Array]]:
        """For each turn, where the two mirror-image halves of its vector lie in the original's."""
        form_of = {tuple(order): form for form, order in enumerate(self.orders)}
        shape = (len(self.orders), len(self.words), 2, self.words.shape[1])
        places = np.arange(np.prod(shape)).reshape(shape)
        moved = [
            places[[form_of[tuple(form[np.argsort(order)])] for form in self.orders]][..., order]
            for order in self.orders
        ]
        mirror = moved[4][:4].ravel()
        return [(turn[:4].ravel(), turn.ravel()[mirror]) for turn in moved[:4]]


def _all_forms(words: Array, orders: Array) -> Array:
    return words[:, orders].swapaxes(0, 1).reshape(-1, words.shape[1])


def _whitening(centred: Array, orders: Array, strength: float) -> Array:
    """A symmetric matrix that commutes with every symmetry, so that they stay permutations."""
    scatter = centred.T.astype(np.float64) @ centred / len(centred)
    variances, axes = np.linalg.eigh(np.mean([scatter[np.ix_(o, o)] for o in orders], axis=0))
    floor = _RIDGE * variances.mean() + _TINY
    return (axes * (variances + floor) ** (-strength / 2)) @ axes.T


def _cluster(patches: Array, orders: Array) -> tuple[Array, Array, float]:
    """k-means in which a word's eight forms move together: words, shares and their variance."""
    words = patches[np.random.default_rng(0).choice(len(patches), _WORDS)]
    undo = np.argsort(orders, axis=1)
    for _ in range(_ROUNDS):
        means = _all_forms(words, orders)
        form, word = np.divmod((patches @ means.T - (means**2).sum(1) / 2).argmax(axis=1), _WORDS)
        aligned = np.take_along_axis(patches, undo[form], axis=1)
        members = np.eye(_WORDS)[word]
        counts = members.sum(axis=0) + 1
        words = (members.T @ aligned + words) / counts[:, None]
    variance = np.mean((aligned - words[word]) ** 2) + _RIDGE * patches.var() + _TINY
    return words, counts / counts.sum(), float(variance)
