import numpy as np
import pytest
from scipy import ndimage, stats
from skimage import data, measure, morphology

from bayesight.errors import InputError, MismatchError
from bayesight.features.regions import chosen_features
from bayesight.objects import GROUPS, measure_objects
from tests.rows import ellipses


@pytest.fixture(scope="module")
def blobs():
    labels = measure.label(data.binary_blobs(120, 0.08, volume_fraction=0.3, rng=0))
    return np.random.default_rng(0).integers(1, 256, (120, 120, 3), np.uint8), labels


def test_measurements_are_scikit_images(blobs):
    picture, labels = blobs
    found, regions = (
        measure_objects(picture, labels),
        measure.regionprops(labels, picture.mean(axis=2)),
    )
    for name, expected in {
        "area": lambda r: r.area,
        "x": lambda r: r.centroid[1],
        "y": lambda r: r.centroid[0],
        "right": lambda r: r.bbox[3] - 1,
        "top": lambda r: r.bbox[0],
        "perimeter": lambda r: r.perimeter_crofton,
        "diameter": lambda r: r.equivalent_diameter_area,
        "length": lambda r: r.axis_major_length,
        "width": lambda r: r.axis_minor_length,
        "intensity": lambda r: r.intensity_mean,
        "intensity_sd": lambda r: r.intensity_std,
        "intensity_skew": lambda r: stats.skew(r.image_intensity[r.image]) if r.area > 1 else 0,
        "red": lambda r: picture[*r.coords.T, 0].sum() / picture[*r.coords.T].sum(),
    }.items():
        np.testing.assert_allclose(found[name], [*map(expected, regions)], 1e-5, 1e-5, err_msg=name)
    for row, region in enumerate(regions):
        if region.axis_minor_length > 1:
            hull = morphology.convex_hull_image(region.image, offset_coordinates=False)
            assert found["solidity"][row] == pytest.approx(region.area / hull.sum())
            assert found["feret"][row] == pytest.approx(region.feret_diameter_max, abs=1)


def test_turning_a_picture_changes_only_positions(blobs):
    found, turned = measure_objects(*blobs), measure_objects(*map(np.rot90, blobs))
    lopsided = found["elongation"] > 1.01
    for name in (*GROUPS["size"], *GROUPS["shape"], *GROUPS["intensity"]):
        np.testing.assert_allclose(
            turned[name][lopsided], found[name][lopsided], 1e-5, 1e-5, err_msg=name
        )


def test_an_ellipse_in_real_units():
    labels = ellipses([(80, 100, 60, 20, np.radians(30))])
    y, x = np.indices(labels.shape)
    along = (x - 100) * np.cos(np.radians(30)) - (y - 80) * np.sin(np.radians(30))
    across = (x - 100) * np.sin(np.radians(30)) + (y - 80) * np.cos(np.radians(30))
    found = measure_objects(50 * ((along / 60) ** 2 + (across / 20) ** 2), labels, pixel_size=0.5)
    expected = {"area": np.pi * 300, "length": 60, "width": 20, "angle": 30, "x": 100, "rim": 50}
    expected |= {"elongation": 3, "ellipticity": 1, "solidity": 1, "taper": 0, "bend": 0}
    assert {name: found[name][0] for name in expected} == pytest.approx(expected, 0.01, 0.01)
    assert np.isnan(found["red"]).all()


def test_taper_and_bend_tell_a_wedge_from_a_banana():
    y, x = np.mgrid[-60:60, -60:60]
    wedge, banana = (abs(y) < (x + 50) / 6) & (x < 50), (abs(y - x * x / 200) < 7) & (abs(x) < 50)
    wedge, banana = (measure_objects(mask, mask) for mask in (wedge, banana))
    assert wedge["taper"] > 0.4 > 0.01 > banana["taper"]
    assert banana["bend"] > 0.4 > 0.01 > wedge["bend"]


def test_texture_tells_grain_from_blotches():
    noise, mask = np.random.default_rng(0).normal(0, 10, (100, 100)), np.ones((100, 100), bool)
    grain, blotches = (measure_objects(p, mask) for p in (noise, ndimage.gaussian_filter(noise, 3)))
    assert grain["roughness"] == pytest.approx(10 * 2**0.5, rel=0.03)
    assert abs(grain["coarseness"]) < 0.05 < 0.9 < blotches["coarseness"]
    assert grain["border"] == 396


def test_sparse_labels_single_pixels_and_no_objects():
    labels = np.zeros((5, 9), np.uint64)
    labels[1, 1], labels[3, 2:7], labels[0, 8] = 2**40, 7, 7
    found = measure_objects(np.ones((5, 9)), labels)
    assert (found["object"].tolist(), found["area"].tolist()) == ([7, 2**40], [6, 1])
    assert all(np.isfinite(found[name]).all() for name in GROUPS["shape"])
    assert len(measure_objects(np.ones((5, 9)), labels * 0)["area"]) == 0


def test_bad_arguments_are_named():
    assert chosen_features("Color, area") == ("area", "red", "green", "blue", "colour_sd")
    with pytest.raises(InputError, match="no feature 'weight'"):
        chosen_features("weight")
    with pytest.raises(MismatchError):
        measure_objects(np.ones((4, 4)), np.ones((4, 5), int))
    with pytest.raises(InputError, match="whole numbers"):
        measure_objects(np.ones((4, 4)), -np.ones((4, 4), int))
