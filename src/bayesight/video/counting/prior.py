"""What one object is like at each place on a line, learned from those that passed clear."""

from collections import deque
from typing import NamedTuple

import numpy as np

from bayesight.types import Array
from bayesight.video.counting.passage import Passage

SIZES = 5 * 1.25 ** np.arange(18)  # of the boxes that are tried, in working pixels
GUESSED_SIDE = 25
PER_NAT = 0.08  # what a nat of prior is worth in a box's contrast
_LOG_SIZES = np.log(SIZES)
_STRETCHES = 8  # of the line, each with a prior of its own
_MOST_EXAMPLES = 300  # the latest
# Spreads in log scale and log aspect: of objects of one kind, and of the odd one of another.
_ALIKE, _ODD, _ODD_SHARE = (0.22, 0.29), (1.0, 0.5), 0.02
_ELSEWHERE, _OTHER_WAY = 0.15, 0.3  # the weight of examples from another place or direction
_ABREAST = 1.6  # usual widths
_ELONGATION = 0.07  # costs this much contrast for each squared log of aspect
_SIZE_BONUS = 0.04  # with no examples: a small box has a high contrast more often by chance


class _Example(NamedTuple):
    place: float
    way: int
    width: float
    length: float
    speed: float
    weight: float


def first_guess() -> Array:
    """In the form of `ObjectPrior.table`."""
    length = _LOG_SIZES - np.log(GUESSED_SIDE)
    width = length[:, None]
    return (_SIZE_BONUS * (width + length) - 2 * _ELONGATION * (width - length) ** 2)[None]


class ObjectPrior:
    """A kernel density. All its answers are in units of contrast, and 0 for what is most usual."""

    def __init__(self, places: int) -> None:
        self._places = places
        self._examples: deque[_Example] = deque(maxlen=_MOST_EXAMPLES)

    def learn(self, passage: Passage) -> None:
        """An example weighs more the clearer it stood, and the larger it is: parts are small."""
        weight = max(passage.clearance, passage.support, 0.01) ** 3 * passage.side**1.3
        sizes = max(passage.width, 1), max(passage.length, 1)
        self._examples.append(_Example(passage.place, passage.way, *sizes, passage.speed, weight))

    def _weights(self, places: Array) -> Array:
        place, _, width, _, _, weight = np.array(self._examples).T
        return weight * (_ELSEWHERE + np.exp(-(((places[:, None] - place) / (2 * width)) ** 2) / 2))

    def _density(self, weights: Array, widths: Array, lengths: Array) -> Array:
        _, _, width, length, _, _ = np.array(self._examples).T
        wider, longer = np.log(widths[:, None, None] / width), np.log(lengths[:, None] / length)
        alike, odd = (
            np.exp(-(((wider + longer) / 2 / scale) ** 2 + ((wider - longer) / aspect) ** 2) / 2)
            for scale, aspect in (_ALIKE, _ODD)
        )
        return np.einsum("pk,wlk->pwl", weights, alike + _ODD_SHARE * odd + 1e-4)

    def table(self, way: int) -> Array:
        """The prior of a box by stretch of the line, width and length."""
        shape = -_ELONGATION * (_LOG_SIZES[:, None] - _LOG_SIZES)[None] ** 2
        if not self._examples:
            return shape
        weights = self._weights((np.arange(_STRETCHES) + 0.5) * self._places / _STRETCHES)
        weights *= [1 if example.way == way else _OTHER_WAY for example in self._examples]
        density = self._density(weights, SIZES, SIZES)
        return shape + PER_NAT * np.log(density / density.max(axis=(1, 2), keepdims=True))

    def of_motion(self, passage: Passage) -> float:
        """It is bounded, so that a plain object counts even against the traffic."""
        if not self._examples:
            return 0.0
        (weights,) = self._weights(np.array([passage.place]))
        _, ways, _, _, speeds, _ = np.array(self._examples).T
        alike = (ways == passage.way) / (1 + np.log((passage.speed + 0.2) / (speeds + 0.2)) ** 2)
        return PER_NAT * float(np.log(min(0.3 + 2 * weights @ alike / weights.sum(), 1)))

    def has_room_for_two(self, passage: Passage) -> bool:
        """Whether it is as wide as two usual objects abreast, without being as long as a lorry."""
        if len(self._examples) < 2:
            return False
        (weights,) = self._weights(np.array([passage.place]))
        weights[weights.argmax()] = 0  # in a quiet lane, that is itself
        sizes = np.array([(each.width, each.length) for each in self._examples])
        usual = np.quantile(sizes, 0.5, axis=0, weights=weights, method="inverted_cdf")
        wider, longer = (passage.width, passage.length) / usual
        return bool(wider > _ABREAST * max(longer, 1))

    def usual_side(self) -> float:
        """0 if there is no example."""
        if not self._examples:
            return 0.0
        _, _, width, length, _, weight = np.array(self._examples).T
        return float(
            np.quantile(np.sqrt(width * length), 0.5, weights=weight, method="inverted_cdf")
        )


def size_index(size: float) -> int:
    return int(np.abs(_LOG_SIZES - np.log(max(size, 1))).argmin())
