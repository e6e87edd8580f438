import json

import numpy as np
import pytest
import rasterio
from sklearn.mixture import GaussianMixture

from bayesight import pixels
from bayesight.errors import BayesightWarning
from bayesight.io.scenes.tiling import plan_tiles
from bayesight.pixels.sampling.uniform import random_pixels

TRUTH = np.tile(np.repeat([1, 2, 3], 20), (40, 1))
TRANSFORM = rasterio.Affine(10, 0, 500_000, 0, -10, 5_000_000)


def stripes(noise=5):
    means = np.array([[0, 0, 0], [40, 60, 80], [110, 100, 120], [200, 160, 150]])
    return means[TRUTH] + np.random.default_rng(0).normal(0, noise, (*TRUTH.shape, 3))


def save(path, image):
    height, width, count = image.shape
    place = {"crs": "EPSG:32633", "transform": TRANSFORM, "dtype": image.dtype}
    with rasterio.open(path, "w", "GTiff", width, height, count, **place) as dataset:
        dataset.write(np.moveaxis(image, -1, 0))
    return path


def read(path):
    with rasterio.open(path) as dataset:
        assert (dataset.crs, dataset.transform) == ("EPSG:32633", TRANSFORM)
        return dataset.read()


def test_command_writes_the_map_its_layers_and_the_report(run, tmp_path):
    image = stripes().astype(np.float32)
    image[3, 3], image[5:30, 25, 1] = np.nan, np.nan
    scene = save(tmp_path / "scene.tif", image)
    names = {
        "-o": "m.tif",
        "--probabilities": "p.tif",
        "--confidence": "c.tif",
        "--report": "r.html",
    }
    outputs = [part for flag, name in names.items() for part in (flag, tmp_path / name)]
    result = json.loads(run("pixels", "cluster", scene, *outputs, "--json").stdout)

    expected = TRUTH.copy()
    expected[3, 3] = 0
    assert (read(tmp_path / "m.tif")[0] == expected).all()
    shares = read(tmp_path / "p.tif")
    assert np.isnan(shares[:, 3, 3]).all()
    np.testing.assert_allclose(shares.sum(axis=0)[expected > 0], 1, atol=1e-6)
    np.testing.assert_array_equal(read(tmp_path / "c.tif")[0], shares.max(axis=0))
    assert (result["k"], result["nodata_pixels"]) == (3, 1)
    assert min(result["bic"], key=result["bic"].get) == "3"
    assert [cluster["pixels"] for cluster in result["clusters"]] == [799, 800, 800]
    np.testing.assert_allclose(result["clusters"][0]["mean"], [40, 60, 80], atol=0.6)
    assert "k-means, in the colours" in (tmp_path / "r.html").read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(
        [*names.values(), "scene.tif"]
    )


def test_responsibilities_equal_scikit_learn():
    image = stripes(noise=20)
    _, shares = pixels.find_clusters(image, 3).predict()
    rows = image.reshape(-1, 3)
    peer = GaussianMixture(3, tol=1e-4, random_state=0).fit(rows)
    expected = peer.predict_proba(rows)[:, np.argsort(peer.means_[:, 0])]
    assert np.abs(shares.reshape(-1, 3) - expected).max() < 0.03


def test_kmeans_is_hard(run, tmp_path):
    arguments = "pixels", "cluster", save(tmp_path / "scene.tif", stripes()), "--method", "kmeans"
    assert "3 clusters from k-means" in run(*arguments, "-o", tmp_path / "m.tif").stdout
    assert (read(tmp_path / "m.tif")[0] == TRUTH).all()
    soft = "-o", tmp_path / "n.tif", "--probabilities", tmp_path / "p.tif"
    assert "k-means gives no probabilities" in run(*arguments, *soft, fails=True).output


def test_tiles_and_threads_do_not_change_the_result():
    image = stripes(noise=30)
    whole = pixels.find_clusters(image, 3, sample=300, threads=1)
    tiled = pixels.find_clusters(image, 3, sample=300, threads=2, tile_size=16)
    assert np.array_equal(whole.predict()[1], tiled.predict()[1])


def test_the_sample_is_uniform_over_the_valid_pixels():
    places = np.dstack(np.mgrid[:400, :300]).astype(float)
    places[:100] = np.nan
    rows = random_pixels(plan_tiles(pixels.Scene(places), tile_size=64), 9000, 0)
    assert len(np.unique(rows, axis=0)) == 9000
    counts = np.histogram2d(*rows.T, bins=3, range=[(100, 400), (0, 300)])[0]
    np.testing.assert_allclose(counts, 1000, rtol=0.12)


def test_an_empty_band_is_named_and_left_out():
    image = np.dstack([stripes(), np.full(TRUTH.shape, np.nan)])
    with pytest.warns(BayesightWarning, match="band 4 is empty"):
        found = pixels.find_clusters(pixels.Scene(image, missing="nodata"))
    assert (found.predict()[0] == TRUTH).all()


def test_a_speck_that_the_sample_misses_is_still_found():
    image = np.zeros((200, 200), np.uint8)
    image[150, 7] = 9
    numbers, _ = pixels.find_clusters(image, 2, sample=100).predict()
    assert (numbers == 1 + (image > 0)).all()


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.full((9, 9, 3), 7, np.uint8), "All the pixels have the same values"),
        (TRUTH[..., None].astype(np.uint8), "only 3 distinct values, too few for 4 clusters"),
        (np.full((9, 9, 1), np.nan), "Every pixel of the image is nodata"),
    ],
)
def test_plain_images_are_refused_and_leave_no_file(run, tmp_path, image, message):
    scene = save(tmp_path / "scene.tif", image)
    result = run("pixels", "cluster", scene, "-k", 4, "-o", tmp_path / "m.tif", fails=True)
    assert message in result.output
    assert list(tmp_path.iterdir()) == [scene]


def test_the_edge_of_a_swath_is_no_cluster(tmp_path):
    image = stripes().astype(np.uint8)
    image[:10] = 0
    with pytest.warns(BayesightWarning, match="filled out with 0"):
        numbers, _ = pixels.find_clusters(save(tmp_path / "a.tif", image), 3).predict()
    np.testing.assert_array_equal(numbers, TRUTH * (image[..., 0] > 0))
