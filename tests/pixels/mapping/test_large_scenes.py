"""Tiles, threads and file layout never change the answer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from bayesight import pixels
from bayesight.io.labels import open_labels
from bayesight.io.raster.gdal import open_dataset
from bayesight.pixels.sampling.labelled import gather
from tests.scenes import LABELS, TRANSFORM, TRUTH, UTM, base_scene, read_raster, write_raster


@pytest.fixture(scope="module")
def patchwork():
    """Overlapping classes in winding patches, with gaps and too many labels to keep them all."""
    rng = np.random.default_rng(0)
    truth = ndimage.gaussian_filter(rng.normal(size=(3, 300, 330)), (0, 5, 5)).argmax(axis=0)
    image = (rng.normal(size=(3, 5))[truth] + rng.normal(size=(300, 330, 5))).astype(np.float32)
    image[rng.random(image.shape) < 0.01] = np.nan
    return image, (truth + 1).astype(np.uint8)


@pytest.mark.parametrize("method", ["auto", "qda"])
def test_tiles_threads_and_layout_do_not_matter(tmp_path, patchwork, method):
    image, labels = patchwork
    blocks = {"tiled": True, "blockxsize": 48, "blockysize": 32, "compress": "deflate"}
    results = []
    for layout, tiles in (({}, {"threads": 1}), (blocks, {"threads": 3, "tile_size": 112})):
        path = write_raster(tmp_path / "image.tif", image, **layout)
        model = pixels.train(path, labels, method=method, **tiles)
        outputs = {"output": tmp_path / "map.tif", "probabilities": tmp_path / "p.tif"}
        pixels.classify(path, model, **outputs, overwrite=True, **tiles)
        results.append([model.validation.confusion.counts, *map(read_raster, outputs.values())])
    assert_array_equal(results[0][0], results[1][0])
    assert_array_equal(results[0][1], results[1][1])
    assert_allclose(results[0][2], results[1][2], atol=1e-5)


def test_moments_are_of_every_pixel_and_patches_cross_tiles(patchwork):
    image, labels = patchwork
    scene = pixels.Scene(image)
    gathered = gather(scene, open_labels(labels, scene.grid), 32)
    sample = gathered.sample
    assert len(sample.labels) < labels.size / 2
    assert_array_equal(sample.rows, image.reshape(-1, 5)[sample.positions])
    for k, moments in enumerate(gathered.census.moments):
        complete = image[(labels == k + 1) & ~np.isnan(image).any(axis=-1)].astype(float)
        assert_allclose(moments.covariance, np.cov(complete.T), rtol=1e-9)
        own = sample[sample.labels == k]
        expected = ndimage.label(labels == k + 1)[0].ravel()[own.positions]
        assert (
            len({*zip(own.regions, expected, strict=True)})
            == len({*expected})
            == len({*own.regions})
        )


def test_a_diagonal_stroke_is_one_region():
    labels = np.zeros((64, 64), np.uint8)
    labels[np.arange(60), np.arange(60)] = 1
    labels[np.arange(20), 55 - np.arange(20)] = 2
    scene = pixels.Scene(np.zeros((64, 64)))
    sample = gather(scene, open_labels(labels, scene.grid), 16).sample
    assert len(set(sample.regions)) == 2


def test_a_sparse_scene_past_four_gigabytes_is_bigtiff(tmp_path):
    size, corner = 24_000, ((23_980, 24_000),) * 2
    profile = {"driver": "GTiff", "height": size, "width": size, "crs": UTM, "transform": TRANSFORM}
    storage = {"count": 1, "dtype": "uint8", "nodata": 0, "tiled": True, "sparse_ok": True}
    with open_dataset(tmp_path / "image.tif", "w", **profile, **storage) as dataset:
        dataset.write(base_scene()[..., 0].astype(np.uint8), 1, window=corner)
    model = pixels.train(base_scene()[..., 0], LABELS, method="qda")
    pixels.classify(tmp_path / "image.tif", model, None, probabilities=tmp_path / "p.tif")
    with (tmp_path / "p.tif").open("rb") as file:
        assert file.read(4) == b"II\x2b\x00"
    with open_dataset(tmp_path / "p.tif") as dataset:
        assert_array_equal(1 + dataset.read(window=corner).argmax(axis=0), TRUTH)
        assert np.isnan(dataset.read(window=((0, 9), (0, 9)))).all()


def test_many_bands_with_half_the_scene_missing():
    truth = np.repeat(np.arange(1, 6, dtype=np.uint8), 100)[None].repeat(100, axis=0)
    image = (
        np.random.default_rng(0).standard_normal((100, 500, 100), np.float32)
        + 10 * truth[..., None]
    )
    image[50:] = np.nan
    rows = np.arange(100)[:, None]
    model = pixels.train(image, truth * (rows < 10))
    assert_array_equal(pixels.predict(image, model).classes, truth * (rows < 50))
