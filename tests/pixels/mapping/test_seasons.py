import numpy as np
import pytest

from bayesight import pixels
from bayesight.errors import BayesightWarning
from tests.scenes import LABELS, TRUTH, write_raster

RNG = np.random.default_rng(0)


def year(folder, number, haze=0.0, truth=TRUTH):
    """One class is greener by 0.1 on six dates, of which the first two are the least noisy."""
    noise = RNG.normal(0, [0.01] * 2 + [0.03] * 4, (20, 20, 6))
    values = 0.1 * truth[..., None] + noise + np.array([haze, 0.8 * haze, 0, 0, 0, 0])
    dates = [f"{number}-{month:02}-10" for month in range(4, 10)]
    return write_raster(folder / f"{number}.tif", values, dates)


def test_a_hazy_date_of_another_year_does_not_decide(tmp_path):
    model = pixels.train(year(tmp_path, 2020), LABELS, context="none")
    with pytest.warns(BayesightWarning) as said:
        found = pixels.predict(year(tmp_path, 2021, haze=0.15), model)
    assert any("trusted only as far" in str(each.message) for each in said)
    assert np.mean(found.classes == TRUTH) > 0.97


@pytest.mark.filterwarnings("error::bayesight.errors.BayesightWarning")
def test_other_shares_of_the_classes_are_not_weather(tmp_path):
    model = pixels.train(year(tmp_path, 2020), LABELS)
    found = pixels.predict(year(tmp_path, 2021, truth=np.full_like(TRUTH, 2)), model)
    assert (found.classes == 2).all()
