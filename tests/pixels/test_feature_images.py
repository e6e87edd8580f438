import json

import numpy as np
import pytest
import rasterio
import spectral
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage.feature import graycomatrix, graycoprops
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import scale

from bayesight import BayesightWarning
from bayesight.errors import InputError, LimitError
from bayesight.pixels.feature_images import FeatureMaker
from tests.scenes import LABELS, TRANSFORM, base_scene, write_raster

INSIDE = np.s_[8:-8, 8:-8]


@pytest.fixture(scope="module")
def image():
    rng = np.random.default_rng(0)
    signal = ndimage.gaussian_filter(rng.normal(size=(70, 80, 4)), (3, 3, 0)) * [90, 40, 15, 5]
    return 500 + (signal + rng.normal(size=signal.shape)) @ rng.normal(size=(4, 4)) * 5


def made(image, features, **options):
    return FeatureMaker(image, features, **options).compute().values


def assert_same_axes(found, expected, tolerance=1e-3):
    for ours, theirs in zip(found.reshape(-1, found.shape[-1]).T, expected.T, strict=True):
        assert abs(np.corrcoef(ours, theirs)[0, 1]) > 1 - tolerance
        assert ours.std() == pytest.approx(theirs.std(), rel=0.05)


def test_filters_are_in_the_units_of_the_bands(image):
    def blur(values):
        return ndimage.gaussian_filter(values, 2, radius=5, axes=(0, 1))

    found = np.split(made(image, "bands,smooth:2,variance:2,gradient:2"), 4, axis=-1)
    gradient = np.hypot(*np.gradient(blur(image), axis=(0, 1)))
    expected = image, blur(image), blur(image**2) - blur(image) ** 2, gradient
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours[INSIDE], theirs[INSIDE], rtol=1e-3, atol=1e-3)


def test_texture_is_the_contrast_of_the_co_occurrence_matrix():
    noise = np.random.default_rng(0).normal(size=(150, 150))
    grey = (128 + 80 * ndimage.gaussian_filter(noise, (0.5, 2))).astype(np.uint8)
    matrices = graycomatrix(grey, [1], np.radians([0, 90, 45, 135]))
    found = made(grey, "texture:1").mean(axis=(0, 1)) * grey.var()
    assert_allclose(found, graycoprops(matrices, "contrast")[0], rtol=0.02)


def test_reductions_agree_with_other_libraries(image):
    rows = image.reshape(-1, 4)
    assert_same_axes(made(image, "pca:3"), PCA(3).fit_transform(scale(rows)))
    noise = [spectral.noise_from_diffs(image, direction) for direction in ("right", "lower")]
    both = spectral.GaussianStats(noise[0].mean, (noise[0].cov + noise[1].cov) / 2)
    theirs = spectral.mnf(spectral.calc_stats(image), both).reduce(image, num=2)
    assert_same_axes(made(image, "mnf:2"), np.real(theirs).reshape(-1, 2))
    labels = np.digitize(rows[:, 0], np.quantile(rows[:, 0], [0, 1 / 3, 2 / 3])).astype(np.uint8)
    theirs = LinearDiscriminantAnalysis().fit_transform(rows, labels)
    assert_same_axes(made(image, "fisher:1", labels=labels.reshape(70, 80)), theirs[:, :1], 0.01)


def test_tiles_leave_no_seams_and_nodata_leaves_no_rim(image):
    holed = image.copy()
    holed[30:40, 30:50], holed[5, 5, 1] = np.nan, np.nan
    whole = made(holed, "smooth,gradient,variance,texture,ridge:8")
    assert_array_equal(made(holed, "smooth,gradient,variance,texture,ridge:8", tile_size=16), whole)
    assert_array_equal(np.isnan(whole).any(axis=-1), np.isnan(holed).all(axis=-1))
    step = np.where(np.isnan(holed[..., 0]), np.nan, np.arange(70)[:, None] > 60)
    assert np.nanmax(np.abs(made(step, "smooth:2,gradient:2")[:50])) < 1e-5


def test_the_command_writes_named_bands_on_the_same_grid(run, tmp_path):
    scene, output = base_scene(), tmp_path / "features.tif"
    path = write_raster(tmp_path / "scene.tif", scene, descriptions=["Green", "Red", "NIR"])
    words = "NDVI, ratio:green/3,pca:1,smooth:1.5"
    result = run("pixels", "features", path, "--features", words, "-o", output, "--json")
    names = ["NDVI", "(Green - NIR) / (Green + NIR)", "PC 1", "PC 1 smoothed at 1.5 px"]
    assert json.loads(result.stdout)["features"] == names
    with rasterio.open(output) as written:
        assert (list(written.descriptions), written.transform) == (names, TRANSFORM)
        red, infrared = scene[..., 1], scene[..., 2]
        assert_allclose(written.read(1), (infrared - red) / (infrared + red), atol=1e-6)
    assert "--overwrite" in run("pixels", "features", path, "-o", output, fails=True).stderr


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ("", "no feature ''"),
        ("ndvi", "such as ndvi:4/3"),
        ("ratio:1/9", "no band '9'"),
        ("ratio:1", "two bands"),
        ("pca:4", "from 1 to 3"),
        ("smooth:99", "from 0.5 to 16"),
        ("texture:1.5", "whole number"),
        ("fisher", "labels="),
    ],
)
def test_bad_requests_name_their_cause(features, cause):
    with pytest.raises(InputError, match=cause):
        FeatureMaker(base_scene(), features)


def test_constant_bands_and_too_many_planes():
    with pytest.warns(BayesightWarning, match="constant or empty: band 4"):
        assert made(np.dstack([base_scene(), LABELS * 0]), "smooth:1").shape[-1] == 3
    with pytest.raises(InputError, match="same values everywhere"):
        FeatureMaker(np.ones((9, 9)))
    cube = np.random.default_rng(0).random((20, 20, 100))
    assert FeatureMaker(cube).names[20] == "MNF 1 smoothed at 1 px"
    with pytest.raises(LimitError, match="pca:5"):
        FeatureMaker(cube, "smooth")


def test_undeclared_fill_is_not_smoothed_into_the_image(tmp_path):
    image = base_scene()
    image[:5] = 0
    declared = FeatureMaker(write_raster(tmp_path / "a.tif", image, nodata=0), "smooth:2")
    with pytest.warns(BayesightWarning, match="filled out with 0"):
        found = FeatureMaker(write_raster(tmp_path / "b.tif", image), "smooth:2")
    assert_array_equal(found.compute().values, declared.compute().values)
