import numpy as np
import pytest
from scipy import ndimage

from bayesight.features.planes.grid import FlatGrid, blur_radius, diffusion_radius, mix


def laid_out(image, valid=None, frame=8):
    valid = np.ones(image.shape, bool) if valid is None else valid
    grid = FlatGrid(valid, frame)
    planes = np.zeros((1, grid.size), np.float32)
    grid.image(planes)[0] = np.where(valid, image, 0)
    return grid, planes


def guide_of(grid, image):
    guide = np.full((1, grid.size), np.nan, np.float32)
    grid.image(guide)[0] = image
    return guide


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2), (37, 53)])
@pytest.mark.parametrize("sigma", [0.7, 3])
def test_smoothing_is_the_weighted_mean_of_the_valid_pixels(shape, sigma):
    rng = np.random.default_rng(0)
    image, valid = rng.normal(size=shape), rng.random(shape) < 0.8
    grid, planes = laid_out(image, valid)

    def blur(plane):
        return ndimage.gaussian_filter(plane, sigma, mode="constant", radius=blur_radius(sigma))

    found = grid.image(grid.smooth(planes, sigma))[0]
    expected = blur(image * valid)[valid] / blur(valid * 1.0)[valid]
    np.testing.assert_allclose(found[valid], expected, atol=1e-5)
    assert not found[~valid].any()


def test_derivatives_of_a_quadratic_surface():
    y, x = np.mgrid[:20, :20] / 4
    grid, planes = laid_out(3 * x**2 + x * y - y**2)
    slope, curvature, anisotropy = grid.image(grid.derivatives(planes, 2)[0])[:, 2:-2, 2:-2]
    low, high = np.linalg.eigvalsh(np.array([[6, 1], [1, -2]]) / 16)
    np.testing.assert_allclose(slope, np.hypot(6 * x + y, x - 2 * y)[2:-2, 2:-2] / 4, atol=1e-4)
    np.testing.assert_allclose(curvature, (low + high) / 2, atol=1e-4)
    np.testing.assert_allclose(anisotropy, (high - low) / 2, atol=1e-4)


def test_the_edge_of_the_image_is_no_edge_in_it():
    grid, planes = laid_out(5.0 + 2 * np.mgrid[:9, :9][1])
    np.testing.assert_allclose(grid.image(grid.derivatives(planes, 1)[0])[0], 2)
    np.testing.assert_allclose(grid.image(grid.squared_steps(planes, ["across"], 2)), 16)
    assert not grid.image(grid.squared_steps(planes, ["down"], 1)).any()


def test_diffusion_keeps_the_total_and_stays_within_its_radius():
    image = np.zeros((61, 61))
    image[30, 30] = 1
    grid, planes = laid_out(image)
    spread = grid.image(grid.diffuse(planes, guide_of(grid, 0 * image), range(3)))[0]
    assert spread.sum() == pytest.approx(1)
    assert np.abs(np.argwhere(spread > 0) - 30).max() == diffusion_radius(3)


def test_diffusion_cleans_speckle_and_keeps_a_line_one_pixel_wide():
    line = np.eye(60)
    votes = np.abs(line - (np.random.default_rng(0).random(line.shape) < 0.15))
    grid, planes = laid_out(votes)
    cleaned = grid.image(grid.diffuse(planes, guide_of(grid, 10 * line), range(3)))[0]
    assert np.mean(cleaned[line > 0] > 0.5) > 0.9
    assert np.mean(cleaned[line == 0] > 0.5) < 0.002


def test_mix_is_a_matrix_product():
    rng = np.random.default_rng(0)
    matrix, planes = rng.normal(size=(3, 7)), rng.normal(size=(7, 128)).astype(np.float32)
    np.testing.assert_allclose(mix(matrix, planes), matrix @ planes, atol=1e-5)
