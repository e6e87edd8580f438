"""Answers from books and tutorials."""

import numpy as np
import pandas as pd
import pytest

from bayesight import tables

pytestmark = pytest.mark.filterwarnings("ignore::bayesight.errors.BayesightWarning")

# Kardi Teknomo's discriminant analysis tutorial.
CHIP_RINGS = {
    "curvature": [2.95, 2.53, 3.57, 3.16, 2.58, 2.16, 3.27],
    "diameter": [6.63, 7.79, 5.65, 5.47, 4.46, 6.22, 3.52],
    "result": ["passed"] * 4 + ["not passed"] * 3,
}


def errors(folder, label, method):
    model = tables.train(folder / "train.csv", label, method=method)
    frames = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    return [np.mean(tables.predict(f, model).predicted != f[label].astype(str)) for f in frames]


@pytest.mark.parametrize("method", ["lda", "auto"])
def test_the_chip_ring_query_is_not_passed(method):
    model = tables.train(CHIP_RINGS, "result", method=method)
    assert model.priors == pytest.approx([3 / 7, 4 / 7])
    assert tables.predict(CHIP_RINGS, model).predicted.tolist() == CHIP_RINGS["result"]
    assert (
        tables.predict({"curvature": [2.81], "diameter": [5.46]}, model).predicted == "not passed"
    )


@pytest.mark.parametrize(("method", "published"), [("lda", [0.32, 0.56]), ("qda", [0.01, 0.53])])
def test_vowel_errors_are_those_of_hastie_tibshirani_and_friedman(shared_data, method, published):
    assert np.round(errors(shared_data / "tables/vowel", "y", method), 2).tolist() == published


def test_statlog_landsat_lda(shared_data):
    _, error = errors(shared_data / "tables/statlog-landsat", "class", "lda")
    assert 100 * (1 - error) == pytest.approx(82.9, abs=0.2)


def test_the_original_dry_beans_train_without_their_identifier(shared_data):
    original = shared_data / "tables/dry-bean/original/Dry_Bean_Dataset.csv"
    model = tables.train(original, "Class", method="lda")
    assert (model.identifiers, len(model.schema.numbers)) == (("Bean ID",), 16)
    assert model.held_out.accuracy == pytest.approx(0.905, abs=0.005)
