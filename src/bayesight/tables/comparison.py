"""The textbook rules and the default, cross-validated on the same groups."""

from dataclasses import dataclass

import numpy as np

from bayesight.errors import InputError
from bayesight.learning.auto import learn
from bayesight.learning.methods import default_priors
from bayesight.models import posteriors
from bayesight.models.scores import brier_scores
from bayesight.tables.model import TableModel

COMPARED = ("mindist", "naive", "lda", "qda", "auto")


@dataclass(frozen=True)
class Score:
    accuracy: float
    standard_error: float
    confidence: float
    brier: float
    count: int
    """Of the rows that every method held out."""


def compare_methods(model: TableModel) -> dict[str, Score]:
    """Score `COMPARED` and the model's own method on the rows that it was just trained on."""
    if model.training is None:
        raise InputError("Comparing needs the model that train returned, not a loaded one.")
    data, held_out = model.training.data, {model.method: model.training.cases.probabilities}
    data = data.affordable()
    for method in (each for each in COMPARED if each != model.method):
        priors = default_priors(method, data.counts if model.method == "mindist" else model.priors)
        held_out[method] = posteriors(learn(data, method).held_out, priors)
    checked = ~np.isnan(list(held_out.values())).any(axis=(0, 2))
    truth, scores = data.labels[checked], {}
    for method in dict.fromkeys((*COMPARED, model.method)) if len(truth) else ():
        shares = held_out[method][checked]
        right = shares.argmax(axis=1) == truth
        # Rows of one group are right or wrong together, so they count as one draw.
        by_group = np.bincount(data.groups[checked], right - right.mean())
        scores[method] = Score(
            accuracy=float(right.mean()),
            standard_error=float(np.linalg.norm(by_group) / len(truth)),
            confidence=float(shares.max(axis=1).mean()),
            brier=float(brier_scores(shares, truth).mean()),
            count=len(truth),
        )
    return scores
