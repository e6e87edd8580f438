import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid
from sklearn.utils.estimator_checks import check_estimator

from bayesight import BayesightWarning, GaussianClassifier
from bayesight.errors import InputError
from bayesight.models import RULES

X, Y = load_wine(return_X_y=True)
MEMBERS = [X[k == Y] for k in range(3)]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", RULES)
def test_scikit_learn_conventions(method):
    results = check_estimator(GaussianClassifier(method), on_fail=None)
    assert [r["check_name"] for r in results if r["status"] == "failed"] == []


def test_minimum_distance_is_the_nearest_centroid():
    ours = GaussianClassifier("mindist").fit(X, Y)
    assert_array_equal(ours.predict(X), NearestCentroid().fit(X, Y).predict(X))


def test_lda_is_scikit_learns_with_unbiased_covariance():
    peer = LinearDiscriminantAnalysis("lsqr", store_covariance=True).fit(X, Y)
    ours = GaussianClassifier("lda").fit(X, Y)
    assert_allclose(ours.covariances_[0], peer.covariance_ * len(X) / (len(X) - 3))
    assert_array_equal(ours.predict(X), peer.predict(X))


@pytest.mark.parametrize("method", ["qda", "naive"])
def test_posteriors_are_scipys(method):
    shape = np.ones((13, 13)) if method == "qda" else np.eye(13)
    joint = np.transpose(
        [len(m) * stats.multivariate_normal(m.mean(0), np.cov(m.T) * shape).pdf(X) for m in MEMBERS]
    )
    expected = joint / joint.sum(axis=1, keepdims=True)
    assert_allclose(GaussianClassifier(method).fit(X, Y).predict_proba(X), expected, rtol=1e-6)


@given(st.integers(0, 2**32 - 1), st.sampled_from(["naive", "lda", "qda", "rda"]))
def test_units_and_offsets_never_matter(seed, method):
    rng = np.random.default_rng(seed)
    scale, few = 10 ** rng.uniform(-8, 8, 13), slice(None, None, rng.choice([1, 7]))
    moved = (X + rng.normal(0, 1e3, 13)) * scale
    with warnings.catch_warnings(action="ignore", category=BayesightWarning):
        a, b = (GaussianClassifier(method).fit(x[few], Y[few]).predict_proba(x) for x in (X, moved))
    assert_allclose(a, b, atol=1e-6)


def test_shrinkage_follows_the_data():
    rng = np.random.default_rng(0)
    labels, noise = np.arange(2).repeat(150), rng.normal(size=(300, 10))
    alike = GaussianClassifier().fit(noise + 0.4 * labels[:, None], labels)
    unlike = GaussianClassifier().fit(noise * (1 + labels[:, None]), labels)
    assert unlike.shrinkage_ <= 0.25 < 0.75 <= alike.shrinkage_


def test_priors_change_without_refitting():
    model = GaussianClassifier("naive").fit(X, Y).set_params(priors={0: 0, 1: 0, 2: 1})
    assert (model.predict(X) == 2).all()


def test_large_inputs_give_the_same_labels_through_the_kernel():
    model = GaussianClassifier("qda").fit(X, np.array(["a", "b", "c"])[Y])
    assert_array_equal(model.predict(np.tile(X, (200, 1))), np.tile(model.predict(X), 200))


def test_a_warning_names_the_columns_of_a_frame():
    frame = pd.DataFrame({"length": X[:, 0], "inches": X[:, 0] / 2.54, "hue": X[:, 10]})
    with pytest.warns(BayesightWarning, match="inches duplicates length"):
        GaussianClassifier("qda").fit(frame, Y)


def test_shrinkage_auto_as_in_scikit_learn_is_explained():
    with pytest.raises(InputError, match="None or from 0 to 1"):
        GaussianClassifier(shrinkage="auto").fit([[0], [1], [5], [6]], [0, 0, 1, 1])


def test_whole_numbers_name_classes_that_are_floats():
    model = GaussianClassifier(priors={0: 0.2, 1.0: 0.3}).fit(X, Y.astype(float))
    assert_allclose(model.priors_, [0.2, 0.3, 0.5])


def test_a_shrinkage_that_the_method_would_ignore_is_refused():
    with pytest.raises(InputError, match="only for"):
        GaussianClassifier("qda", shrinkage=0.9).fit(X, Y)
