"""The statistics, on arrays only.

`bayesight.models.scoring.Scorer` is imported by its full name, because it loads the compiler.
"""

from bayesight.models.gaussian import GaussianClasses, jeffries_matusita
from bayesight.models.missing import class_moments, fill_gaps
from bayesight.models.moments import Moments
from bayesight.models.network import BayesianNetwork, Node
from bayesight.models.priors import posteriors, resolve_priors
from bayesight.models.rules import RULES, fit_rule

__all__ = [
    "RULES",
    "BayesianNetwork",
    "GaussianClasses",
    "Moments",
    "Node",
    "class_moments",
    "fill_gaps",
    "fit_rule",
    "jeffries_matusita",
    "posteriors",
    "resolve_priors",
]
