"""Learning from rows by any method, and what `auto` means for them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesight.errors import InputError, LimitError
from bayesight.learning.crossfit import Learned, learn_named
from bayesight.learning.methods import AUTO, METHODS, check_method
from bayesight.learning.samples import LabelledRows
from bayesight.models import posteriors
from bayesight.models.scales import MOST_LEVELS
from bayesight.models.scores import brier_scores
from bayesight.types import Array

# Classes times features squared: the size of one set of covariances.
MOST_COVARIANCE_VALUES = 2 * 10**7
# With fewer rows in every class, the folds cannot weigh one model against another.
_LEAST_TO_BLEND = 5
# One number alone gets a plain density, so that its thresholds and errors can be stated.
_FOR_ONE_NUMBER = ("lda", "qda", "mixture", "histogram")


def title(method: str) -> str:
    return "a blend of several models" if method == AUTO else METHODS[method].title


def check_size(
    rows: Array, names: Sequence[str], levels: Sequence[int], n_classes: int, picker: str
) -> None:
    """`picker` is the caller's way to leave columns out."""
    size = len(names) - len(levels) + sum(min(count, MOST_LEVELS) for count in levels)
    if n_classes * size**2 > MOST_COVARIANCE_VALUES:
        raise LimitError(
            f"{n_classes} classes of {size} features (numbers, and levels of categories) are too "
            f"many: classes x features² may be {MOST_COVARIANCE_VALUES:,}. Pick columns with "
            f"{picker}."
        )
    for j in np.flatnonzero((np.abs(rows) > 1e100).any(axis=0))[:1]:
        raise InputError(f"{names[j]} has values beyond 1e100. Empty or correct them.")


def learn(
    data: LabelledRows,
    method: str,
    components: int | None = None,
    strangers: Array | None = None,
) -> Learned:
    """`components` is how many Gaussians each class of a "mixture" gets; by default BIC says.

    `strangers` are groups that were only guessed at. They change no answer, but the held-out
    figures are those for new such groups.
    """
    check_method(method, components)
    one_number = data.rows.shape[1] == 1 and not data.levels
    freedom = len(data.labels) - data.n_classes
    tiny = data.counts.max() < _LEAST_TO_BLEND and freedom >= 2 * data.rows.shape[1]
    if method == AUTO and not (one_number or tiny):
        from bayesight.learning.blend import learn_blend  # loads the compiler

        return Learned(AUTO, *learn_blend(data, strangers))
    named = [method] if method != AUTO else _FOR_ONE_NUMBER if one_number else ["lda"]
    learned = _best([learn_named(data, each, data.shares, components) for each in named], data)
    if strangers is None:
        return learned
    apart = learn_named(replace(data, groups=strangers), learned.method, data.shares, components)
    return replace(learned, held_out=apart.held_out)


def _best(candidates: list[Learned], data: LabelledRows) -> Learned:
    """The first, and so the simplest, within a standard error of the least Brier score."""
    shares = posteriors(np.array([each.held_out for each in candidates]), data.shares)
    losses = np.nan_to_num(brier_scores(shares, data.labels))
    excess = losses - losses[losses.sum(axis=1).argmin()]
    return candidates[np.argmax(excess.mean(axis=1) <= excess.std(axis=1) / len(data.rows) ** 0.5)]
