import itertools
import json

import numpy as np
import pandas as pd
import pytest

from bayesight import tables
from bayesight.errors import BayesightWarning
from bayesight.evaluate.repeats import blocks_of_runs
from bayesight.learning.overview import validation_text
from bayesight.tables.comparison import compare_methods
from tests.samples import FIXTURES

STORED = FIXTURES / "models"
pytestmark = pytest.mark.filterwarnings(
    "error::bayesight.errors.BayesightWarning", "ignore:Identifiers"
)


def people(count, repeats, seed=0):
    """Each person's rows are near copies, and the class shows only faintly."""
    rng, person = np.random.default_rng(seed), np.repeat(np.arange(count), repeats)
    rows = rng.normal(size=(count, 6))[person] + rng.normal(0, 0.2, (len(person), 6))
    rows[:, 0] += 1.5 * (person % 2)
    return pd.DataFrame(rows).assign(kind=person % 2), person


def test_neither_confidence_nor_accuracy_flatters_new_people():
    table, (new, _) = people(40, 5)[0], people(600, 1, seed=1)
    with pytest.warns(BayesightWarning, match="each run of similar rows"):
        model = tables.train(table, "kind")
    found = tables.predict(new, model)
    accuracy = np.mean(found.answers == new.kind)
    flattered = tables.train(table, "kind", group="none")
    assert (
        found.confidence.mean() < accuracy + 0.05 < tables.predict(new, flattered).confidence.mean()
    )
    assert model.held_out.accuracy < accuracy + 0.05 < flattered.held_out.accuracy - 0.15


@pytest.mark.parametrize("method", ["auto", "rda"])
def test_groups_that_were_only_guessed_change_no_answer(method):
    table, new = people(40, 5)[0], people(300, 1, seed=1)[0]
    with pytest.warns(BayesightWarning, match="Rows repeat"):
        model = tables.train(table, "kind", method=method)
    told = tables.train(table, "kind", method=method, group="none")
    np.testing.assert_array_equal(*(tables.predict(new, each).labels for each in (model, told)))


@pytest.mark.parametrize("name", ["v2/table-repeats", "v3/table-auto"])
def test_the_stored_model_gives_the_same_answers(name):
    expected = json.loads((STORED / f"{name}.json").read_text())
    found = tables.predict(expected["rows"], tables.TableModel.load(STORED / f"{name}.model"))
    np.testing.assert_allclose(found.posteriors, expected["posteriors"], atol=1e-4)


@pytest.mark.parametrize(("count", "repeats"), [(60, 2), (14, 3), (8, 30)])
def test_no_run_is_cut(count, repeats):
    table, person = people(count, repeats)
    blocks = blocks_of_runs(table.drop(columns="kind").to_numpy(), table.kind.to_numpy())
    assert pd.Series(blocks).groupby(person).nunique().max() == 1
    assert len(set(blocks)) >= 4


def test_shuffled_repeats_are_found_by_their_identifier():
    table, person = people(40, 4)
    table = table.assign(patient_id=person, rack_id=np.arange(160) % 7).sample(160, random_state=0)
    with pytest.warns(BayesightWarning, match="each patient_id"):
        model = tables.train(table, "kind", method="qda")
    stated = tables.train(table, "kind", method="qda", group="patient_id")
    assert model.held_out.accuracy == pytest.approx(stated.held_out.accuracy, abs=0.1)
    assert "each patient_id held out whole" in validation_text(model, "rows")
    assert tables.train(table.drop(columns="patient_id"), "kind", method="qda").group is None


def test_a_column_that_names_who_was_measured_is_no_evidence():
    table, person = people(20, 3)
    table = table.assign(Sample=[f"S-{n}" for n in person], Notes=["rerun"] + [""] * 59)
    with pytest.warns(BayesightWarning, match="each Sample"):
        model = tables.train(table.sample(60, random_state=0), "kind", method="lda")
    assert not model.schema.categories
    subjects = people(60, 1)[0].assign(subject=["art", "law", "maths"] * 20)
    assert list(tables.train(subjects, "kind", method="lda").schema.categories) == ["subject"]


def test_copies_do_not_narrow_the_standard_error():
    table = people(40, 1)[0].assign(who=np.arange(40))
    once, often = (
        compare_methods(tables.train(pd.concat([table] * n), "kind", method="lda", group="who"))
        for n in (1, 9)
    )
    for score in (once["lda"], often["lda"]):
        binomial = np.sqrt(score.accuracy * (1 - score.accuracy) / 40)
        assert score.standard_error == pytest.approx(binomial)


def test_sorted_tables_have_no_runs():
    rng = np.random.default_rng(0)
    size = np.sort(rng.lognormal(0, 0.3, 300))[:, None]
    grains = size ** np.array([1, 2, 3, 1]) + rng.normal(size=(300, 4)) * [0, 0.05, 0.05, 0.05]
    assert blocks_of_runs(grains, np.arange(300) % 2) is None
    design = np.array(list(itertools.product(range(4), repeat=4)), float)
    assert blocks_of_runs(design, (design.sum(axis=1) > 6) * 1) is None
