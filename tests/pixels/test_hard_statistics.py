"""Singular covariances, odd units, gaps and misleading figures, end to end."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.scenes import LABELS, TRUTH, base_scene, box, write_raster, write_shapes

GAUSSIAN_METHODS = ["auto", "naive", "lda", "qda", "rda"]
methods = pytest.mark.parametrize("method", ["auto", "qda"])


def per_class(description, key):
    return np.array([entry[key] for entry in description["classes"]])


@pytest.mark.parametrize("method", GAUSSIAN_METHODS)
def test_more_bands_than_pixels(work, method):
    image = base_scene([[100] * 30, [140] * 30])
    labels = np.where(np.arange(20)[:, None] == 0, TRUTH, 0).astype(np.uint8)
    assert_array_equal(work.classify(image, labels, "--method", method), TRUTH)
    if method not in ("auto", "naive", "lda"):
        assert "class 1 (10 pixels for 30 bands)" in work.messages


@methods
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 0, 0], "band 4 duplicates band 1"),
        ([1, 1, 0], "band 4 depends linearly on band 1, band 2"),
        ([0, 0, 0], "band 4 is constant"),
    ],
)
def test_a_redundant_band_is_named(work, method, weights, message):
    image = base_scene()
    image = np.dstack([image, image @ weights])
    assert_array_equal(work.classify(image, LABELS, "--method", method), TRUTH)
    assert np.isfinite(work.layer("probabilities")).all()
    assert message in work.messages


@pytest.mark.parametrize("method", ["auto", "naive", "qda"])
def test_a_saturated_band(work, method):
    image = base_scene().round().astype(np.uint8)
    image[:, :10, 2] = 255
    image[15, 5, 2] = 254
    assert_array_equal(work.classify(image, LABELS, "--method", method), TRUTH)
    assert np.isfinite(work.layer("probabilities")).all()
    assert ("class 1 (band 3 is constant)" in work.messages) == (method != "auto")


@pytest.mark.parametrize("method", [*GAUSSIAN_METHODS, "mindist", "histogram"])
def test_flat_colours_and_single_pixels(work, method):
    flat = np.array([[0, 0, 0], [200, 30, 30], [20, 20, 220]], np.uint8)[TRUTH]
    assert_array_equal(work.classify(flat, LABELS, "--method", method), TRUTH)
    labels = np.zeros_like(LABELS)
    labels[5, 5], labels[5, 15] = 1, 2
    assert_array_equal(work.classify(base_scene(), labels, "--method", method), TRUTH)
    assert work.summary["held_out"] is None


def test_a_constant_image_is_refused(work):
    assert "same values" in work.refusal(np.full((20, 20, 3), 7, np.uint8))


@methods
def test_dtype_and_scale_change_nothing(work, method):
    whole = base_scene().round()
    reference = work.train(whole, LABELS, "--method", method)
    for dtype, scale in (("uint8", 1), ("int16", 1), ("float64", 1), ("uint16", 300)):
        image = (whole * scale).astype(dtype)
        model = work.train(image, LABELS, "--method", method)
        assert_array_equal(work.classify(image, None), TRUTH)
        assert_allclose(per_class(model, "mean"), scale * per_class(reference, "mean"), rtol=1e-9)
        expected = scale**2 * per_class(reference, "covariance")
        assert_allclose(per_class(model, "covariance"), expected, rtol=1e-9)


@methods
@pytest.mark.parametrize(
    ("scale", "offset"), [([1e-9, 1, 1e9], 0), (1, 1e12), (1e-60, 0), (1e60, 0), (-1, 0)]
)
def test_extreme_units_change_nothing(work, method, scale, offset):
    image = base_scene() * scale + offset
    assert_array_equal(work.classify(image, LABELS, "--method", method), TRUTH)


def test_a_large_offset_in_float32(work):
    image = (base_scene() + 1e6).astype(np.float32)
    assert_array_equal(work.classify(image), TRUTH)
    model = work.train(image, LABELS, "--method", "qda")
    expected = [np.cov(image[k == LABELS].astype(float).T) for k in (1, 2)]
    assert_allclose(per_class(model, "covariance"), expected, rtol=1e-6)


@methods
def test_determinants_that_underflow(work, method):
    truth = np.repeat([[1, 2]], 40, axis=1).repeat(50, axis=0).astype(np.uint8)
    labels = truth * (np.arange(50)[:, None] < 25)
    image = np.random.default_rng(0).normal(0.09 + truth[..., None] / 100, 0.001, (50, 80, 200))
    for scale in (1, 10_000):
        assert_array_equal(work.classify(image * scale, labels, "--method", method), truth)
        assert_allclose(work.layer("probabilities").sum(axis=-1), 1, rtol=1e-6)


@methods
def test_nan_in_one_band_and_in_all(work, method):
    image = base_scene().astype(np.float32)
    image[2, 2, 1] = image[15, 15] = np.nan
    expected = TRUTH.copy()
    expected[15, 15] = 0
    assert_array_equal(work.classify(image, LABELS, "--method", method), expected)
    assert work.summary["training_pixels"] == {"1": 99, "2": 100}
    for layer in ("confidence", "typicality"):
        assert_array_equal(np.isnan(work.layer(layer)), expected == 0)
    assert_array_equal(np.isnan(work.layer("probabilities")).T, [expected.T == 0] * 2)
    expected[2, 2] = 0
    strict = work.classify(image, LABELS, "--method", method, "--missing", "nodata")
    assert_array_equal(strict, expected)


@methods
def test_each_band_has_its_own_nodata(work, tmp_path, method):
    image, files = base_scene().round().astype(np.uint16), []
    image[15, 5, 1] = 0
    for band, nodata in enumerate((0, 65535, 9999)):
        image[band + 1, band + 1, band] = nodata
        files.append(write_raster(tmp_path / f"{band}.tif", image[..., band], nodata=nodata))
    assert_array_equal(work.classify(files, LABELS, "--method", method), TRUTH)
    assert work.summary["training_pixels"] == {"1": 97, "2": 100}
    strict = work.classify(files, LABELS, "--method", method, "--missing", "nodata")
    assert np.argwhere(strict == 0).tolist() == [[1, 1], [2, 2], [3, 3]]


@methods
def test_a_class_with_no_complete_pixel_is_learned(work, method):
    image = base_scene()
    image[:10, :10, 2] = np.nan
    assert_array_equal(work.classify(image, LABELS, "--method", method), TRUTH)
    assert "Class 1 has no data in band 3" in work.messages


@methods
@pytest.mark.parametrize("missing", ["marginalise", "nodata"])
def test_an_empty_band_is_named_and_left_out(work, method, missing):
    image = base_scene()
    work.train(image, LABELS, "--method", method)
    image[..., 1] = np.nan
    assert_array_equal(work.classify(image, None, "--missing", missing), TRUTH)
    assert "no data anywhere in the image: band 2" in work.messages
    assert_array_equal(
        work.classify(image, LABELS, "--method", method, "--missing", missing), TRUTH
    )
    assert "no data at any labelled pixel: band 2" in work.messages


def test_a_pixel_needs_half_its_bands(work):
    image = base_scene()
    image[15, 5, :2] = np.inf
    assert np.argwhere(work.classify(image) == 0).tolist() == [[15, 5]]


@methods
@pytest.mark.parametrize("far", [1e4, -3.4e38])
def test_a_pixel_that_fits_no_class(work, method, far):
    image = base_scene()
    image[15, 15] = far
    mapped = work.classify(image, LABELS, "--method", method, "--reject", 0.001)
    assert mapped[15, 15] == 0
    assert_array_equal(mapped == 0, work.layer("typicality") < 0.001)
    assert_array_equal(mapped[mapped > 0], TRUTH[mapped > 0])
    assert_allclose(work.layer("probabilities").sum(axis=-1), 1, rtol=1e-6)
    assert work.layer("typicality")[15, 15] < 1e-20


@methods
@pytest.mark.parametrize("kind", ["polygons", "raster"])
def test_classes_without_signal_validate_near_chance(work, tmp_path, method, kind):
    rng = np.random.default_rng(0)
    image = rng.normal(0, 10, (5, 8, 40)).repeat(10, 0).repeat(10, 1) + rng.normal(
        size=(50, 80, 40)
    )
    classes = (1 + np.indices((5, 8)).sum(axis=0) % 2).astype(np.uint8)
    labels = classes.repeat(10, 0).repeat(10, 1)
    if kind == "polygons":
        boxes = [box(10 * r, 10 * c, 10 * r + 10, 10 * c + 10) for r, c in np.ndindex(5, 8)]
        labels = write_shapes(tmp_path / "labels.gpkg", boxes, id=classes.ravel())
    work.train(image, labels, "--method", method)
    assert work.summary["held_out"]["regions"] == 40
    assert work.summary["held_out"]["accuracy"] < 0.75


def test_a_mislabelled_polygon_is_pointed_out(work, tmp_path):
    boxes = [box(top, left, top + 3, left + 8) for left in (1, 11) for top in range(0, 20, 4)]
    labels = write_shapes(tmp_path / "labels.gpkg", boxes, id=[1, 1, 2, 1, 1, 2, 2, 2, 2, 2])
    work.train(base_scene(), labels)
    (suspect,) = work.summary["suspect_regions"]
    assert (suspect["feature"], suspect["labelled"], suspect["looks_like"]) == (3, "2", "1")
    assert (suspect["row"], suspect["pixels"]) == (9, 24)
