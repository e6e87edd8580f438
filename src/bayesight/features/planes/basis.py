"""What features are made from: standardised bands, and combinations of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bayesight.errors import InputError
from bayesight.features.planes.reduction import fisher_axes, noise_fractions, principal_components
from bayesight.models import GaussianClasses, Moments, class_moments
from bayesight.models.covariance import spreads
from bayesight.models.likelihood import has_form, require
from bayesight.models.moments import merged
from bayesight.types import Array

# More bands than this are modelled through their least noisy combinations.
MOST_BANDS = 24
COMPONENTS = 20
# A sample count at which a covariance is taken as it is.
_PLENTY = 1e6
# In standard deviations; it keeps sums of squares finite.
_FARTHEST = 1e5
# An edge is a step along the least noisy axes, measured in this many times their noise. No label
# plays a part, so held-out regions tell the truth about what smoothing up to edges is worth.
_EDGE_AXES, _EDGE_TOLERANCE = 4, 0.95


@dataclass(frozen=True, eq=False)
class Variation:
    """The moments of an image's pixels, and of the steps between neighbours. They add up."""

    pixels: Moments
    steps: Moments

    @classmethod
    def of(cls, values: Array, valid: Array, bands: Array, places: Array) -> Variation:
        """Of the valid pixels at these flat `places` in an image shaped (bands, rows, columns)."""
        planes, width = values.reshape(len(values), -1), valid.shape[1]

        def read(places: Array) -> tuple[Array, Array]:
            found = planes.take(places, axis=1, mode="clip")[bands].T.astype(np.float64)
            return found, valid.take(places, mode="clip") & (places < valid.size)

        (pixels, sound), steps = read(places), Moments.empty(len(bands))
        for offset, inside in (1, places % width < width - 1), (width, True):
            others, both = read(places + offset)
            both &= sound & inside
            steps += Moments.of(others[both] - pixels[both])
        return cls(Moments.of(pixels[sound]), steps)

    def __add__(self, other: Variation) -> Variation:
        return Variation(self.pixels + other.pixels, self.steps + other.steps)


@dataclass(frozen=True, eq=False)
class Basis:
    bands: Array
    """The indices of the bands in use."""
    centre: Array
    spread: Array
    axes: Mapping[str, Array] = field(default_factory=dict)
    """For "pca", "mnf", "fisher" and "edges": rows of weights on the standardised bands."""

    @classmethod
    def learn(cls, bands: Array, variation: Variation) -> Basis:
        """The bands that vary, with their principal components and noise fractions."""
        overall, steps = variation.pixels, variation.steps
        spread = spreads(overall.covariance)
        if not (varies := spread > 0).any():
            raise InputError("The image has the same values everywhere, so it has no features.")
        units = np.outer(spread[varies], spread[varies])
        covariance = overall.select(varies).covariance / units
        noise = steps.select(varies).covariance / 2 / units
        axes = {
            "pca": principal_components(covariance, len(units)),
            "mnf": noise_fractions(covariance, noise, len(units)),
        }
        axes["edges"] = axes["mnf"][:_EDGE_AXES] / _EDGE_TOLERANCE
        centre = rounded(overall.mean[varies], spread[varies])
        return cls(bands[varies], centre, spread[varies], axes)

    @classmethod
    def of_classes(cls, classes: GaussianClasses) -> Basis:
        """From a model alone, which knows edges only as steps along Fisher's axes."""
        bands = np.flatnonzero(classes.used)
        gaussians = [classes.select(bands).class_gaussian(k) for k in range(classes.n_classes)]
        moments = [Moments(_PLENTY, mean, _PLENTY * spread) for mean, spread in gaussians]
        overall = merged(moments)
        spread = spreads(overall.covariance)
        axes = {"edges": fisher_axes(moments, _EDGE_AXES) * spread}
        return cls(bands, rounded(overall.mean, spread), spread, axes)

    @property
    def spectrum(self) -> tuple[str, int]:
        """The source, and how many of its planes, that stand for a pixel's bands."""
        if len(self.bands) <= MOST_BANDS:
            return "bands", len(self.bands)
        return "mnf", min(COMPONENTS, len(self.axes["mnf"]))

    def with_classes(self, rows: Array, labels: Array, n_classes: int) -> Basis:
        """Add Fisher's axes, from labelled rows that hold every band of the image."""
        source, count = self.spectrum
        inner = np.eye(count) if source == "bands" else self.axes[source][:count]
        samples = ((rows[:, self.bands] - self.centre) / self.spread) @ inner.T
        axes = fisher_axes(class_moments(samples, labels, n_classes), count)
        return replace(self, axes={**self.axes, "fisher": axes @ inner})

    def size(self, source: str) -> int:
        return len(self.bands) if source == "bands" else len(self.axes[source])

    def names(self, source: str, band_names: Sequence[str]) -> list[str]:
        if source == "bands":
            return [band_names[band] for band in self.bands]
        title = {"pca": "PC", "mnf": "MNF", "fisher": "Fisher"}[source]
        return [f"{title} {number + 1}" for number in range(self.size(source))]

    def standardise(self, values: Array, valid: Array, out: Array) -> None:
        """Fill `out`, which starts at zero, at the valid pixels."""
        precision = np.promote_types(values.dtype, np.float32)
        centre, scale = (each[:, None, None] for each in (self.centre, 1 / self.spread))
        values = values if len(values) == len(self.bands) else values[self.bands]
        with np.errstate(over="ignore", invalid="ignore"):
            deviations = np.subtract(values, centre.astype(precision), dtype=precision)
            deviations *= scale.astype(precision)
            if precision.itemsize > 4 or values.dtype.kind == "f":
                np.clip(deviations, -_FARTHEST, _FARTHEST, out=deviations)
            np.copyto(out, deviations, "same_kind", True if valid.all() else valid)

    def check(self) -> None:
        size = len(self.bands)
        require(
            has_form(self.bands, size, dtype=np.int64)
            and self.bands.min() >= 0
            and self.centre.shape == self.spread.shape == (size,)
            and all(matrix.shape[1:] == (size,) for matrix in self.axes.values())
            and (self.spread > 0).all(),
            "feature axes",
        )


def rounded(centre: Array, spread: Array) -> Array:
    """To float32's precision, so that every dtype subtracts the same; unless that is too coarse."""
    fraction, exponent = np.frexp(centre)
    coarse = np.ldexp(fraction.astype(np.float32).astype(np.float64), exponent)
    return np.where(np.abs(coarse - centre) < spread, coarse, centre)
