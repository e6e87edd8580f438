"""A small neural network, and the discriminative likelihood that is made from it.

Gaussians spend their parameters on describing each class. This spends them on the boundaries.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import NormalDist
from typing import Any

import numpy as np

from bayesight.kernels.gaussian.posteriors import in_whole_lanes, softmax
from bayesight.kernels.perceptron import SOFT_LIMIT, UNITS_AT_ONCE, forward
from bayesight.models.likelihood import Likelihood, PosteriorFunction, has_form, require
from bayesight.models.priors import log_priors
from bayesight.types import Array


@dataclass(frozen=True)
class Schedule:
    """How a perceptron is fitted, by Adam (Kingma and Ba 2015)."""

    hidden: tuple[int, ...] = (64,)
    """The units of each hidden layer. With none it is logistic regression."""
    steps: int = 300
    batch: int = 192
    rate: float = 0.02
    """The first step size, which falls to nothing."""
    precision: float = 1e-3
    """Of the Gaussian prior on the weights, for each sample."""
    noise: float = 0.3
    """Added to the standardised inputs, so that no answer rests on one fine difference."""
    ranked: bool = False
    """Whether inputs are first made normal scores, so that a long tail hides no fine difference."""


_USUAL = Schedule()
_CHUNK_VALUES = 2**15
_KNOT_QUANTILES = [NormalDist().cdf(score / 2) for score in range(-4, 5)]
_RANKED_ROWS = 2000
# Between knots, as a share of a feature's spread: tied values must not magnify rounding.
_LEAST_STEP = 1e-3


@dataclass(frozen=True, eq=False)
class Perceptron:
    """ReLU layers on standardised features, with the most probable weights. A gap is the mean."""

    centre: Array
    scale: Array
    layers: tuple[Array, ...]
    """Float32, shaped (units, 1 + inputs), with the biases first."""
    knots: Array | None = None
    """(features, knots), ascending. A feature is first replaced by its place among them."""

    @classmethod
    def fit(
        cls,
        rows: Array,
        targets: Array,
        schedule: Schedule = _USUAL,
        weights: Array | None = None,
        exclusive: bool = True,
        scale: Array | None = None,
    ) -> Perceptron:
        """Learn probabilities shaped (samples, outputs), drawing rows in proportion to `weights`.

        The scores are those of a softmax, or without `exclusive` each output's own log odds.
        A `scale` for each feature takes the place of standardising it.
        """
        chances = None if weights is None else weights / weights.sum()
        shape = schedule.steps, schedule.batch
        batches, knots = np.random.default_rng(0).choice(len(rows), shape, p=chances), None
        if schedule.ranked:
            knots = _knots(rows[batches.ravel()[:_RANKED_ROWS]])
            rows = _places(rows, knots)
        known = ~np.isnan(rows)
        count = np.maximum(known.sum(axis=0), 1)
        centre = np.sum(rows, axis=0, dtype=float, where=known) / count
        parts = np.array_split(rows, 1 + rows.size // _CHUNK_VALUES)
        spread = np.sqrt(sum(np.nansum((part - centre) ** 2, axis=0) for part in parts) / count)
        varies = spread > 1e-12 * np.abs(centre)
        if scale is None:
            scale = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
        inputs = np.concatenate(
            [_softened(part, centre, scale).astype(np.float32, order="C") for part in parts]
        )
        layers = _descend(inputs, targets.astype(np.float32), batches, schedule, exclusive)
        return cls(centre, scale, layers, knots)

    def scores(self, rows: Array) -> Array:
        """In float64, from (samples, features) to (samples, outputs)."""
        return self._of_places(rows if self.knots is None else _places(rows, self.knots))

    def _of_places(self, rows: Array) -> Array:
        return _activations(self.layers, _softened(rows, self.centre, self.scale))[-1]

    def slopes(self) -> Array:
        """(features, outputs): how scores rise over one spread of each input, about their means."""
        steps = np.diag(0.5 / np.where(self.scale > 0, self.scale, np.inf))
        return self._of_places(self.centre + steps) - self._of_places(self.centre - steps)

    def plane_scores(self, planes: Array) -> Array:
        """In float32, from complete (features, samples) to (outputs, samples)."""
        whole = in_whole_lanes(np.ascontiguousarray(planes, np.float32))
        out = np.empty((len(self.layers[-1]), whole.shape[1]), np.float32)
        forward(whole, *self._packed, out)
        return out[:, : planes.shape[1]]

    @cached_property
    def _packed(self) -> tuple[Array, Array, Array]:
        widths = np.array([len(layer) + -len(layer) % UNITS_AT_ONCE for layer in self.layers])
        weights = np.zeros((widths.sum(), 1 + max(len(self.centre), widths.max())), np.float32)
        for layer, first in zip(self.layers, widths.cumsum() - widths, strict=True):
            weights[first : first + len(layer), : layer.shape[1]] = layer
        scaling = [self.centre, self.scale]
        if self.knots is not None:
            rates = 1 / np.diff(self.knots)
            scaling += itertools.chain(*zip(self.knots.T, rates.T, strict=False))
        return np.array(scaling, np.float32), weights, widths

    def check(self) -> None:
        sizes = [self.centre.size, *map(len, self.layers)]
        scalings = has_form(self.centre, sizes[0]) and has_form(self.scale, sizes[0])
        pairs = zip(self.layers, itertools.pairwise(sizes), strict=True)
        layers = all(has_form(each, to, 1 + size, dtype=np.float32) for each, (size, to) in pairs)
        require(self.layers and min(sizes) and scalings and layers, "network's layers")
        if self.knots is not None:
            formed = has_form(self.knots, sizes[0], len(_KNOT_QUANTILES))
            require(formed and np.diff(self.knots).min() > 0, "network's knots")


@dataclass(frozen=True, eq=False)
class PerceptronClasses(Likelihood):
    """A network's posteriors over the priors that it was taught with: Bayes' rule in reverse."""

    network: Perceptron

    @classmethod
    def fit(
        cls,
        rows: Array,
        labels: Array,
        n_classes: int,
        schedule: Schedule = _USUAL,
        scale: Array | None = None,
    ) -> PerceptronClasses:
        """Every class must have a row. Rare ones are shown more often than they occur."""
        shown = np.sqrt(np.bincount(labels, minlength=n_classes))
        network = Perceptron.fit(
            rows, np.eye(n_classes)[labels], schedule, 1 / shown[labels], scale=scale
        )
        network.layers[-1][:, 0] -= np.log(shown / shown.mean())
        return cls(network)

    @property
    def n_classes(self) -> int:
        return len(self.network.layers[-1])

    @property
    def n_features(self) -> int:
        return len(self.network.centre)

    def log_likelihood(self, rows: Array) -> Array:
        return self.network.scores(rows)

    def quick_log_likelihood(self, rows: Array) -> Array:
        return self.network.plane_scores(rows.T).T.astype(np.float64)

    def posterior_function(self, priors: Array) -> PosteriorFunction:
        return partial(self._posteriors, log_priors(priors).astype(np.float32)[None])

    def _posteriors(self, log_odds: Array, planes: Array) -> Array:
        scores = self.network.plane_scores(in_whole_lanes(planes))
        softmax(scores, log_odds)
        return scores[:, : planes.shape[1]]

    def describe_class(self, k: int) -> dict[str, Any]:
        rises = self.network.slopes()
        return {"slopes": rises[:, k] - rises.mean(axis=1)}

    def check(self) -> None:
        self.network.check()


def _knots(rows: Array) -> Array:
    """From complete rows."""
    spread = rows.std(axis=0, dtype=float)
    apart = _LEAST_STEP * np.outer(np.where(spread > 0, spread, 1), range(len(_KNOT_QUANTILES)))
    return np.quantile(rows, _KNOT_QUANTILES, axis=0).T + apart


def _places(rows: Array, knots: Array) -> Array:
    """Linear between the knots, and level beyond them."""
    kind = np.result_type(rows, np.float32)
    pairs = zip(knots.T.astype(kind), np.diff(knots).T.astype(kind), strict=False)
    return np.asarray(sum(((rows - low) / step).clip(0, 1) for low, step in pairs))


def _softened(rows: Array, centre: Array, scale: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        scores = ((rows - centre) * scale).clip(-1e12, 1e12)
    scores[np.isnan(scores)] = 0
    return scores / np.sqrt(1 + (scores / SOFT_LIMIT) ** 2)


def _activations(layers: Sequence[Array], inputs: Array) -> list[Array]:
    """The inputs of each layer, and then the scores."""
    found = [inputs]
    for layer in layers:
        sums = found[-1] @ layer[:, 1:].T
        sums += layer[:, 0].copy()  # far quicker from a contiguous row
        found.append(sums if layer is layers[-1] else np.maximum(sums, 0, out=sums))
    return found


def _descend(
    inputs: Array, targets: Array, batches: Array, schedule: Schedule, exclusive: bool
) -> tuple[Array, ...]:
    rng, sizes = np.random.default_rng(1), [inputs.shape[1], *schedule.hidden, targets.shape[1]]
    shapes = [(to, 1 + size) for size, to in itertools.pairwise(sizes)]
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    # All the layers are views of one vector, so that a step is a few operations.
    point, gradient, precision, drift, energy = np.zeros((5, ends[-1]), np.float32)
    layers, slopes, priors = (
        [part.reshape(shape) for part, shape in zip(np.split(each, ends[:-1]), shapes, strict=True)]
        for each in (point, gradient, precision)
    )
    for layer in layers[:-1]:
        layer[:] = rng.normal(size=layer.shape) / np.sqrt(layer.shape[1] - 1)
        layer[:, 0] = rng.normal(0, 0.5, len(layer))
    for prior in priors:
        prior[:, 1:] = schedule.precision
    noise = rng.standard_normal((sum(batches.shape), sizes[0]), np.float32) * schedule.noise

    ones = np.ones(batches.shape[1], np.float32)
    for step, batch in enumerate(batches, start=1):
        *seen, scores = _activations(
            layers, inputs.take(batch, 0) + noise[step : step + len(batch)]
        )
        errors = (_chances(scores, exclusive) - targets[batch]) / len(batch)
        for depth in reversed(range(len(layers))):
            slopes[depth][:, 0], slopes[depth][:, 1:] = ones @ errors, errors.T @ seen[depth]
            if depth:
                errors = (errors @ layers[depth][:, 1:]) * (seen[depth] > 0)
        gradient += precision * point
        drift += 0.1 * (gradient - drift)
        energy += 0.02 * (gradient * gradient - energy)
        unbiased = (1 - 0.98**step) ** 0.5 / (1 - 0.9**step)
        rate = schedule.rate * (1 - (step - 1) / len(batches)) * unbiased
        point -= rate * drift / (np.sqrt(energy) + 1e-8)
    return tuple(layer.copy() for layer in layers)


def _chances(scores: Array, exclusive: bool) -> Array:
    if not exclusive:
        return (1 + np.tanh(scores / 2)) / 2
    by_output = np.ascontiguousarray(scores.T)  # NumPy is slow to reduce short rows
    shares = np.exp(np.maximum(by_output - by_output.max(axis=0), -30))  # subnormals are slow
    return (shares / shares.sum(axis=0)).T
