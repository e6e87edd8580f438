"""The one way to get scores from a pixel model, whatever it is made of."""

from __future__ import annotations

from dataclasses import replace

from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Tile
from bayesight.kernels.gaussian.posteriors import likeliest
from bayesight.models import GaussianClasses
from bayesight.models.likelihood import Likelihood
from bayesight.models.planes import score_planes
from bayesight.models.scoring import Scorer, Scores
from bayesight.pixels.spatial.ensemble import Ensemble
from bayesight.types import Array


class TileScorer:
    """It may be sent to workers, and used from any thread."""

    def __init__(
        self,
        likelihood: Likelihood,
        ensemble: Ensemble | None,
        classes: GaussianClasses,
        priors: Array,
    ) -> None:
        self._likelihood, self._ensemble, self._priors = likelihood, ensemble, priors
        self._gaussians = Scorer(classes, priors)
        self._is_gaussian = ensemble is None and isinstance(likelihood, GaussianClasses)
        self.halo = ensemble.halo if ensemble else 0
        """How many pixels round a window its scores depend on."""
        by_rows = 0 if self._is_gaussian else 4 * likelihood.n_classes + 8
        self.bytes_per_pixel = ensemble.bytes_per_pixel if ensemble else by_rows
        """The working memory, besides the bands and what is asked for."""

    def score(
        self, around: Tile, window: Window, *, posteriors: bool = False, distances: bool = False
    ) -> Scores:
        """Flat over `window`, which `around` holds with its halo. Distances are from `classes`."""
        if self._is_gaussian:
            planes = around.crop(window).flat()
            return self._gaussians.score(*planes, posteriors=posteriors, distances=distances)
        if self._ensemble:
            shares = self._ensemble.posteriors(around, window, self._priors)
            scores = Scores(likeliest(shares), shares, None)
        else:
            scores = score_planes(self._likelihood, self._priors, *around.crop(window).flat())
        if not distances:
            return scores
        nearest = self._gaussians.score(*around.crop(window).flat(), distances=True)
        return replace(scores, squared_distances=nearest.squared_distances)
