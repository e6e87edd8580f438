import numpy as np
from numpy.testing import assert_allclose

from bayesight.models import Node, posteriors
from bayesight.models.cues import CueNetwork

FLASH = Node("flash", ["off", "on"], [[0.4, 0.6], [0.9, 0.1]], ["scene"])
LIGHT = Node("light", [0, 1, 2], [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], ["scene"])
NETWORK = CueNetwork("scene", ("indoor", "outdoor"), (FLASH, LIGHT))


def test_independent_cues_multiply_and_a_gap_is_summed_out():
    rng = np.random.default_rng(0)
    flash, light = rng.random((1500, 2)), rng.random((1500, 3))
    rows = NETWORK.rows({"light": light, "flash": flash}, 1500)
    rows[::3, :2], flash[::3] = np.nan, 1
    joint = (flash @ FLASH.table.T) * (light @ LIGHT.table.T) * [0.3, 0.7]
    found = posteriors(NETWORK.log_likelihood(rows), np.array([0.3, 0.7]))
    assert_allclose(found, joint / joint.sum(axis=1, keepdims=True))


def test_no_evidence_favours_no_class():
    assert np.ptp(NETWORK.log_likelihood(NETWORK.rows({}, 3))) == 0
