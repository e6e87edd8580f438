import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from bayesight.models import posteriors
from bayesight.models.relevance import relevance
from bayesight.models.trees import BoostedTrees

ROWS = np.random.default_rng(0).uniform(size=(3000, 6))
LABELS = ((ROWS[:, 0] > 0.4) & (ROWS[:, 1] < 0.7)) * 1 + (ROWS[:, 2] > 0.8)


def test_rules_are_learned_as_well_as_scikit_learn_does():
    known, new = np.s_[:800], np.s_[800:]
    trees = BoostedTrees.fit(ROWS[known], LABELS[known], 3, 100)
    found = posteriors(trees.log_likelihood(ROWS[new]), np.bincount(LABELS[known])).argmax(axis=1)
    peer = HistGradientBoostingClassifier(max_iter=30).fit(ROWS[known], LABELS[known])
    assert np.mean(found == LABELS[new]) > peer.score(ROWS[new], LABELS[new]) - 0.01 > 0.96


def test_the_trees_find_the_shares_in_each_cell_and_leave_out_the_priors():
    counts = np.array([[900, 100], [600, 400]])
    cells, labels = (np.repeat(each.ravel(), counts.ravel()) for each in np.indices((2, 2)))
    scores = BoostedTrees.fit(cells[:, None] * 1.0, labels, 2, 80).log_likelihood(np.eye(2)[:, 1:])
    np.testing.assert_allclose(posteriors(scores, counts.sum(axis=0)), counts / 1000, atol=0.02)


def test_relevance_singles_out_the_features_of_the_rule():
    weights = relevance((ROWS - 0.5) * 12**0.5, LABELS)
    assert weights[:3].min() > 3 * weights[3:].max()
