"""Scoring planes, shaped (features, samples), with any likelihood. This loads the compiler."""

from functools import partial

import numpy as np

from bayesight.models import priors as bayes
from bayesight.models.gaussian import GaussianClasses
from bayesight.models.likelihood import Likelihood, PosteriorFunction
from bayesight.models.scoring import Scorer, Scores
from bayesight.types import Array

_CHUNK = 2**14


def posterior_function(likelihood: Likelihood, priors: Array) -> PosteriorFunction:
    """The quickest route. That of Gaussians is built on them, so they cannot offer it."""
    if isinstance(likelihood, GaussianClasses):
        return partial(_of_gaussians, Scorer(likelihood, priors))
    return likelihood.posterior_function(priors)


def _of_gaussians(scorer: Scorer, planes: Array) -> Array:
    return np.asarray(scorer.score(planes, posteriors=True).posteriors)


def score_planes(
    likelihood: Likelihood, priors: Array, planes: Array, missing: Array | None
) -> Scores:
    """Complete samples take the quick route, and those with gaps are marginalised as rows."""
    shares = np.empty((likelihood.n_classes, planes.shape[1]), np.float32)
    quick = posterior_function(likelihood, priors)
    for start in range(0, planes.shape[1], _CHUNK):
        chunk = np.s_[:, start : start + _CHUNK]
        if missing is None:
            shares[chunk] = quick(planes[chunk])
            continue
        values, gaps = planes[chunk], missing[chunk]
        gappy = gaps.any(axis=0)
        rows = np.where(gaps[:, gappy], np.nan, values[:, gappy]).T.astype(np.float64)
        shares[chunk] = quick(np.where(gaps, 0, values))
        shares[chunk][:, gappy] = bayes.posteriors(likelihood.log_likelihood(rows), priors).T
    return Scores(shares.argmax(axis=0), shares, None)
