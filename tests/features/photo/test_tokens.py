import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from bayesight.features.photo import tokens

AXES = np.eye(2, tokens.WIDTH)


def planes(picture, corner=(0, 0), box=(0, 0, 700, 337)):
    return tokens.interpolated(*tokens.patch_tokens(picture, None, corner, box), AXES, box)


@pytest.fixture
def picture(block_means):
    return np.random.default_rng(0).integers(256, size=(700, 337, 3), dtype=np.uint8)


def test_each_pixel_is_interpolated_between_the_centres_of_its_patches(picture):
    means = picture[:, :336, 0].reshape(50, 14, 24, 14).mean(axis=(1, 3))
    places = (np.indices((700, 336)) - 6.5) / 14
    expected = ndimage.map_coordinates(means, places, order=1)
    found = planes(picture)[0]
    assert_allclose(found[7:-7, 7:329], expected[7:-7, 7:329], atol=0.1)


@pytest.mark.parametrize("box", [(0, 0, 1, 1), (300, 160, 345, 200), (671, 330, 700, 337)])
def test_a_part_has_the_features_that_it_has_in_the_whole(picture, box):
    top, left = np.maximum(np.subtract(box[:2], tokens.REACH), 0).tolist()
    part = picture[top : box[2] + tokens.REACH, left : box[3] + tokens.REACH]
    whole = planes(picture)[:, box[0] : box[2], box[1] : box[3]]
    assert_array_equal(planes(part, (top, left), box), whole)


def test_blocks_that_disagree_leave_no_step(picture):
    ramp = np.broadcast_to(np.linspace(0, 255, 700)[:, None, None], picture.shape).astype(np.uint8)
    of_blocks = planes(ramp)[1, :, 100]
    assert np.ptp(of_blocks) > 150
    assert np.abs(np.diff(of_blocks)).max() < 1.3
