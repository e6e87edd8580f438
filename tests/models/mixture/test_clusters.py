import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from bayesight.errors import InputError, LimitError
from bayesight.models.mixture.clusters import fit_kmeans, fit_mixture
from bayesight.models.mixture.em import COVARIANCES
from bayesight.models.mixture.expectation import Components, Samples
from bayesight.models.scoring import Scorer

PEER_NAMES = {"full": "full", "diagonal": "diag", "tied": "tied", "spherical": "spherical"}


def blobs(count=1500, size=3, k=3, apart=8, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(k, size=count)
    shapes = np.eye(size) + 0.3 * rng.normal(size=(k, size, size)) / np.sqrt(size)
    noise = np.einsum("ni,nij->nj", rng.normal(size=(count, size)), shapes[truth])
    return noise + apart * truth[:, None] * np.linspace(1, 0.5, size), truth


@pytest.mark.filterwarnings("ignore:Best performing initialization")
@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("size", [1, 3, 11])
def test_steps_equal_scikit_learn_from_the_same_start(covariance, size):
    rows, _ = blobs(size=size, apart=2)
    start = Components(np.full(3, 1 / 3), rows[:3], np.array([4 * np.eye(size)] * 3))
    precisions = {
        "full": np.array([np.eye(size)] * 3),
        "diagonal": np.ones((3, size)),
        "tied": np.eye(size),
        "spherical": np.ones(3),
    }
    peer = GaussianMixture(
        3,
        covariance_type=PEER_NAMES[covariance],
        tol=0,
        reg_covar=0,
        max_iter=15,
        weights_init=start.weights,
        means_init=start.means,
        precisions_init=precisions[covariance] / 4,
    ).fit(rows)
    ours = fit_mixture(rows, covariance=covariance, start=start, tolerance=0, iterations=15)
    order = np.argsort((peer.means_ / rows.std(axis=0)).sum(axis=1))
    assert ours.history[-1] == pytest.approx(peer.score(rows), abs=1e-5)
    assert ours.bic[3] == pytest.approx(peer.bic(rows), abs=0.05)
    np.testing.assert_allclose(ours.log_likelihood(rows), peer.score_samples(rows), atol=1e-3)
    np.testing.assert_allclose(
        ours.responsibilities(rows), peer.predict_proba(rows)[:, order], atol=1e-3
    )


@given(st.integers(0, 1000), st.sampled_from(COVARIANCES), st.sampled_from([0, 0.3]))
def test_likelihood_never_falls(seed, covariance, gaps):
    rows, _ = blobs(600, apart=2, seed=seed)
    rows[np.random.default_rng(seed).random(rows.shape) < gaps] = np.nan
    mixture = fit_mixture(rows, 3, covariance, restarts=1, seed=seed)
    assert np.diff(mixture.history).min() > -1e-5
    exact = mixture.log_likelihood(rows).sum() / mixture.n_samples
    assert mixture.history[-1] == pytest.approx(exact, abs=1e-5)


@pytest.mark.parametrize("k", [1, 2, 5])
def test_bic_finds_the_number_of_clusters(k):
    rows, truth = blobs(k=k)
    mixture = fit_mixture(rows)
    assert len(mixture) == k == min(mixture.bic, key=mixture.bic.get)
    assert (mixture.labels(rows) == truth).all()


def test_few_rows_in_many_features_get_a_simpler_covariance():
    rows, truth = blobs(300, size=30, k=2)
    mixture = fit_mixture(rows)
    assert mixture.covariance != "full"
    assert (mixture.labels(rows) == truth).all()


def test_the_seed_alone_decides_the_result():
    rows, _ = blobs(300_000, apart=1)
    first, again = (fit_mixture(rows, 4, iterations=3, threads=n) for n in (1, 2))
    assert np.array_equal(first.covariances, again.covariances)
    assert not np.array_equal(first.means, fit_mixture(rows, 4, iterations=3, seed=1).means)


@pytest.mark.parametrize("covariance", ["full", "diagonal", "tied"])
def test_units_do_not_matter(covariance):
    rows, _ = blobs(apart=3)
    moved = rows * [1e-9, 1, 1e12] + [0, 1e7, -3e13]
    plain, other = (fit_mixture(each, covariance=covariance) for each in (rows, moved))
    expected = plain.responsibilities(rows)
    np.testing.assert_allclose(other.responsibilities(moved), expected, atol=1e-3)


def test_statistics_of_chunks_merge():
    rows, _ = blobs()
    rows[::7, 1] = np.nan
    model = Components(np.array([0.3, 0.7]), rows[1:3], np.array([np.eye(3) * 9] * 2))
    whole = Samples(rows).expect(model)
    parts = Samples(rows[:500]).expect(model) + Samples(rows[500:]).expect(model)
    np.testing.assert_allclose(parts.scatters, whole.scatters, rtol=1e-5)
    assert parts.log_likelihood == pytest.approx(whole.log_likelihood)


@pytest.mark.parametrize("diagonal", [False, True])
def test_common_and_rare_gaps_give_the_same_statistics(diagonal):
    rows, _ = blobs(1600, apart=2)
    rows[::2, 0] = np.nan
    covariance = np.eye(3) * 2 + (0 if diagonal else 1)
    model = Components(np.array([0.3, 0.7]), rows[[1, 3]], np.array([covariance, 2 * covariance]))
    whole = Samples(rows).expect(model, diagonal)
    first, second = (Samples(half).expect(model, diagonal) for half in np.split(rows, 2))
    measured = np.eye(3, dtype=bool) | (not diagonal)
    expected = (first + second).scatters[:, measured]
    np.testing.assert_allclose(whole.scatters[:, measured], expected, rtol=1e-5)
    np.testing.assert_allclose(whole.means, (first + second).means, atol=1e-5)


def test_gaps_are_marginalised_and_do_not_bias_the_fit():
    covariance = np.array([[1, 0.8, 0], [0.8, 1, 0.3], [0, 0.3, 1]])
    rows = multivariate_normal(np.zeros(3), covariance, seed=0).rvs(5000)
    rows[rows[:, 0] > 0, 1] = np.nan  # the complete rows alone would give a mean of -0.64
    mixture = fit_mixture(rows, 1, tolerance=1e-8)
    np.testing.assert_allclose(mixture.means[0], 0, atol=0.05)
    np.testing.assert_allclose(mixture.covariances[0], covariance, atol=0.06)


@pytest.mark.parametrize("size", [1, 3])
def test_no_component_settles_on_a_grey_level(size):
    rows = np.random.default_rng(0).normal(100, 1.5, (20_000, size)).round().astype(np.uint8)
    assert len(fit_mixture(rows)) == 1
    forced = fit_mixture(rows, 7)
    assert np.linalg.eigvalsh(forced.covariances).min() > 0.39


def test_saturated_constant_empty_and_copied_features():
    rows, truth = blobs()
    rows = (rows * 5 + 100).round()
    rows[truth == 2, 2] = 255
    extras = [rows[:, 0] + 2 * rows[:, 1], np.full(len(rows), 7), np.full(len(rows), np.nan)]
    rows = np.column_stack([rows, *extras])
    mixture = fit_mixture(rows)
    assert (mixture.labels(rows) == truth).all()
    assert mixture.repairs == (
        "Left out of the clustering: feature 4 is constant, feature 5 is empty, "
        "feature 3 depends linearly on feature 0, feature 1.",
    )
    np.testing.assert_allclose(mixture.means[0, :5], rows[truth == 0, :5].mean(axis=0), rtol=1e-5)
    rows[truth == 2, 2] = 254
    assert (Scorer(mixture.clusters, mixture.weights).score(rows.T).labels == truth).all()


@pytest.mark.parametrize("filled", [300, 1100])
def test_a_far_spike_is_one_cluster_and_hides_no_other(filled):
    rows, truth = blobs(k=2)
    rows /= 100
    rows[:filled], truth[:filled] = -9999, -1
    assert (fit_mixture(rows).labels(rows) == truth + 1).all()


@pytest.mark.parametrize("k", [None, 3])
@pytest.mark.parametrize("covariance", COVARIANCES)
def test_flat_colours_are_a_cluster_each(k, covariance):
    truth = np.repeat([0, 1, 2], [30_000, 9000, 1])
    rows = np.array([[0, 0, 0], [255, 0, 0], [255, 255, 255]], np.uint8)[truth]
    assert (fit_mixture(rows, k, covariance).labels(rows) == truth).all()


@pytest.mark.parametrize("shape", [(2, 1), (5, 2), (12, 30), (40, 2)])
def test_few_rows_do_not_give_a_cluster_each(shape):
    rows = np.random.default_rng(0).normal(size=shape)
    assert len(fit_mixture(rows)) == 1
    np.testing.assert_allclose(fit_mixture(rows, 2).responsibilities(rows).sum(axis=1), 1)


def test_kmeans_equals_scikit_learn_on_standardised_rows():
    rows, _ = blobs(k=4, apart=4)
    standardised = rows / rows.std(axis=0)
    peer = KMeans(4, n_init=4, random_state=0).fit(standardised)
    ours = fit_kmeans(rows * [1, 1000, 1], 4)
    assert ours.history[-1] == pytest.approx(peer.inertia_ / len(rows), rel=1e-3)
    assert adjusted_rand_score(ours.labels(rows * [1, 1000, 1]), peer.labels_) > 0.995


@pytest.mark.parametrize("fit", [fit_mixture, fit_kmeans])
def test_refusals_name_the_cause(fit):
    with pytest.raises(InputError, match="same values, so there is nothing to cluster"):
        fit(np.full((100, 3), 7), 2)
    with pytest.raises(InputError, match="only 3 distinct values, too few for 4 clusters"):
        fit(np.arange(300)[:, None] % 3, 4)
    with pytest.raises(InputError, match="no samples"):
        fit(np.full((5, 2), np.nan), 2)
    with pytest.raises(InputError, match=r"feature 0 holds -3e\+38"):
        fit(np.array([[1], [2], [3], [4], [-3e38]]), 2)
    with pytest.raises(LimitError, match="limit is 255"):
        fit(blobs()[0], 256)
