import numpy as np
import pandas as pd

from bayesight import tables
from bayesight.report import cases
from bayesight.report.tables import training_report


def test_what_is_shown_of_the_least_certain_rows_adds_up_to_their_answers(monkeypatch):
    rng, kind = np.random.default_rng(0), np.arange(120) % 3
    frame = pd.DataFrame(rng.normal(kind[:, None] / 2, size=(120, 2))).assign(kind=kind)
    model, shown = tables.train(frame, "kind", priors=[2, 1, 1]), []
    monkeypatch.setattr("bayesight.report.tables.add_cases", lambda *given: shown.append(given[2]))
    training_report(model)
    (doubtful,) = shown
    values = model.likelihood.log_likelihood(doubtful.rows) + np.log(model.priors)
    np.testing.assert_array_equal(values.argmax(axis=1), doubtful.labels)
    for row, shares in zip(doubtful.rows[:3], doubtful.probabilities, strict=False):
        first, second = np.argsort(-shares)[:2]
        bars = cases.evidence_bars(model, row, model.priors, first, second)
        odds = np.log(shares[first] / shares[second])
        np.testing.assert_allclose(sum(length for _, length in bars), odds, atol=1e-5)
