"""Learning which way is up from any upright photos: turning them gives the other classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesight.errors import InputError, warn
from bayesight.evaluate.confusion import Confusion
from bayesight.evaluate.folds import neighbour_folds, splits
from bayesight.io.files import find_pictures
from bayesight.legend import Legend
from bayesight.models.cues import CueNetwork
from bayesight.models.priors import Priors, posteriors, resolve_priors
from bayesight.photos.cues.content import COLOUR, DINOV2, LAYOUT, TEXTURE, Dinov2Source
from bayesight.photos.model import Photos
from bayesight.photos.orientation import ROTATIONS, USUAL_PRIORS, OrientationModel, decide_turns
from bayesight.photos.training.examples import (
    LabelledPhotos,
    RawClassifier,
    Training,
    calibrate,
    capped,
    mean_square,
)
from bayesight.run import Progress, job, silent
from bayesight.types import Array

MOST_PHOTOS = 3000
LEAST_PHOTOS = 5
_FEW_PHOTOS = 100
_CUES = (TEXTURE, COLOUR, LAYOUT)
_THRESHOLDS = (0.7, 0.85)
_RIDGE_PER_VIEW = 0.7
_ROOT, _TURNS = OrientationModel.ROOT, OrientationModel.TURNS


@job
def train_orientation(
    photos: Photos,
    *,
    priors: Priors = "auto",
    dinov2: Dinov2Source = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> Training[OrientationModel]:
    """Learn from photos that are all upright as displayed.

    Parameters
    ----------
    photos
        Files and folders of photos.
    dinov2
        Add the DINOv2 cue; as a folder, also where its weights are.
    """
    names, found = [str(degrees) for degrees in ROTATIONS], find_pictures(photos)
    _check_count(len(found))
    shares = resolve_priors(priors, names, np.ones(_TURNS), np.array(USUAL_PRIORS))
    (files,) = capped([found], MOST_PHOTOS)
    examples = LabelledPhotos.read(files, _CUES, _TURNS, dinov2, MOST_PHOTOS)
    count = len(examples.files)
    _check_count(count)
    if count < _FEW_PHOTOS:
        warn(f"Only {count} photos: the built-in model may well do better.")

    upright = np.zeros(count, np.intp)
    folds, labels = neighbour_folds(upright), np.arange(_TURNS).repeat(count)
    fitted = examples.fit_each(lambda features: _fit_uprightness(features, folds))
    classifiers, nodes, evidence = calibrate(_ROOT, names, fitted, labels)
    network = CueNetwork(_ROOT, tuple(names), tuple(nodes))
    scores = network.log_likelihood(network.rows(evidence, len(labels)))
    model = OrientationModel(
        legend=Legend.of_names(names),
        likelihood=network,
        counts=np.full(_TURNS, count),
        priors=shares,
        classifiers=classifiers,
        vocabularies=examples.content.vocabularies,
        validation=_validation(fitted, scores, shares, labels),
        confusion=Confusion.of(network.classes, labels, scores.argmax(axis=1)),
    )
    return Training(
        model, examples.files, examples.skipped, upright, posteriors(scores[:count], shares)
    )


def _validation(
    fitted: Mapping[str, RawClassifier], likelihood: Array, priors: Array, labels: Array
) -> dict[str, Any]:
    """Held-out figures, and the probability that a turn will need.

    Colour and texture that do well on their own photos are too sure of themselves on others, so
    such a model spends its lead on caution: it asks as much as half of its turned photos reach.
    """
    probabilities, turned = posteriors(likelihood, priors), labels > 0
    typical = np.median(probabilities[turned, labels[turned]])
    threshold = _THRESHOLDS[0] if DINOV2 in fitted else round(float(typical.clip(*_THRESHOLDS)), 2)
    turns = decide_turns(probabilities, threshold if np.ptp(priors) else 0)[0].clip(0)
    return {
        "photos": len(labels) // _TURNS,
        "accuracy": _share(likelihood.argmax(axis=1) == labels),
        "accuracy of each cue": {
            cue: _share(own.held_out.argmax(axis=1) == labels) for cue, own in fitted.items()
        },
        "threshold": threshold,
        "upright photos turned": _share(turns[~turned] != 0),
        "turned photos put right": _share(turns[turned] == labels[turned]),
    }


def _check_count(count: int) -> None:
    if count < LEAST_PHOTOS:
        raise InputError(f"Orientation needs at least {LEAST_PHOTOS} readable photos, not {count}.")


def _share(flags: Array) -> float:
    return float(flags.mean())


def _fit_uprightness(features: Array, folds: Array) -> RawClassifier:
    """One linear score, fitted by ridge regression to be high for the upright turn alone.

    `features` is (photos, views, turns, features). By symmetry the fit splits into two smaller
    ones: upright or upside down against sideways, and upright against upside down.
    """
    up, right, down, left = np.moveaxis(features, 2, 0)
    views, parts = features.shape[1], list(splits(folds))
    sets = [np.ones(len(folds), bool), *(training for training, _ in parts)]
    weights = _ridge((up + down - right - left) / 4, np.full(views, 1 / 4), sets)
    direction = np.concatenate([up - down, right - left], axis=1) / 2
    weights += _ridge(direction, np.repeat([1 / 2, 0], views), sets)
    scores = np.empty((len(features), _TURNS))
    for column, (_, held_out) in enumerate(parts, start=1):
        scores[held_out] = features[held_out, 0] @ weights[:, column]
    # Turning a photo anticlockwise only shifts its scores round.
    every_turn = np.vstack([np.roll(scores, turn, axis=1) for turn in range(_TURNS)])
    return RawClassifier(weights[:, :1], np.zeros(_TURNS), every_turn)


def _ridge(features: Array, targets: Array, sets: Sequence[Array]) -> Array:
    """Weights fitted to each set of photos, from (photos, rows, features) and a target per row."""
    from scipy.linalg import cho_factor, cho_solve  # slow to import, and only training needs it

    rows = features.reshape(-1, features.shape[2])
    gram, wanted = rows @ rows.T, np.tile(targets, len(features)).astype(np.float32)
    spread = mean_square(gram)
    gram[np.diag_indices_from(gram)] += _RIDGE_PER_VIEW * np.count_nonzero(targets) * spread
    duals = np.zeros((len(rows), len(sets)), np.float32)
    for column, photos in enumerate(sets):
        used = np.flatnonzero(photos.repeat(len(targets)))
        duals[used, column] = cho_solve(cho_factor(gram[np.ix_(used, used)]), wanted[used])
    return rows.T @ duals
