import json
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from bayesight import tables
from bayesight.errors import BayesightWarning, InputError, MismatchError, ModelFileError
from bayesight.io.codec import encode
from bayesight.io.modelfile import write_model
from bayesight.learning.methods import METHODS
from tests.rows import fruit
from tests.samples import FIXTURES

STORED = FIXTURES / "models" / "v1"
pytestmark = pytest.mark.filterwarnings(
    "error::bayesight.errors.BayesightWarning", "ignore:Identifiers"
)


@pytest.fixture(scope="module")
def lda():
    return tables.train(fruit(), "kind", method="lda")


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_every_method_learns_and_survives_its_file(method, tmp_path):
    model, new = tables.train(fruit(), "kind", method=method), fruit(seed=1)
    model.save(tmp_path / "m")
    loaded = tables.TableModel.load(tmp_path / "m")
    found = tables.predict(new, loaded)
    assert np.mean(found.predicted == new.kind) > 0.9
    np.testing.assert_array_equal(found.posteriors, tables.predict(new, model).posteriors)
    assert [each["count"] for each in loaded.describe()["classes"]] == [30, 30, 30]


@pytest.mark.parametrize("method", ["auto", "qda", "histogram"])
def test_stored_models_give_the_same_answers(method):
    expected = json.loads((STORED / "table-answers.json").read_text())
    model = tables.TableModel.load(STORED / f"table-{method}.model")
    with warnings.catch_warnings(action="ignore"):  # one row is empty for one of the models
        found = tables.predict(expected["rows"], model)
    np.testing.assert_allclose(found.posteriors, expected[method], atol=1e-4)


def test_columns_are_matched_by_name(lda):
    new = fruit(seed=1)
    other = new[["skin", "length", "mass"]].rename(columns={"mass": "MASS "}).assign(more="x")
    np.testing.assert_array_equal(*(tables.predict(t, lda).posteriors for t in (new, other)))
    with pytest.raises(MismatchError, match="no column 'length'"):
        tables.predict(new.drop(columns="length"), lda)


def test_an_empty_cell_gives_the_answer_of_a_model_without_that_column(lda):
    new = fruit(4, seed=1)
    for column in ("mass", "skin"):
        without = tables.train(fruit(), "kind", method="lda", ignore=[column])
        found = tables.predict(new.assign(**{column: None}), lda)
        np.testing.assert_allclose(found.posteriors, tables.predict(new, without).posteriors)


def test_an_unseen_level_is_unknown_and_named(lda):
    with pytest.warns(BayesightWarning, match="'blue' in skin"):
        found = tables.predict(fruit(4).assign(skin="blue"), lda)
    np.testing.assert_array_equal(
        found.posteriors, tables.predict(fruit(4).assign(skin=""), lda).posteriors
    )


def test_the_default_trains_through_gaps():
    table, new = fruit(240), fruit(seed=1)
    holes = np.random.default_rng(0).random((240, 3)) < 0.25
    table[["mass", "length", "skin"]] = table[["mass", "length", "skin"]].mask(holes)
    assert np.mean(tables.predict(new, tables.train(table, "kind")).predicted == new.kind) > 0.95


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Bean ID", np.arange(90) // 2),
        ("sampleId", [f"s{n % 7}" for n in range(90)]),
        ("Unnamed: 0", np.arange(90) * 100),
        ("Obs", np.arange(90)[::-1] * 2 + 1000),
        ("ImageNumber", np.arange(90) % 3),
        ("name", [f"fruit {n}" for n in range(90)]),
    ],
)
def test_identifiers_are_not_learned_from(name, values):
    model = tables.train(fruit().assign(**{name: values}), "kind", method="lda")
    assert model.schema.features == ("mass", "length", "skin")
    assert model.identifiers == ("fruit_id", name)


def test_measurements_are_not_taken_for_identifiers():
    rng = np.random.default_rng(0)
    table = fruit().assign(
        acid=rng.integers(9, size=90), area=np.sort(rng.choice(10**5, 90, False))
    )
    assert tables.train(table, "kind", method="lda").identifiers == ("fruit_id",)
    chosen = tables.train(table, "kind", method="lda", use=["fruit_id,acid"], categorical=["acid"])
    assert (chosen.schema.numbers, list(chosen.schema.categories)) == (("fruit_id",), ["acid"])


def test_a_stray_word_among_numbers_is_an_error():
    table = fruit().astype({"mass": object})
    table.loc[7, "mass"] = "heavy"
    with pytest.raises(InputError, match="row 7, column 'mass' holds 'heavy'"):
        tables.train(table, "kind")


def test_labels_keep_their_spelling_and_order():
    table = fruit().assign(kind=np.array([10.0, 2, 1])[np.arange(90) % 3])
    table.loc[0, "kind"] = None
    with pytest.warns(BayesightWarning, match="no kind: row 0"):
        assert tables.train(table, "kind", method="lda").legend.names == ("1", "2", "10")


@pytest.mark.parametrize("gap", ["N/A", "?", "#N/A"])
def test_an_unknown_label_is_no_class(gap):
    table = fruit()
    table.loc[:5, "kind"] = gap
    with pytest.warns(BayesightWarning, match="no kind: row 0, 1"):
        assert tables.train(table, "kind", method="lda").counts.tolist() == [28, 28, 28]
    continents = fruit().assign(kind=["EU", "NA", "AS"] * 30)
    assert tables.train(continents, "kind", method="lda").legend.names == ("AS", "EU", "NA")


