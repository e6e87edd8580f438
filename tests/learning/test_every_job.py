"""The same samples through every job, by the built-in methods and by one made up here."""

from dataclasses import dataclass

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy.special import softmax

from bayesight import BayesClassifier, objects, pixels, tables
from bayesight.cli.main import cli
from bayesight.learning.methods import METHODS, Method
from bayesight.models.likelihood import Likelihood, require
from bayesight.types import Array
from tests.rows import LONG, ROUND, save_tray
from tests.scenes import LABELS, TRUTH, base_scene

IMAGE = base_scene([[60, 80, 100], [66, 87, 103]])
ROWS, KNOWN = IMAGE.reshape(-1, 3), LABELS.ravel() > 0
CLASSES = LABELS.ravel()[KNOWN]


@dataclass(frozen=True, eq=False)
class Laplace(Likelihood):
    medians: Array
    spread: Array

    @classmethod
    def fit(cls, rows, labels, n_classes):
        medians = np.array([np.nanmedian(rows[labels == k], axis=0) for k in range(n_classes)])
        return cls(medians, np.nanmean(np.abs(rows - medians[labels]), axis=0) + 1e-9)

    n_classes = property(lambda self: len(self.medians))
    n_features = property(lambda self: len(self.spread))

    def log_likelihood(self, rows):
        return -np.nansum(np.abs(rows[:, None] - self.medians) / self.spread, axis=2)

    def check(self):
        require(self.medians.shape[1:] == self.spread.shape, "medians")


@pytest.fixture(autouse=True)
def one_line(monkeypatch):
    monkeypatch.setitem(METHODS, "laplace", Method.of("Laplace's law", Laplace.fit))


def saved(model, folder):
    model.save(folder / "saved.model", overwrite=True)
    shown = CliRunner().invoke(cli, ["inspect", str(folder / "saved.model")])
    assert model.describe()["explanation"] in shown.stdout
    return folder / "saved.model"


def as_columns(rows):
    return dict(zip("abc", rows.T, strict=True))


@pytest.mark.parametrize(
    "method", ["mindist", "naive", "lda", "qda", "mixture", "histogram", "laplace"]
)
def test_pixels_tables_and_the_estimator_agree(method, tmp_path):
    image = IMAGE.copy()
    image[15, :, 1] = np.nan
    rows = image.reshape(-1, 3)
    expected = BayesClassifier(method).fit(ROWS[KNOWN], CLASSES).predict_proba(rows)
    table = tables.train(as_columns(ROWS[KNOWN]) | {"k": CLASSES}, "k", method=method, group="none")
    found = tables.predict(as_columns(rows), saved(table, tmp_path))
    assert_allclose(found.probabilities, expected, atol=1e-9)
    mapped = pixels.predict(image, saved(pixels.train(IMAGE, LABELS, method=method), tmp_path))
    assert_allclose(mapped.probabilities.reshape(-1, 2), expected, atol=1e-4)
    assert (mapped.labels.ravel() == found.labels).all()
    assert (mapped.classes == mapped.labels + 1).all()


def test_a_new_likelihood_is_used_as_it_is():
    scores = Laplace.fit(ROWS[KNOWN], CLASSES - 1, 2).log_likelihood(ROWS)
    found = BayesClassifier("laplace").fit(ROWS[KNOWN], CLASSES).predict_proba(ROWS)
    assert_allclose(found, softmax(scores, axis=1))


@pytest.mark.parametrize("method", ["laplace", "histogram"])
def test_any_likelihood_takes_features_and_context(method, tmp_path):
    plain = pixels.train(IMAGE, LABELS, method=method)
    spatial = pixels.train(IMAGE, LABELS, method=method, features="smooth:1", context=1)
    right = [
        np.mean(pixels.predict(IMAGE, saved(m, tmp_path)).classes == TRUTH)
        for m in (plain, spatial)
    ]
    assert right[0] < 0.92 < 0.96 < right[1]
    assert spatial.held_out.accuracy > plain.held_out.accuracy + 0.05


def test_a_new_likelihood_names_objects_from_the_command_line(tmp_path):
    save_tray(tmp_path / "kinds/long/a.png", [LONG] * 10)
    save_tray(tmp_path / "kinds/round/b.png", [ROUND] * 10)
    model = tmp_path / "objects.model"
    arguments = [
        "objects",
        "train",
        str(tmp_path / "kinds"),
        "--method",
        "laplace",
        "-o",
        str(model),
    ]
    assert "Laplace's law" in CliRunner().invoke(cli, arguments, catch_exceptions=False).stdout
    found = objects.classify(save_tray(tmp_path / "new.png", [LONG] * 3 + [ROUND] * 5, 1), model)
    assert np.bincount(found.prediction.labels).tolist() == [3, 5]
