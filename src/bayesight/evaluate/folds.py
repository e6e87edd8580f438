"""Cross-validation that holds out whole groups: regions, speakers, photographs."""

from collections.abc import Callable, Iterator

import numpy as np

from bayesight.models.sampling import turns
from bayesight.run import tracked
from bayesight.types import Array

NEVER_HELD_OUT = -1


def group_folds(labels: Array, groups: Array | None = None, n_folds: int = 5) -> Array:
    """A fold number for each sample, the same for a whole group (by default, each sample).

    Each class's groups are dealt in turn, largest first, so that the folds are alike. Samples
    whose removal would leave a class with nothing to learn from get `NEVER_HELD_OUT`.

    Parameters
    ----------
    labels
        The class of each sample, counted from 0.
    groups
        Samples that share a value are held out together.
    n_folds
        How many folds to deal them into.
    """
    keys = np.arange(len(labels)) if groups is None else groups
    _, first, group, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    # Shuffled among equal sizes: dealing in file order would follow any period in the data.
    shuffled = np.random.default_rng(0).permutation(len(sizes))
    fold_of_group = np.empty(len(sizes), np.intp)
    fold_of_group[np.lexsort((shuffled, -sizes, labels[first]))] = np.arange(len(sizes)) % n_folds
    folds = fold_of_group[group]
    for label in np.unique(labels):
        members = labels == label
        if np.ptp(folds[members]) == 0:
            folds[np.isin(group, group[members])] = NEVER_HELD_OUT
    return folds


def neighbour_folds(labels: Array, n_folds: int = 5) -> Array:
    """Folds that hold out runs of neighbouring samples, such as shots of the same thing."""
    return turns(labels) * n_folds // np.bincount(labels)[labels]


def splits(folds: Array) -> Iterator[tuple[Array, Array]]:
    """Masks of the training and the held-out samples, for each fold."""
    for fold in np.unique(folds[folds != NEVER_HELD_OUT]):
        yield folds != fold, folds == fold


def out_of_fold(predict: Callable[[Array, Array], Array], folds: Array, *shape: int) -> Array:
    """Gather `predict(training_mask, held_out_mask)` over the folds; NaN where never held out."""
    answers, masks = np.full((len(folds), *shape), np.nan), list(splits(folds))
    for training, held_out in tracked(masks, "Cross-validating", len(masks)):
        answers[held_out] = predict(training, held_out)
    return answers
