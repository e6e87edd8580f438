"""The background that objects lie on: a smooth surface of colour, and its noise."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from bayesight.types import Array

SIDES = ("auto", "light", "dark")
_SURVEY_SIDE = 64
# The background must show in at least this share of the picture.
LEAST_SHARE = 0.2
# Noise counts as at least this share of the picture's contrast, so a flat or saturated patch
# is not infinitely more like a background than a grainy one.
_LEAST_NOISE = 0.006
# That contrast leaves out this share at each end, so that one bright speck does not set it.
_STRAY = 0.005
# Shading is a quadratic plus cosines of fewer than this many half waves, the finer the stiffer.
WAVES = 8
_STIFFNESS = 2e-6
# The corners bend too, as in a vignette, once this share is known to be background.
_CORNER_BENDING, _NEARLY_ALL = 30, 0.85
_MOST_ROUNDS = 24
# The lower quartile of the step between two samples of unit normal noise.
_QUARTILE_STEP = 0.45


@dataclass(frozen=True, eq=False)
class Background:
    surface: Array
    """(rows, columns, channels), for every `step`-th pixel."""
    step: int
    noise: float
    """How far from the surface the background's own pixels reach."""
    explained: Array
    """Which of the surveyed pixels lie on the surface."""
    plausibility: float
    shape: tuple[int, ...] = ()
    """Of the picture that it was fitted to."""

    def channel(self, index: int, rows: Array, columns: Array) -> Array:
        """One channel of the surface, where these rows and columns of that picture cross."""
        plane = self.surface[..., index].astype(np.float32)
        for places, size in zip((rows, columns), self.shape, strict=True):
            # The outermost slope runs on, since a vignette is steepest at the rim.
            at = (places - _first(size, self.step)) / self.step
            below = np.clip(at, 0, max(len(plane) - 2, 0)).astype(int)
            share = (at - below).astype(np.float32)[:, None]
            plane = (plane[below] * (1 - share) + plane.take(below + 1, 0, mode="clip") * share).T
        return plane


