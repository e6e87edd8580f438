"""The statistics, on arrays only.

`bayesight.models.scoring.Scorer` is imported by its full name, because it loads the compiler.
"""

from bayesight.models.decision import Decision
from bayesight.models.discriminant import Discriminant
from bayesight.models.gaussian import GaussianClasses, jeffries_matusita
from bayesight.models.likelihood import Likelihood
from bayesight.models.missing import class_moments, fill_gaps
from bayesight.models.moments import Moments
from bayesight.models.network import BayesianNetwork, Node
from bayesight.models.priors import posteriors, resolve_priors
from bayesight.models.rules import RULES, fit_rule

__all__ = [
    "RULES",
    "BayesianNetwork",
    "Decision",
    "Discriminant",
    "GaussianClasses",
    "Likelihood",
    "Moments",
    "Node",
    "class_moments",
    "fill_gaps",
    "fit_rule",
    "jeffries_matusita",
    "posteriors",
    "resolve_priors",
]
