"""How far to believe each classifier, learned from its scores on photos that it did not see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayesight.learning.pool import Pool, fit_product
from bayesight.models.network import conditional_table, count_cases
from bayesight.types import Array

MARGIN_EDGES = np.arange(-10, 11)
_ROUNDS = 100


@dataclass(frozen=True, eq=False)
class CueCalibration:
    """A classifier as a node with one state per class: the class that the photo looks like.

    Its soft evidence is `exp(scale * scores + offsets)`.
    """

    scale: float
    offsets: Array
    table: Array
    """P(looks like | class). What it leaves off the diagonal bounds the node's sway."""


def calibrate_cues(scores: Mapping[str, Array], labels: Array) -> dict[str, CueCalibration]:
    """From each classifier's held-out (photos, classes) scores.

    Each is calibrated alone. Then all are scaled together, because classifiers that see the same
    pixels make the same mistakes, and their evidence must not be counted twice.
    """
    alone = {cue: _product([own], labels, offsets=True) for cue, own in scores.items()}
    calibrated = [pool.product(scores[cue][None]) for cue, pool in alone.items()]
    shares = _product(calibrated, labels, offsets=False).weights
    return {
        cue: CueCalibration(
            float(share * pool.weights[0]), share * pool.log_odds, _table(share * own, labels)
        )
        for (cue, pool), own, share in zip(alone.items(), calibrated, shares, strict=True)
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


def _product(scores: Sequence[Array], labels: Array, offsets: bool) -> Pool:
    """With the classes weighted alike."""
    stack, sizes = np.array(scores, np.float64), np.bincount(labels)[labels, None]
    equal = np.ones(stack.shape[2])
    # Platt's targets: a few photos without an error are no ground for certainty.
    targets = (np.diag(equal)[labels] * sizes + 1 / len(equal)) / (sizes + 1)
    return fit_product(stack, targets / sizes, equal, np.zeros(len(stack)), offsets=offsets)


def _table(scores: Array, labels: Array) -> Array:
    """EM for the node's table, whose state is seen only through soft evidence."""
    evidence, members = soft_evidence(scores), np.eye(scores.shape[1])[labels].T
    table = conditional_table(np.ones((len(members), len(members))))
    for _ in range(_ROUNDS):
        counts = members @ conditional_table(table[labels] * evidence)
        table = conditional_table(counts + 1 / len(members))
    return table
