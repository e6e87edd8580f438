"""A trained pixel model."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayesight.errors import InputError
from bayesight.io.codec import UNSAVED
from bayesight.io.scenes.bands import Band
from bayesight.learning.classifier import Classifier
from bayesight.learning.domain import Domain
from bayesight.models import GaussianClasses
from bayesight.models.likelihood import require
from bayesight.models.priors import Priors
from bayesight.pixels.origin import Origin
from bayesight.pixels.prepare import PreparedScene
from bayesight.pixels.sampling.validation import Checks, Suspect
from bayesight.pixels.scoring import TileScorer
from bayesight.pixels.spatial.context import USUAL_LEVEL, Context, in_words, stated_level
from bayesight.pixels.spatial.ensemble import Ensemble
from bayesight.run import option
from bayesight.types import Array, PathLike


@dataclass(frozen=True, eq=False)
class TrainingPixels:
    """What training saw, for the report. It is not saved, so a model file holds no pixels."""

    rows: Array
    labels: Array
    places: Array
    suspects: list[Suspect]
    prepared: PreparedScene
    """The training scene, which need not be looked over again."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PixelModel(Classifier):
    """The classes of an image. Its `likelihood` is that of one pixel's bands."""

    KIND = "pixels"

    bands: tuple[Band, ...]
    source_count: int
    """The number of bands in the training files, before any were picked or left out."""
    summary: str
    """The explanation, but for context, which can be changed."""
    classes: GaussianClasses
    """The classes as Gaussians over the bands: `likelihood` itself, if that is Gaussian."""
    domain: Domain
    """How far from `classes` their members lie."""
    origin: Origin = field(default_factory=Origin)
    ensemble: Ensemble | None = None
    """If present this gives the posteriors, from spatial features and with context."""
    checks: Checks | None = field(default=None, repr=False)
    """What gives `validation` again under other priors or context."""
    revised: bool = False
    """Whether priors or context have changed since training."""
    evidence: TrainingPixels | None = field(default=None, repr=False, metadata=UNSAVED)

    @property
    def band_names(self) -> list[str]:
        return [band.name for band in self.bands]

    @property
    def explanation(self) -> str:
        """The model in plain words."""
        if self.ensemble:
            return f"{self.summary} {in_words(self.ensemble.context)}"
        return self.summary

    @property
    def _ids(self) -> tuple[int, ...]:
        return self.legend.ids

    def scorer(self, priors: Array) -> TileScorer:
        """What gives the scores of tiles, under these probabilities as `priors`."""
        return TileScorer(self.likelihood, self.ensemble, self.classes, priors)

    def with_context(self, context: Context | None) -> PixelModel:
        """The same model with another context; None keeps the one it was trained with."""
        trained = self.ensemble.context if self.ensemble else 0
        level = trained if context is None else stated_level(context)
        if level is None:
            chosen = self.ensemble.chosen_context if self.ensemble else None
            level = USUAL_LEVEL if chosen is None else chosen
        if level == trained:
            return self
        if not (self.ensemble or isinstance(self.likelihood, GaussianClasses)):
            raise InputError(
                f"A {self.method} model takes context only if it was trained with some. "
                f"Train it with {option('context', level)}."
            )
        ensemble = replace(self.ensemble or Ensemble.of_bands(self.classes), context=level)
        return replace(self, ensemble=ensemble)._revalidated()

    def with_priors(self, priors: Priors) -> PixelModel:
        """The same model with other priors, and the held-out accuracy that they give."""
        shares = self.resolve_priors(priors)
        return (
            self
            if np.allclose(shares, self.priors)
            else replace(self, priors=shares)._revalidated()
        )

    def with_dinov2(self, folder: PathLike | None) -> PixelModel:
        """The same model, reading DINOv2's weights from this folder and not from the hub."""
        if not (folder and self.ensemble):
            return self
        return replace(self, ensemble=replace(self.ensemble, dinov2_folder=os.fspath(folder)))

    def _revalidated(self) -> PixelModel:
        level, validation = self.ensemble.context if self.ensemble else 0, None
        if self.validation and self.checks and level < len(self.checks.scores):
            confusion = self.checks.confusion(self.legend.names, self.priors, level)
            validation = replace(self.validation, confusion=confusion)
        return replace(self, validation=validation, revised=bool(self.validation or self.revised))

    def _details(self) -> dict[str, Any]:
        averaged = self.ensemble and self.ensemble.describe(self.band_names, self.legend.names)
        return {"features": self.band_names, "averaged": averaged}

    def _describe_class(self, k: int) -> dict[str, Any]:
        return self.classes.describe_class(k)

    def check(self) -> None:
        """Raise ValueError unless the parts, as read from a file, fit together."""
        super().check()
        parts = (
            self.likelihood,
            self.classes,
            self.domain.classes,
            *([self.ensemble.spectra] if self.ensemble else []),
        )
        sizes = {(part.n_classes, part.n_features) for part in parts}
        placed = all(1 <= band.position <= self.source_count for band in self.bands)
        require(placed and sizes == {(len(self.legend), len(self.bands))}, "bands")
        exposure = self.origin.exposure
        require(not exposure or exposure.quantiles.shape[2] == len(self.bands), "histograms")
        require(not self.checks or self.checks.scores.shape[2] == len(self.legend), "checks")
