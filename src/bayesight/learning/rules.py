"""Checking a Gaussian rule on held-out groups, and choosing how much to regularise it."""

from dataclasses import dataclass

import numpy as np

from bayesight.errors import InputError
from bayesight.evaluate.folds import splits
from bayesight.models import class_moments, fit_rule, posteriors
from bayesight.types import Array

# The first is used when nothing can be held out, and wins ties.
SHRINKAGES = (0.5, 0.25, 0.75, 0.05, 0.95)


@dataclass(frozen=True, eq=False)
class Trial:
    shrinkage: float
    posteriors: Array
    """(samples, classes), each row from a model that never saw its group; NaN if there is none."""


def default_priors(rule: str, counts: Array) -> Array:
    """The textbook priors of a rule: the training shares, which minimum distance ignores."""
    weights = np.ones(len(counts)) if rule == "mindist" else counts
    return weights / weights.sum()


def try_rule(rows: Array, labels: Array, folds: Array, rule: str, priors: Array) -> Trial:
    """Cross-validate a rule. For "rda", choose the shrinkage with the least Brier score.

    Each fold's posteriors use the shrinkage that the other folds prefer, so the choice does not
    flatter them.
    """
    candidates = SHRINKAGES if rule == "rda" else (0.0,)
    answers = np.full((len(candidates), len(rows), len(priors)), np.nan)
    held_outs, losses = [], []
    for training, held_out in splits(folds):
        moments = class_moments(rows[training], labels[training], len(priors))
        try:
            models = [fit_rule(moments, rule, shrinkage).classes for shrinkage in candidates]
        except InputError:  # what is left of the data is constant
            continue
        shares = np.array([posteriors(m.log_likelihood(rows[held_out]), priors) for m in models])
        answers[:, held_out] = shares
        held_outs.append(held_out)
        losses.append(np.sum((shares - np.eye(len(priors))[labels[held_out]]) ** 2, axis=(1, 2)))

    total = np.sum(losses, axis=0) if losses else np.zeros(1)
    for held_out, loss in zip(held_outs, losses, strict=True):
        answers[0, held_out] = answers[_least(total - loss), held_out]
    return Trial(candidates[_least(total)], answers[0])


def _least(losses: Array) -> int:
    """Differences far below one sample's worth are ties, so rounding never decides."""
    return int(np.argmax(losses <= losses.min() + 1e-3))
