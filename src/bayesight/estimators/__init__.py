"""scikit-learn estimators: thin covers over the learning that every job shares."""

from bayesight.estimators.clusterer import MixtureClusterer
from bayesight.estimators.default import BayesClassifier
from bayesight.estimators.gaussians import GaussianClassifier, MixtureClassifier

__all__ = ["BayesClassifier", "GaussianClassifier", "MixtureClassifier", "MixtureClusterer"]
