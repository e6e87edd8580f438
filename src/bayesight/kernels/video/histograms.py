"""The simplified Stauffer algorithm: Gaussians fitted to a running histogram of each pixel.

A pixel's Gaussians are three rows: weights, means and sigmas, in grey levels.
"""

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.kernels.lanes import LANES, absolute, load, splat, store, total
from bayesight.types import Array

BINS = 64
BIN_WIDTH = 256 // BINS
MATCH_SIGMAS = 2.5
LARGE = 0.2  # of the pixel's greatest weight / sigma
DRIFT = 0.1  # total variation distance from the histogram last fitted
EM_STEPS = 5
PEAK_REACH = 3  # bins on either side that a starting peak claims
EMPTY = 1e-3  # bins and Gaussians with less weight are left out
_TRACE = 1e-20  # keeps fading bins clear of denormal floats, which are slow


@inlined
def _level(bin_: int) -> float:
    return (bin_ + 0.5) * BIN_WIDTH - 0.5


@inlined
def _start_at_peaks(histogram: Array, gaussians: Array, left: Array) -> None:
    for b in range(BINS):
        left[b] = histogram[b] if histogram[b] >= EMPTY else 0
    for k in range(gaussians.shape[1]):
        peak, weight = int(np.argmax(left)), 0.0
        for b in range(max(peak - PEAK_REACH, 0), min(peak + PEAK_REACH + 1, BINS)):
            weight += left[b]
            left[b] = 0
        gaussians[0, k], gaussians[1, k], gaussians[2, k] = weight, _level(peak), 2 * BIN_WIDTH


@inlined
def _fit(histogram: Array, gaussians: Array, scratch: Array) -> None:
    """EM on the bins, with no sigma under one bin."""
    shares, weights, firsts, seconds = scratch[0], scratch[1], scratch[2], scratch[3]
    count = gaussians.shape[1]
    _start_at_peaks(histogram, gaussians, shares)
    for _ in range(EM_STEPS):
        for k in range(count):
            weights[k] = firsts[k] = seconds[k] = 0
        for b in range(BINS):
            if histogram[b] < EMPTY:
                continue
            level, density = _level(b), 1e-300
            for k in range(count):
                z = (level - gaussians[1, k]) / gaussians[2, k]
                shares[k] = gaussians[0, k] and gaussians[0, k] / gaussians[2, k] * np.exp(
                    -z * z / 2
                )
                density += shares[k]
            for k in range(count):
                share = histogram[b] * shares[k] / density
                weights[k] += share
                firsts[k] += share * level
                seconds[k] += share * level * level
        for k in range(count):
            gaussians[0, k] = weights[k] if weights[k] >= EMPTY else 0
            if gaussians[0, k]:
                mean = gaussians[1, k] = firsts[k] / weights[k]
                gaussians[2, k] = np.sqrt(max(seconds[k] / weights[k] - mean * mean, BIN_WIDTH**2))


@kernel
def count_levels(grey: Array, weight: float, histograms: Array) -> None:
    for pixel in range(len(grey)):
        histograms[pixel, grey[pixel] // BIN_WIDTH] += weight


@kernel
def refit(pixels: Array, histograms: Array, fitted: Array, gaussians: Array) -> None:
    scratch = np.empty((4, BINS))
    for pixel in pixels:
        _fit(histograms[pixel], gaussians[pixel], scratch)
        for b in range(BINS):
            fitted[pixel, b] = histograms[pixel, b]


@kernel
def classify(grey: Array, gaussians: Array, out: Array) -> None:
    """1 unless the nearest mean that matches has a large weight / sigma."""
    for pixel in range(len(grey)):
        nearest, matched, greatest = np.inf, 0.0, 0.0
        for k in range(gaussians.shape[2]):
            weight, sigma = gaussians[pixel, 0, k], gaussians[pixel, 2, k]
            distance = abs(grey[pixel] - gaussians[pixel, 1, k])
            greatest = max(greatest, weight / sigma)
            if weight > 0 and distance <= MATCH_SIGMAS * sigma and distance < nearest:
                nearest, matched = distance, weight / sigma
        out[pixel] = matched < LARGE * greatest


@kernel
def update(grey: Array, rate: float, histograms: Array, fitted: Array, drifted: Array) -> None:
    """Blend a frame into the histograms, and mark those that are now far from their fit."""
    for pixel in range(len(grey)):
        distance = splat(0)
        for at in range(0, BINS, LANES):
            faded = load(histograms, pixel, at) * (1 - rate) + _TRACE
            store(histograms, pixel, at, faded)
            distance += absolute(faded - load(fitted, pixel, at))
        b = grey[pixel] // BIN_WIDTH
        gap = histograms[pixel, b] - fitted[pixel, b]
        histograms[pixel, b] += rate
        drifted[pixel] = total(distance) + abs(gap + rate) - abs(gap) > 2 * DRIFT
