from functools import reduce

import numpy as np
from scipy.stats import chisquare

from bayesight.models.sampling import Reservoir, in_proportion, lowest, per_class, tickets_of

LABELS = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [900, 95, 5]))


def test_each_class_gives_its_quota_or_all_that_it_has():
    drawn = per_class(LABELS, 50)
    assert np.bincount(LABELS[np.unique(drawn)]).tolist() == [50, 50, 5]
    assert np.bincount(LABELS[in_proportion(LABELS, 100, 20)]).tolist() == [90, 20, 5]


def test_the_lowest_tickets_are_found_in_each_class():
    tickets = tickets_of(np.arange(len(LABELS)))
    drawn = lowest(tickets, 10, LABELS)
    for k in range(3):
        assert sorted(tickets[drawn[LABELS[drawn] == k]]) == sorted(tickets[k == LABELS])[:10]


def test_a_reservoir_is_uniform_whatever_the_batches():
    items = np.arange(50_000)
    (whole,) = Reservoir.of(1000, tickets_of(items), items).columns
    parts = (Reservoir.of(1000, tickets_of(part), part) for part in np.array_split(items, 37))
    np.testing.assert_array_equal(reduce(Reservoir.merged, parts).columns[0], whole)
    assert chisquare(np.bincount(whole // 5000)).pvalue > 0.01