def test_earlier_answers_are_not_learned_from(lda):
    answered = fruit().assign(**tables.predict(fruit(), lda).columns())
    assert tables.train(answered, "kind", method="lda").schema == lda.schema


def test_numbers_among_many_words_are_not_quietly_categories():
    lead = [f"{n % 17 / 10}" if n % 3 == 0 else "<0.01" for n in range(90)]
    with pytest.warns(BayesightWarning, match="lead count only as categories.*'<0.01'"):
        tables.train(fruit().assign(lead=lead), "kind", method="lda")


def test_spellings_of_a_word_are_asked_about_and_codes_are_kept():
    table = fruit()
    table.loc[[0, 3], "kind"] = ["Apple", "apple."]
    with pytest.raises(InputError, match=r"'Apple' and 'apple'.*spellings='join'"):
        tables.train(table, "kind", method="lda")
    assert tables.train(table, "kind", method="lda", spellings="join").counts.tolist() == [30] * 3
    genotypes = fruit().assign(kind=["AA", "Aa", "aa"] * 30)
    assert tables.train(genotypes, "kind", method="lda").legend.names == ("AA", "Aa", "aa")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kind": "apple"}, "at least two classes"),
        ({"kind": np.arange(90) / 7}, "right column"),
        ({"mass": None, "length": None, "skin": None, "fruit_id": "a"}, "no column to learn from"),
        ({"mass": [1e200, 1] * 45}, "beyond"),
    ],
)
def test_hopeless_tables_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        tables.train(fruit().assign(**changes), "kind")


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_one_example_of_each_class_is_enough_to_run(method):
    with pytest.warns(BayesightWarning):
        model = tables.train(fruit(3), "kind", method=method)
    assert model.held_out is None
    assert tables.predict(fruit(3), model).predicted.tolist() == ["apple", "pear", "plum"]


def test_a_constant_number_beside_a_telling_category():
    table = pd.DataFrame({"flat": 1.5, "colour": ["red", "green"] * 10, "kind": ["a", "b"] * 10})
    with pytest.warns(BayesightWarning, match="flat"):
        model = tables.train(table, "kind")
    assert tables.predict(table, model).predicted.tolist() == table.kind.tolist()


def test_other_units_are_refused_and_named(lda):
    grams = fruit(seed=1).assign(mass=lambda table: table.mass * 1000)
    with pytest.raises(MismatchError, match=r"90 of the 90 rows.* mass is about"):
        tables.predict(grams, lda)
    with pytest.warns(BayesightWarning, match="fit no class"):
        assert np.isfinite(tables.predict(grams, lda, force=True).posteriors).all()


def test_a_larger_unit_is_refused_although_no_single_row_is_odd():
    wine = load_wine(as_frame=True).frame.sample(frac=1, random_state=0)
    model, new = tables.train(wine[:120], "target", method="rda"), wine[120:]
    with pytest.raises(MismatchError, match=r"other units.* proline is about 0\.\d+ where"):
        tables.predict(new.assign(proline=new.proline / 1000), model)
    lowest = new.nsmallest(10, "proline")
    assert np.mean(tables.predict(lowest, model).answers == lowest.target) > 0.8


def test_evidence_adds_up_to_the_log_odds():
    model = tables.train(fruit(), "kind")
    found = tables.predict(fruit(2, seed=1), model)
    odds = np.log(found.posteriors[0, 0] / found.posteriors[0, 1])
    assert model.evidence(found.rows[0], 0, 1).sum() == pytest.approx(odds, abs=1e-3)


def test_a_model_with_a_part_missing_or_misshapen_is_called_damaged(tmp_path):
    manifest, arrays = encode(tables.train(fruit(), "kind"))
    for name in arrays:
        write_model(tmp_path / "m", "table", manifest, {**arrays, name: arrays[name][None]}, True)
        with pytest.raises(ModelFileError, match="damaged"):
            tables.TableModel.load(tmp_path / "m")


@pytest.mark.parametrize("third", ["cluster", "predicted"])
def test_measurements_named_like_answers_are_learned_from(third):
    values = np.random.default_rng(0).random((3, 90))
    more = dict(zip(["confidence", "p_value", third], values, strict=True))
    assert {*more} < {*tables.train(fruit().assign(**more), "kind", method="lda").schema.numbers}


def test_a_single_row_is_a_table(lda):
    new = fruit(seed=1)
    expected = tables.predict(new, lda).posteriors[[4]]
    for row in (new.iloc[4], new.iloc[4].to_dict()):
        np.testing.assert_allclose(tables.predict(row, lda).posteriors, expected)


def test_habits_from_other_tools_are_explained(tmp_path):
    with pytest.raises(InputError, match="is a column's name"):
        tables.train(fruit().drop(columns="kind"), fruit().kind)
    fruit().to_csv(tmp_path / "spaces.txt", sep=" ", index=False)
    with pytest.raises(MismatchError, match="Separate them with commas"):
        tables.train(tmp_path / "spaces.txt", "kind")
