import numpy as np
import pytest

from bayesight.models.calibration import DOUBT, sharpen


def test_sharpening_raises_the_odds_to_a_power_and_applies_the_factors():
    shares = sharpen(np.array([[0.75], [0.25], [0.5]]), 2, np.array([0, np.log(3), -np.inf]))[:, 0]
    assert shares[0] / shares[1] == pytest.approx(((0.75 + DOUBT) / (0.25 + DOUBT)) ** 2 / 3)
    assert shares[2] == 0
    assert shares.sum() == pytest.approx(1)