def _first(size: int, step: int) -> int:
    """Where the survey starts: centred, and clear of the outermost pixels, which are often odd."""
    return (size - 1 - step * (max(size // step, 1) - 1)) // 2


def find_background(channels: Array, side: str = "auto", waves: int = WAVES) -> Background:
    """Grow a surface from the darkest, the lightest and the outermost pixels; keep the best.

    The best is wide, reaches the border and is smooth. With no `waves` it is a quadratic.
    """
    step = max(round(np.sqrt(channels.shape[0] * channels.shape[1]) / _SURVEY_SIDE), 1)
    down, across = (slice(_first(n, step), n - _first(n, step), step) for n in channels.shape[:2])
    lattice = _Lattice(channels[down, across].astype(np.float64), waves)
    level = (lattice.pixels - lattice.fitted(np.ones_like(lattice.border), 3)).sum(axis=2)
    seeds = {
        "dark": level <= np.quantile(level, LEAST_SHARE),
        "light": level >= np.quantile(level, 1 - LEAST_SHARE),
        "border": lattice.border,
    }
    grown: list[Background] = []
    for name, seed in seeds.items():
        # A seed that lies on a background already found would only grow into it again.
        if side in ("auto", name) and all(each.explained[seed].mean() < 0.9 for each in grown):
            grown.append(lattice.grow(seed, step))
    return replace(max(grown, key=lambda each: each.plausibility), shape=channels.shape[:2])


def _steps(pixels: Array) -> Array:
    return np.linalg.norm(ndimage.morphological_gradient(pixels, (3, 3, 1)), axis=2)


class _Lattice:
    """A sparse sample of a picture, and the surfaces that can be fitted to parts of it."""

    def __init__(self, pixels: Array, most: int) -> None:
        self.pixels = pixels
        self._steps = _steps(pixels)
        self.border = np.ones(pixels.shape[:2], bool)
        self.border[1:-1, 1:-1] = False
        low, high = np.quantile(pixels, (_STRAY, 1 - _STRAY), axis=(0, 1))
        span = np.linalg.norm(high - low) or np.linalg.norm(np.ptp(pixels, axis=(0, 1)))
        self._least_noise = _LEAST_NOISE * float(span) or 1
        y, x = np.mgrid[0 : 1 : len(pixels) * 1j, 0 : 1 : pixels.shape[1] * 1j]
        waves = [(i, j) for i in range(most) for j in range(most) if 0 < np.hypot(i, j) < most]
        cosines = [np.cos(np.pi * i * y) * np.cos(np.pi * j * x) for i, j in waves]
        # Cosines are level at the border, so powers must give the slope there, and its change.
        u, v = 2 * x - 1, 2 * y - 1
        corners = [u * u * v, u * v * v, (u * v) ** 2] if most else []
        quadratic = [np.ones(x.shape), x, y, x * x, x * y, y * y]
        self._terms = np.stack([*quadratic, *cosines, *corners], axis=2)
        self._n_stiff = len(quadratic) + len(cosines)
        bending = [(i * i + j * j) ** 2 for i, j in waves] + [_CORNER_BENDING] * len(corners)
        self._penalties = np.r_[0, [1e-6] * 5, np.multiply(bending, _STIFFNESS * x.size)]

    def fitted(self, where: Array, n_terms: int | None = None) -> Array:
        terms = self._terms[..., :n_terms]
        known = terms[where]
        normal = known.T @ known + np.diag(self._penalties[:n_terms])
        totals = known.T @ self.pixels[where]
        weights = np.linalg.solve(normal, totals)
        # Light changes a background's brightness. Its hue may drift, but only as a plane.
        hue = self.pixels[where].mean(axis=0) + 10 * self._least_noise
        along = np.outer(hue, hue) / (hue @ hue or 1)
        plane = np.linalg.solve(normal[:3, :3], totals[:3])
        weights = weights @ along
        weights[:3] += plane - plane @ along
        return np.tensordot(terms, weights, axes=1)

    def _grain(self, where: Array) -> tuple[float, float]:
        """Noise and its degrees of freedom, from the smaller steps between neighbours."""
        steps = np.concatenate([(self.pixels - np.roll(self.pixels, 1, k))[where] for k in (0, 1)])
        size = float(np.linalg.norm(np.quantile(np.abs(steps), 0.25, axis=0))) / _QUARTILE_STEP
        lengths = np.linalg.norm(steps, axis=1)
        small = steps[lengths <= np.median(lengths)]  # the others may be edges
        scatter = small.T @ small
        return size, max(np.trace(scatter) ** 2 / (np.sum(scatter**2) or 1), 1)

    def grow(self, seed: Array, step: int) -> Background:
        """Fit to the better half of the seed, then to whatever the fit explains.

        Each round also takes in neighbours that no edge parts from the ground, which is how
        the surface climbs shading but not objects.
        """
        distance = np.linalg.norm(self.pixels - np.median(self.pixels[seed], axis=0), axis=2)
        for n_terms in (3, 3, 6):
            inliers = seed & (distance <= np.median(distance[seed]))
            distance = np.linalg.norm(self.pixels - self.fitted(inliers, n_terms), axis=2)
        # Fixed from here on: noise that grew with the surface would let it swallow faint objects.
        grain, freedom = self._grain(inliers)
        reach = 1 + 2 / freedom**0.5  # about 3 in 1,000 noisy pixels lie further out
        tolerance = reach * max(grain, self._least_noise)
        rounds = []
        for _ in range(_MOST_ROUNDS):
            surface = self.fitted(inliers, None if inliers.mean() > _NEARLY_ALL else self._n_stiff)
            residuals = self.pixels - surface
            distance = np.linalg.norm(residuals, axis=2)
            explained, before = distance <= max(tolerance, distance.min()), inliers
            noise = 1.3 * float(np.median(distance[explained]))
            cover = explained.mean() * explained[self.border].mean()
            density = cover / max(noise, self._least_noise) ** max(self.pixels.shape[2], 2)
            rounds.append(Background(surface, step, reach * noise, explained, density))
            flat = np.minimum(_steps(residuals), self._steps) <= 2 * tolerance
            inliers = explained | ndimage.binary_dilation(explained & flat, iterations=3, mask=flat)
            if np.mean(inliers != before) < 0.0005:
                break
        return max(rounds, key=lambda each: each.plausibility)
