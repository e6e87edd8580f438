import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.utils.estimator_checks import check_estimator

from bayesight import MixtureClassifier, MixtureClusterer


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("estimator", [MixtureClassifier(), MixtureClusterer(n_init=1)], ids=repr)
def test_scikit_learn_conventions(estimator):
    check_estimator(estimator)


def test_clusterer_agrees_with_scikit_learn():
    rows, truth = make_blobs(900, 4, centers=3, random_state=0)
    ours, peer = MixtureClusterer().fit(rows), GaussianMixture(3, random_state=0).fit(rows)
    assert adjusted_rand_score(ours.labels_, truth) == 1
    assert ours.score(rows) == pytest.approx(peer.score(rows), abs=1e-4)
    assert ours.bic_[3] == pytest.approx(peer.bic(rows), abs=0.1)


def test_classifier_gives_each_class_its_modes():
    rows, modes = make_blobs(900, centers=[[-10, 0], [0, 0], [10, 0]], random_state=0)
    labels = np.array(["outer", "inner", "outer"])[modes]
    model = MixtureClassifier().fit(rows, labels)
    assert model.n_components_.tolist() == [1, 2]
    assert model.score(rows, labels) == 1
