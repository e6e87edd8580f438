"""Priors as users state them, and Bayes' rule."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.legend import class_index
from bayesight.types import Array

Priors = str | Mapping[Any, float] | Sequence[float] | Array
""""auto", "equal", "training", "water=0.2,forest=0.8", a mapping, or one number per class."""


def resolve_priors(
    priors: Priors,
    names: Sequence[str],
    counts: Array,
    auto: Array | None = None,
    ids: Sequence[int] = (),
) -> Array:
    """One probability per class, summing to 1.

    When all classes are stated the numbers are weights; otherwise the rest share what is left.

    Parameters
    ----------
    names, ids
        By which the priors may name the classes.
    counts
        The training samples of each class.
    auto
        What "auto" means; by default the training shares.
    """
    if isinstance(priors, str):
        keyword = priors.strip().lower()
        presets = {"equal": np.ones(len(names)), "training": counts}
        presets["auto"] = counts if auto is None else auto
        if keyword in presets:
            return _normalised(np.asarray(presets[keyword], float), names)
        return _stated(_parse(priors), names, ids)
    if isinstance(priors := by_label(priors), Mapping):
        return _stated([(str(key), value) for key, value in priors.items()], names, ids)
    return _normalised(np.asarray(priors, float), names)


def by_label(numbers: Any) -> Any:
    """A labelled pandas Series or frame as a mapping by row, since its order may be any."""
    if all(list(axis) == list(range(len(axis))) for axis in getattr(numbers, "axes", ())):
        return numbers
    return numbers.T.to_dict()


def named_numbers(text: str) -> list[tuple[str, float]]:
    """Read "NAME=1,NAME=2", or raise ValueError."""
    # A name runs up to its "=", so it may hold commas.
    pair = r"(.+?)=([^,=]+)(?:,|$)"
    if not text or re.sub(pair, "", text).strip():
        raise ValueError(text)
    return [(name.strip(), float(value)) for name, value in re.findall(pair, text)]


def _parse(text: str) -> list[tuple[str, float]]:
    try:
        return named_numbers(text)
    except ValueError:
        raise InputError(
            f"Cannot read the priors {text!r}. Use auto, equal, training or NAME=P,NAME=P."
        ) from None


def _stated(pairs: Sequence[tuple[str, float]], names: Sequence[str], ids: Sequence[int]) -> Array:
    values, stated = np.zeros(len(names)), np.zeros(len(names), bool)
    for key, value in pairs:
        k = class_index(key, names, ids)
        if stated[k]:
            raise InputError(f"The prior of class {names[k]} is given twice.")
        values[k], stated[k] = value, True
    if not stated.all():
        left = 1 - sum(values.tolist())
        if left <= 1e-9:
            raise InputError(
                f"The priors leave nothing for {listing(np.array(names)[~stated])}. State every "
                "class (0 rules one out), or keep the sum below 1."
            )
        values[~stated] = left / np.sum(~stated)
    return _normalised(values, names)


def _normalised(weights: Array, names: Sequence[str]) -> Array:
    if weights.shape != (len(names),):
        raise InputError(f"There are {weights.size} priors for {len(names)} classes.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise InputError(f"Priors must be finite, not negative and not all 0: {listing(weights)}.")
    relative = weights / weights.max()
    return relative / relative.sum()


def log_priors(priors: Array) -> Array:
    """Minus infinity for a class that is ruled out."""
    with np.errstate(divide="ignore"):
        return np.log(priors)


def log_posteriors(log_likelihood: Array, priors: Array) -> Array:
    """Bayes' rule in logarithms, with classes along the last axis."""
    joint = log_likelihood + log_priors(priors)
    joint -= joint.max(axis=-1, keepdims=True)
    return joint - np.log(np.exp(joint).sum(axis=-1, keepdims=True))


def posteriors(log_likelihood: Array, priors: Array) -> Array:
    """Bayes' rule, with classes along the last axis.

    Parameters
    ----------
    log_likelihood
        log p(sample | class), up to a term that a sample's classes share.
    """
    return np.exp(log_posteriors(log_likelihood, priors))
