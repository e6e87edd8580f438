"""The default model at work: several Bayes classifiers averaged, then context, then calibration."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesight.features.planes import recipe
from bayesight.features.planes.basis import Basis
from bayesight.features.planes.canvas import Canvas, Feature, Filtered, halo
from bayesight.features.planes.gaps import GapFiller
from bayesight.features.planes.grid import diffusion_radius, diffusion_step
from bayesight.models import GaussianClasses
from bayesight.models.calibration import sharpen
from bayesight.models.likelihood import Likelihood, has_form, require
from bayesight.models.planes import posterior_function
from bayesight.models.priors import log_priors
from bayesight.pixels.spatial.context import MOST_LEVELS
from bayesight.types import Array

# Pixels scored at a time: few enough that their features stay in the processor's cache.
_CHUNK = 2**13


@dataclass(frozen=True, eq=False)
class Member:
    """One Bayes classifier on one set of features."""

    name: str
    features: tuple[Feature, ...]
    likelihood: Likelihood
    weight: float


@dataclass(frozen=True, eq=False)
class Calibration:
    priors: Array
    """What the members are scored with. Other priors are applied afterwards, as odds."""
    sharpness: Array
    """The inverse temperature for each level of context."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    spectra: GaussianClasses
    """The classes on the raw bands, which fill the bands that a pixel lacks."""
    basis: Basis
    members: tuple[Member, ...]
    context: int
    """Levels of edge-aware smoothing; each doubles the distance."""
    calibration: Calibration | None
    """None for a textbook rule, whose posteriors are left as they are."""
    chosen_context: int | None = None
    """The level that held-out regions preferred, if they were asked."""

    @classmethod
    def of_bands(cls, classes: GaussianClasses) -> Ensemble:
        """Classes on the raw bands, as they are, in the form that can take context."""
        basis = Basis.of_classes(classes)
        own = classes.select(basis.bands)
        scaled = replace(
            own,
            means=(own.means - basis.centre) / basis.spread,
            covariances=own.covariances / np.outer(basis.spread, basis.spread),
        )
        member = Member("bands", (Filtered("value", "bands", len(basis.bands)),), scaled, 1)
        return cls(classes, basis, (member,), 0, None)

    @property
    def features(self) -> list[Feature]:
        return list(dict.fromkeys(each for member in self.members for each in member.features))

    @property
    def halo(self) -> int:
        return halo(self.features) + diffusion_radius(self.context)

    @property
    def bytes_per_pixel(self) -> int:
        """Roughly the working memory of `posteriors`."""
        names = [""] * self.spectra.n_features
        planes = len(recipe.plane_names(self.features, self.basis, names))
        return 4 * (len(names) + planes + 3 * self.spectra.n_classes + 16)

    @cached_property
    def _filler(self) -> GapFiller:
        return GapFiller(self.spectra)

    @cached_property
    def _calibrated_scorers(self) -> list[Callable[[Array], Array]]:
        assert self.calibration
        return self._scorers(self.calibration.priors)

    def _scorers(self, priors: Array) -> list[Callable[[Array], Array]]:
        return [posterior_function(each.likelihood, priors) for each in self.members]

    def posteriors(
        self, values: Array, missing: Array | None, valid: Array, priors: Array
    ) -> Array:
        """Float32 (classes, rows, columns) from (bands, rows, columns); arbitrary where invalid.

        A pixel's answer depends only on the pixels within `halo` of it.
        """
        values = self._filler.fill(values, missing, valid)
        canvas = Canvas(self.basis, values, valid, self.features, diffusion_step(self.context))
        shares = self._average(
            canvas, self._calibrated_scorers if self.calibration else self._scorers(priors)
        )
        if self.context:
            shares = canvas.grid.diffuse(shares, canvas.guide, range(self.context))
        if self.calibration:
            log_odds = log_priors(priors) - np.log(self.calibration.priors)
            shares = sharpen(shares, self.calibration.sharpness[self.context], log_odds)
        else:
            np.minimum(shares, 1, out=shares)
        return canvas.grid.image(shares)

    def _average(self, canvas: Canvas, scorers: Sequence[Callable[[Array], Array]]) -> Array:
        planes = {feature: canvas.for_model(feature) for feature in self.features}
        shares = np.zeros((self.spectra.n_classes, canvas.grid.size), np.float32)
        for start in range(0, canvas.grid.size, _CHUNK):
            chunk = np.s_[:, start : start + _CHUNK]
            if not canvas.grid.valid[chunk].any():
                continue
            for member, posteriors in zip(self.members, scorers, strict=True):
                own = posteriors(np.concatenate([planes[each][chunk] for each in member.features]))
                own *= np.float32(member.weight)
                shares[chunk] += own
        return shares

    def describe(self, band_names: Sequence[str], class_names: Sequence[str]) -> dict[str, Any]:
        """Everything that was learned, as `inspect` shows it."""
        return {
            "context_level": self.context,
            "temperature": self.calibration and 1 / float(self.calibration.sharpness[self.context]),
            "details": {
                "standardised_bands": self.basis.names("bands", band_names),
                "centre": self.basis.centre,
                "spread": self.basis.spread,
                **self.basis.axes,
            },
            "members": [
                {
                    "name": member.name,
                    "weight": member.weight,
                    "features": recipe.plane_names(member.features, self.basis, band_names),
                    "details": [
                        {"name": name, **member.likelihood.describe_class(k)}
                        for k, name in enumerate(class_names)
                    ],
                }
                for member in self.members
            ],
        }

    def check(self) -> None:
        """The kernels check no bounds, so every shape is checked here."""
        n_classes, names = self.spectra.n_classes, [""] * self.spectra.n_features
        positive = [member.weight for member in self.members]
        if calibration := self.calibration:
            sound = has_form(calibration.priors, n_classes)
            require(sound and has_form(calibration.sharpness, MOST_LEVELS + 1), "temperatures")
            positive += [*calibration.priors, *calibration.sharpness]
        require(
            {self.context, self.chosen_context} <= {None, *range(MOST_LEVELS + 1)}
            and self.basis.size("fisher") > 0
            and self.members
            and min(positive) > 0
            and recipe.can_supply(self.features, self.basis, len(names))
            and all(
                (member.likelihood.n_classes, member.likelihood.n_features)
                == (n_classes, len(recipe.plane_names(member.features, self.basis, names)))
                for member in self.members
            ),
            "averaged models",
        )
