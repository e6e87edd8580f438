"""How far to believe each classifier, learned from its scores on photos that it did not see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayesight.models.network import conditional_table, count_cases
from bayesight.models.priors import log_posteriors
from bayesight.types import Array

MARGIN_EDGES = np.arange(-10, 11)
_ROUNDS = 100


@dataclass(frozen=True, eq=False)
class Trust:
    """A classifier as a node with one state per class: the class that the photo looks like.

    Its soft evidence is `exp(scale * scores + offsets)`.
    """

    scale: float
    offsets: Array
    table: Array
    """P(looks like | class). What it leaves off the diagonal bounds the node's sway."""


def learn_trust(scores: Mapping[str, Array], labels: Array) -> dict[str, Trust]:
    """From each classifier's held-out (photos, classes) scores.

    Each is calibrated alone. Then all are scaled together, because classifiers that see the same
    pixels make the same mistakes, and their evidence must not be counted twice.
    """
    alone = {cue: _softmax_fit([own], labels) for cue, own in scores.items()}
    calibrated = [scale[0] * scores[cue] + offsets for cue, (scale, offsets) in alone.items()]
    shares, _ = _softmax_fit(calibrated, labels, offsets=False)
    return {
        cue: Trust(float(share * scale[0]), share * offsets, _table(share * own, labels))
        for (cue, (scale, offsets)), own, share in zip(
            alone.items(), calibrated, shares, strict=True
        )
    }


def soft_evidence(scores: Array) -> Array:
    """Likelihoods from calibrated (photos, classes) scores; all ones where those are NaN."""
    known = np.nan_to_num(scores).astype(np.float64)
    return np.exp(known - known.max(axis=1, keepdims=True))


def margin_histograms(scores: Array, labels: Array) -> Array:
    """For each class, how far its photos' own score beats their best other one, in bits."""
    own = np.eye(scores.shape[1], dtype=bool)[labels]
    margins = (scores[own] - np.where(own, -np.inf, scores).max(axis=1)) / np.log(2)
    bins = np.digitize(margins, MARGIN_EDGES[1:-1])
    return conditional_table(count_cases([labels, bins], [scores.shape[1], len(MARGIN_EDGES) - 1]))


def _softmax_fit(
    scores: Sequence[Array], labels: Array, offsets: bool = True
) -> tuple[Array, Array]:
    """A scale for each set of scores and an offset for each class, with classes weighted alike."""
    from scipy.optimize import minimize  # slow to import, and only training needs it

    stack = np.array(scores, np.float64)
    count, _, n_classes = stack.shape
    sizes = np.bincount(labels)[labels, None]
    # Platt's targets: a few photos without an error are no ground for certainty.
    targets = (np.eye(n_classes)[labels] * sizes + 1 / n_classes) / (sizes + 1)

    def loss(parameters: Array) -> tuple[float, Array]:
        summed = np.tensordot(parameters[:count], stack, axes=1) + parameters[count:]
        logs = log_posteriors(summed, np.ones(n_classes))
        errors = (np.exp(logs) - targets) / sizes
        slopes = np.concatenate([np.tensordot(stack, errors, axes=2), errors.sum(axis=0)])
        return -float((targets * logs / sizes).sum()), slopes

    bounds = [(0, None)] * count + [(None, None) if offsets else (0, 0)] * n_classes
    best = minimize(loss, np.zeros(count + n_classes), jac=True, bounds=bounds, tol=1e-12).x
    return best[:count], best[count:]


def _table(scores: Array, labels: Array) -> Array:
    """EM for the node's table, whose state is seen only through soft evidence."""
    evidence, members = soft_evidence(scores), np.eye(scores.shape[1])[labels].T
    table = conditional_table(np.ones((len(members), len(members))))
    for _ in range(_ROUNDS):
        counts = members @ conditional_table(table[labels] * evidence)
        table = conditional_table(counts + 1 / len(members))
    return table
