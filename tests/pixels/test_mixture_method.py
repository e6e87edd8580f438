import numpy as np
import pytest

from bayesight import pixels
from bayesight.errors import InputError
from tests.samples import FIXTURES

STORED = FIXTURES / "models" / "v1" / "pixels-mixture.model"


def chequers():
    """Each class is two opposite corners of a square, so one Gaussian cannot describe it."""
    rng = np.random.default_rng(0)
    corners = rng.integers(2, size=(40, 40, 2))
    return 50 + corners * 60 + rng.normal(0, 4, corners.shape), 1 + corners.sum(axis=-1) % 2


def test_classes_with_two_modes_are_learned_and_saved(tmp_path):
    image, truth = chequers()
    model = pixels.train(image, truth * (np.arange(40) < 20), method="mixture")
    assert "by BIC: 1 (2), 2 (2)" in model.explanation
    model.save(tmp_path / "m.model")
    assert (pixels.predict(image, tmp_path / "m.model").classes == truth).all()


def test_the_number_of_components_can_be_given():
    model = pixels.train(*chequers(), method="mixture", components=3)
    assert np.bincount(model.classes.owners).tolist() == [3, 3]
    with pytest.raises(InputError, match="only for method='mixture'"):
        pixels.train(*chequers(), method="qda", components=3)


def test_a_stored_model_gives_the_same_map():
    image, truth = chequers()
    assert (pixels.predict(image, STORED).classes == truth).all()
