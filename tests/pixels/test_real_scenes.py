import json

import numpy as np
import pytest
import spectral

from bayesight import pixels
from bayesight.data import INDIAN_PINES, INDIAN_PINES_TRAINING
from tests.scenes import read_raster

pytestmark = pytest.mark.filterwarnings("ignore::bayesight.errors.BayesightWarning")


def spectral_python(image, labels):
    spectral.settings.show_progress = False
    classes = spectral.create_training_classes(image.astype(float), labels)
    return spectral.GaussianClassifier(classes).classify_image(image.astype(float))


def test_qda_agrees_with_spectral_python_on_the_packaged_scene():
    image, labels = read_raster(INDIAN_PINES), read_raster(INDIAN_PINES_TRAINING)
    labels[np.bincount(labels.ravel())[labels] < 50] = 0
    model = pixels.train(image, labels, method="qda", priors="equal")
    assert np.sum(pixels.predict(image, model).classes != spectral_python(image, labels)) <= 1


def test_the_oslo_exercise(shared_data, work, run):
    folder = shared_data / "scenes" / "oslo-landsat-tm"
    bands, labels = [folder / f"tm{band}.png" for band in range(1, 7)], folder / "tm_train.png"
    mapped = work.classify(bands, labels, "--method", "qda", "--priors", "equal")
    result = json.loads(
        run("evaluate", work.map, "--truth", folder / "tm_test.png", "--json").stdout
    )
    assert (result["correct_pixels"], result["reference_pixels"]) == (7128, 8137)
    image = np.dstack([read_raster(band) for band in bands])
    np.testing.assert_array_equal(mapped, spectral_python(image, read_raster(labels)))


def test_agriculture_is_learned_without_band_7(shared_data, work):
    folder = shared_data / "scenes" / "nc-landsat7"
    bands = sorted(folder.glob("lsat7_*.tif"))
    mapped = work.classify(bands, folder / "train_polygons.gpkg", "--field", "id")
    assert "Class agriculture has no data in lsat7_2000_70" in work.messages
    assert set(np.unique(mapped)) == set(range(8))
    lacking = pixels.assess(work.map, folder / "test_polygons_band7_missing.tif").confusion
    assert not lacking.unanswered.any()
    assert lacking.accuracy > 0.5
