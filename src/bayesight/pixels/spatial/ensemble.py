"""The default model at work: several Bayes classifiers averaged, then context, then calibration."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesight.features.planes import recipe
from bayesight.features.planes.basis import Basis
from bayesight.features.planes.canvas import Canvas, Feature, Filtered, halo
from bayesight.features.planes.gaps import GapFiller
from bayesight.features.planes.grid import diffusion_radius, diffusion_step
from bayesight.io.modelfile import nested, within
from bayesight.models import GaussianClasses
from bayesight.models.calibration import sharpen
from bayesight.models.priors import log_priors
from bayesight.models.scoring import Scorer
from bayesight.models.student import StudentScorer
from bayesight.pixels.spatial.context import MOST_LEVELS
from bayesight.types import Array

# Pixels scored at a time: few enough that their features stay in the processor's cache.
_CHUNK = 2**13


def posterior_function(
    classes: GaussianClasses, priors: Array, freedom: float | None
) -> Callable[[Array], Array]:
    """From (features, samples) to (classes, samples). Without `freedom` the tails are Gaussian."""
    if freedom:
        return StudentScorer(classes, priors, freedom).posteriors
    scorer = Scorer(classes, priors)
    return lambda planes: np.asarray(scorer.score(planes, posteriors=True).posteriors)


@dataclass(frozen=True, eq=False)
class Member:
    """One Bayes classifier on one set of features."""

    name: str
    features: tuple[Feature, ...]
    classes: GaussianClasses
    freedom: float | None
    """The degrees of freedom of its Student-t tails."""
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
        member = Member("bands", (Filtered("value", "bands", len(basis.bands)),), scaled, None, 1)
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
        return [posterior_function(each.classes, priors, each.freedom) for each in self.members]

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
                **{key: value for key, value in self.basis.to_arrays().items() if key != "bands"},
            },
            "members": [
                {
                    "name": member.name,
                    "weight": member.weight,
                    "degrees_of_freedom": member.freedom,
                    "features": recipe.plane_names(member.features, self.basis, band_names),
                    "gaussians_per_class": np.bincount(member.classes.owners).tolist(),
                    "details": [
                        {"name": name, **member.classes.describe_class(k)}
                        for k, name in enumerate(class_names)
                    ],
                }
                for member in self.members
            ],
        }

    def to_stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """A manifest entry and arrays. `spectra` is the caller's to store."""
        manifest: dict[str, Any] = {"context": self.context, "members": []}
        manifest["chosen_context"] = self.chosen_context
        arrays = nested("basis", self.basis.to_arrays())
        for number, member in enumerate(self.members):
            entry = {"name": member.name, "freedom": member.freedom, "weight": member.weight}
            manifest["members"].append({**entry, "features": recipe.to_manifest(member.features)})
            arrays |= nested(f"member{number}", member.classes.to_arrays())
        if self.calibration:
            arrays |= nested("calibration", vars(self.calibration))
        return manifest, arrays

    @classmethod
    def from_stored(
        cls, spectra: GaussianClasses, manifest: Mapping[str, Any], arrays: Mapping[str, Array]
    ) -> Ensemble:
        """The inverse of `to_stored`. Raises ValueError unless the parts fit together."""
        basis = Basis.from_arrays(within("basis", arrays), spectra.n_features)
        members = tuple(
            Member(
                str(entry["name"]),
                recipe.from_manifest(entry["features"], basis, spectra.n_features),
                GaussianClasses.from_arrays(within(f"member{number}", arrays)),
                entry["freedom"] and float(entry["freedom"]),
                float(entry["weight"]),
            )
            for number, entry in enumerate(manifest["members"])
        )
        parts = within("calibration", arrays)
        calibration = Calibration(**parts) if parts else None
        level, chosen = int(manifest["context"]), manifest["chosen_context"]
        ensemble = cls(spectra, basis, members, level, calibration, chosen and int(chosen))
        if not ensemble._is_sound():
            raise ValueError("its averaged models are malformed")
        return ensemble

    def _is_sound(self) -> bool:
        """The kernels check no bounds, so every shape is checked here."""
        n_classes, names = self.spectra.n_classes, [""] * self.spectra.n_features
        positive = [value for m in self.members for value in (m.weight, m.freedom or 1)]
        if calibration := self.calibration:
            positive += [*calibration.priors.reshape(n_classes)]
            positive += [*calibration.sharpness.reshape(MOST_LEVELS + 1)]
        return (
            {self.context, self.chosen_context} <= {None, *range(MOST_LEVELS + 1)}
            and self.basis.size("fisher") > 0
            and bool(self.members)
            and all(0 < value < np.inf for value in positive)
            and all(
                member.classes.n_classes == n_classes
                and member.classes.n_features
                == len(recipe.plane_names(member.features, self.basis, names))
                for member in self.members
            )
        )
