import numpy as np
import pytest
from scipy.stats import norm

from bayesight.video import Settings
from bayesight.video.background.histogram import PixelHistograms

LEVELS = np.arange(64) * 4 + 1.5


def fitted(histogram, count):
    """Five steps of EM from the highest peaks, leaving out what weighs under 0.001."""
    mass = np.where(histogram >= 1e-3, histogram, 0)
    left, weights, means, sigmas = (
        mass.copy(),
        np.zeros(count),
        np.zeros(count),
        np.full(count, 8.0),
    )
    for k in range(count):
        near = abs(np.arange(64) - left.argmax()) <= 3
        weights[k], means[k] = left[near].sum(), LEVELS[left.argmax()]
        left[near] = 0
    for _ in range(5):
        density = weights * norm.pdf(LEVELS[:, None], means, sigmas)
        shares = mass[:, None] * density / (density.sum(axis=1, keepdims=True) + 1e-300)
        shares = shares[:, shares.sum(axis=0) >= 1e-3]
        weights = shares.sum(axis=0)
        means = LEVELS @ shares / weights
        sigmas = np.sqrt(((LEVELS[:, None] - means) ** 2 * shares).sum(axis=0) / weights).clip(4)
    return weights, means, sigmas


def stauffer(values, first, count, rate):
    histogram = np.bincount(values[:first] // 4, minlength=64).astype(np.float32)
    histogram /= histogram.sum()
    (weights, means, sigmas), last_fitted = fitted(histogram, count), histogram
    foreground, refits = [], 0
    for value in values[first:]:
        distance, merit = abs(value - means), weights / sigmas
        nearest = np.where(distance <= 2.5 * sigmas, distance, np.inf).argmin()
        matched = distance[nearest] <= 2.5 * sigmas[nearest]
        foreground.append(not (matched and merit[nearest] >= 0.2 * merit.max()))
        histogram = (1 - rate) * histogram + rate * (np.arange(64) == value // 4)
        if abs(histogram - last_fitted).sum() / 2 > 0.1:
            (weights, means, sigmas), last_fitted = fitted(histogram, count), histogram
            refits += 1
    return foreground, np.column_stack([weights, means, sigmas]), refits


@pytest.mark.parametrize("count", [3, 5])
def test_every_step_agrees_with_numpy(count):
    rng = np.random.default_rng(count)
    modes = rng.integers(20, 235, (4, 1, 2, 9))
    which = np.concatenate(
        [rng.choice(4, (200, 1, 2, 9), p=p) for p in ([0.6, 0.3, 0.1, 0], [0.1, 0.2, 0, 0.7])]
    )
    frames = (
        (np.take_along_axis(modes, which, 0) + rng.normal(0, 5, which.shape))
        .clip(0, 255)
        .astype(np.uint8)
    )
    model = PixelHistograms(frames[:128], Settings(method="histogram", components=count))
    masks = model.masks(frames[128:], [1 / 64] * 272)
    assert 0.05 < masks.mean() < 0.5
    for row, column in np.ndindex(2, 9):
        foreground, gaussians, refits = stauffer(frames[:, 0, row, column], 128, count, 1 / 64)
        assert refits > 3
        assert masks[:, row, column].tolist() == foreground
        np.testing.assert_allclose(
            [c[:3] for c in model.components(row, column)], gaussians, rtol=1e-3
        )
