import numpy as np
import pytest

from bayesight.photos.cues.calibration import calibrate_cues

RNG = np.random.default_rng(0)
LABELS = (RNG.random(30_000) < 0.3).astype(int)
# Unit Gaussians at -1 and 1: the true log likelihood ratio is twice the value.
SEEN, SEEN_AGAIN = 2 * LABELS - 1 + RNG.normal(size=(2, len(LABELS)))


def scores(values):
    return np.column_stack([np.zeros(len(values)), values])


def test_independent_classifiers_get_their_true_likelihood_ratios():
    trust = calibrate_cues({"a": scores(10 * SEEN + 5), "b": scores(SEEN_AGAIN)}, LABELS)
    assert trust["a"].scale == pytest.approx(0.2, rel=0.1)
    assert np.diff(trust["a"].offsets) == pytest.approx(-1, abs=0.15)
    assert trust["b"].scale == pytest.approx(2, rel=0.1)


def test_a_copy_or_noise_adds_no_confidence():
    noise = scores(RNG.normal(size=len(LABELS)))
    trust = calibrate_cues({"a": scores(SEEN), "copy": scores(SEEN), "noise": noise}, LABELS)
    assert trust["a"].scale + trust["copy"].scale == pytest.approx(2, rel=0.1)
    assert trust["noise"].scale < 0.1


def test_a_few_flawless_photos_do_not_give_certainty():
    labels = np.arange(10) % 2
    table = calibrate_cues({"a": scores(2.0 * labels - 1)}, labels)["a"].table
    assert 0.8 < table[0, 0] < 0.95
