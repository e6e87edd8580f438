import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import regionprops

from bayesight.kernels.image.levels import sharpest_regions
from bayesight.objects.finding.candidates import Candidates
from bayesight.objects.finding.masks import downhill
from tests.rows import LONG, ROUND, grid_of

PLANE = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(160, 200)), 3).astype("f4")


def test_regions_are_described_as_scikit_image_does():
    labels = grid_of([ROUND, LONG] * 3)
    shapes, (summary,) = Candidates.of_labels(labels).describe([PLANE])
    for k, region in enumerate(regionprops(labels, PLANE)):
        own = labels == region.label
        rim = PLANE[own & ~ndimage.binary_erosion(own)]
        ratio = region.axis_major_length / region.axis_minor_length
        assert (shapes.area[k], shapes.elongation[k]) == pytest.approx((region.area, ratio), 0.02)
        expected = region.intensity_mean, region.intensity_max, rim.mean(), rim.std(), rim.min()
        found = summary.mean, summary.most, summary.rim, summary.rim_spread, summary.rim_least
        assert [each[k] for each in found] == pytest.approx(expected, abs=1e-5)


def test_every_sharp_region_is_a_connected_region_above_a_level():
    order = downhill(PLANE, np.arange(PLANE.size))
    np.testing.assert_array_equal(order, np.argsort(-PLANE, axis=None, kind="stable"))
    chain, starts, areas = sharpest_regions(PLANE, order, 12, 0.0)
    assert len(starts) > 30
    for start, area in zip(starts, areas, strict=True):
        pixels = chain[start : start + area]
        labels = ndimage.label(PLANE.ravel()[pixels].min() <= PLANE)[0].ravel()
        np.testing.assert_array_equal(np.flatnonzero(labels == labels[pixels[0]]), np.sort(pixels))


def test_many_good_regions_outweigh_a_better_one_that_holds_them():
    nested = Candidates.of((1, 9), [np.arange(9), np.arange(3), np.arange(5, 8)])
    assert nested.likeliest(np.array([3.0, 2, 2]), 0)[1].tolist() == [0]
    assert nested.most_gainful(np.array([3.0, 2, 2]))[1].tolist() == [1, 2]
    assert nested.most_gainful(np.array([5.0, 2, 2]))[1].tolist() == [0]
