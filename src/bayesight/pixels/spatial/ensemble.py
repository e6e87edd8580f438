"""The default model at work: several Bayes classifiers averaged, then context, then calibration."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesight.features.photo.tokens import REACH, interpolated
from bayesight.features.planes import recipe
from bayesight.features.planes.basis import Basis
from bayesight.features.planes.canvas import Canvas, Feature, Filtered
from bayesight.features.planes.embedding import Embedding
from bayesight.features.planes.factors import Factors
from bayesight.features.planes.gaps import GapFiller
from bayesight.features.planes.grid import diffusion_radius, diffusion_step
from bayesight.io.codec import UNSAVED
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Tile
from bayesight.models import GaussianClasses
from bayesight.models.calibration import sharpen
from bayesight.models.likelihood import Likelihood, PosteriorFunction, has_form, require
from bayesight.models.planes import posterior_function
from bayesight.models.priors import log_priors
from bayesight.models.scoring import Scorer
from bayesight.pixels.features import Features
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
    accuracy: float | None = None
    """Its own on held-out regions, with context."""


@dataclass(frozen=True, eq=False)
class Calibration:
    priors: Array
    """What the members are scored with. Other priors are applied afterwards, as odds."""
    sharpness: Array
    """The inverse temperature for each level of context."""
    enough_bands: float = 0
    """Held-out pixels vouch for the confidence of a pixel that has this many."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    spectra: GaussianClasses
    """The classes on the raw bands."""
    basis: Basis
    members: tuple[Member, ...]
    context: int
    """Levels of edge-aware smoothing; each doubles the distance."""
    calibration: Calibration | None
    """None for a textbook rule, whose posteriors are left as they are."""
    chosen_context: int | None = None
    """The level that held-out regions preferred, if they were asked."""
    factors: Factors | None = None
    """They fill the bands that a pixel lacks. Without them its likeliest class does, which keeps
    a textbook rule's answer."""
    dinov2_folder: str | None = field(default=None, metadata=UNSAVED)
    """Where the network's weights are, if not on the hub."""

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

    @cached_property
    def features(self) -> Features:
        chosen = dict.fromkeys(each for member in self.members for each in member.features)
        return Features(self.basis, self.factors or GapFiller(self.spectra), tuple(chosen))

    @property
    def halo(self) -> int:
        return self._near_halo + REACH * bool(self.embeddings)

    @property
    def _near_halo(self) -> int:
        return self.features.halo + diffusion_radius(self.context)

    @property
    def embeddings(self) -> list[Embedding]:
        return [each for each in self.features.chosen if isinstance(each, Embedding)]

    @property
    def bytes_per_pixel(self) -> int:
        """Roughly the working memory of `posteriors`."""
        bands = Filtered("value", "bands", len(self.basis.bands))  # the canvas always holds them
        planes = self.features.making({bands, *self.features.chosen})
        names = planes.names([""] * self.spectra.n_features)
        return 4 * (len(names) + 3 * self.spectra.n_classes + 16)

    @cached_property
    def _calibrated_scorers(self) -> list[PosteriorFunction]:
        assert self.calibration
        return self._scorers(self.calibration.priors)

    def _scorers(self, priors: Array) -> list[PosteriorFunction]:
        return [posterior_function(each.likelihood, priors) for each in self.members]

    def posteriors(self, around: Tile, window: Window, priors: Array) -> Array:
        """Float32 (classes, pixels of `window`), from a tile that holds it with its `halo`.

        They are arbitrary where a pixel is not valid.
        """
        near = around.crop(window.grown(self._near_halo, around.window))
        canvas = self.features.canvas(near, diffusion_step(self.context))
        for embedding in self.embeddings:
            tokens = self.features.tokens(around, near.window, self.dinov2_folder)
            canvas.give(embedding, interpolated(*tokens, embedding.axes, near.window))
        rows = window.grown(diffusion_radius(self.context), near.window).within(near.window)[0]
        scorers = self._calibrated_scorers if self.calibration else self._scorers(priors)
        shares = self._average(canvas, scorers, rows)
        if self.context:
            shares = canvas.grid.diffuse(shares, canvas.guide, range(self.context))
        shares = canvas.grid.image(shares)[:, *window.within(near.window)].reshape(len(shares), -1)
        if not self.calibration:
            return np.minimum(shares, 1)
        log_odds = log_priors(priors) - np.log(self.calibration.priors)
        shares = sharpen(shares, self.calibration.sharpness[self.context], log_odds)
        self._doubt_gaps(shares, near.crop(window), self.calibration.enough_bands, priors)
        return shares

    def _doubt_gaps(self, shares: Array, tile: Tile, enough: float, priors: Array) -> None:
        """Filled gaps pass for evidence, so lean on the exact marginal as far as bands are few."""
        if tile.missing is None:
            return
        missing, pixels = tile.missing.reshape(len(tile.missing), -1), tile.valid_pixels()
        known: Array = np.add.reduce(~missing[self.spectra.used], dtype=np.uint16)
        if len(few := pixels[known[pixels] < enough]):
            planes, trust = tile.values.reshape(missing.shape)[:, few], known[few] / enough
            exact = Scorer(self.spectra, priors).score(planes, missing[:, few], posteriors=True)
            shares[:, few] = trust * shares[:, few] + (1 - trust) * np.asarray(exact.posteriors)

    def _average(self, canvas: Canvas, scorers: Sequence[PosteriorFunction], rows: slice) -> Array:
        planes = {feature: canvas.for_model(feature) for feature in self.features.chosen}
        inputs = [[planes[each] for each in member.features] for member in self.members]
        shares = canvas.grid.zeros(self.spectra.n_classes)
        first, last = canvas.grid.positions(np.array([rows.start, rows.stop]), np.zeros(2, int))
        for start in range(first // _CHUNK * _CHUNK, last, _CHUNK):
            chunk = np.s_[:, start : start + _CHUNK]
            if not canvas.grid.valid[chunk].any():
                continue
            for member, parts, posteriors in zip(self.members, inputs, scorers, strict=True):
                own = posteriors(np.concatenate([each[chunk] for each in parts]))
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
                    "held_out_accuracy": member.accuracy,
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
            and self.basis.size("edges") > 0
            and self.members
            and (not self.factors or len(self.factors.centre) == len(names))
            and min(positive) > 0
            and recipe.can_supply(
                [f for m in self.members for f in m.features], self.basis, len(names)
            )
            and all(
                (member.likelihood.n_classes, member.likelihood.n_features)
                == (n_classes, len(recipe.plane_names(member.features, self.basis, names)))
                for member in self.members
            ),
            "averaged models",
        )
