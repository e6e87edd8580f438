import numpy as np
import pytest

from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Scene
from bayesight.paint.viewing.pyramid import Pyramid


@pytest.mark.parametrize("whole_bytes", [10**9, 10**6, 10**3])
@pytest.mark.parametrize("level", [0, 1, 2, 5])
def test_every_level_holds_the_images_own_pixels(whole_bytes, level):
    array = np.random.default_rng(0).random((601, 1100), np.float32)
    array[array < 0.1] = np.nan
    pyramid = Pyramid(Scene(array), whole_bytes)
    pyramid.build()
    window = Window(3, 5, 2000, 2000)
    found = pyramid.render(window, level, lambda t: t.values[0], np.full(window.shape, np.nan))
    expected = array[:: 2**level, :: 2**level][3:, 5:]
    np.testing.assert_array_equal(found[: len(expected), : expected.shape[1]], expected)
    assert np.isfinite(found).sum() == np.isfinite(expected).sum()


def test_a_far_view_follows_the_overview_as_it_is_built():
    array = np.random.default_rng(0).random((64, 64), np.float32)
    pyramid = Pyramid(Scene(array), 10**3)
    assert next(pyramid.pieces(pyramid.window(3), 3)).empty
    pyramid.build()
    assert (next(pyramid.pieces(pyramid.window(3), 3)).values[0] == array[::8, ::8]).all()
