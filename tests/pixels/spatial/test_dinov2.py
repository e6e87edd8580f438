"""The member on DINOv2's patches. All but the last test use a stand-in for the network."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bayesight import pixels
from bayesight.features.photo.weights import DINOV2
from bayesight.pixels.spatial import excerpt
from tests.pixels.spatial.test_default_model import weaves


def grains(seed, bands=1):
    """Squares whose classes differ only in how much their pixels vary."""
    rng = np.random.default_rng(seed)
    truth = np.kron(1 + np.indices((4, 5)).sum(axis=0) % 2, np.ones((70, 70))).astype(np.uint8)
    image = 100 + rng.normal(size=(*truth.shape, 1)) * (8 + 4 * truth[..., None])
    return image + rng.normal(size=(*truth.shape, bands)), truth


def train(image, truth):
    labels = truth * np.tile(np.pad(np.ones((20, 20), np.uint8), 25), (4, 5))
    return pixels.train(image, labels, features="none", context=1, dinov2=True)


@pytest.mark.parametrize(("bands", "budget"), [(1, 700_000), (5, 60_000)])
def test_it_earns_its_weight_and_tiles_leave_no_seams(
    bands, budget, block_means, monkeypatch, tmp_path
):
    monkeypatch.setattr(excerpt, "_MOST_PIXELS", budget)
    train(*grains(0, bands)).save(tmp_path / "m.model")
    model, (image, truth) = pixels.PixelModel.load(tmp_path / "m.model"), grains(1, bands)
    image[100:120, 30:200] = np.nan
    whole = pixels.predict(image, model, threads=1, adapt=False)
    tiled = pixels.predict(image, model, threads=2, tile_size=96, adapt=False)
    assert "DINOv2" in max(model.ensemble.members, key=lambda member: member.weight).name
    assert np.mean((whole.classes == truth)[120:]) > 0.9
    assert_array_equal(tiled.probabilities, whole.probabilities)


def test_the_folder_of_the_weights_is_asked_for_and_never_stored(work, tmp_path):
    pytest.importorskip("huggingface_hub")
    if not (weights := DINOV2.cached()):
        pytest.skip("DINOv2 has not been downloaded")
    (image, truth), empty = weaves(0), tmp_path / "empty"
    empty.mkdir()
    shown = work.train(image, truth, "--features", "none", "--dinov2-folder", weights.parent)
    assert "DINOv2 32" in shown["averaged"]["members"][-1]["features"]
    assert str(weights.parent) not in str(shown)
    image, truth = weaves(1)
    assert np.mean(work.classify(image, None, "--dinov2-folder", weights.parent) == truth) > 0.85
    assert "Cannot read" in work.refusal(image, None, "--dinov2-folder", empty)
