"""What a model keeps of its training scene, to meet other scenes with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesight.io.raster.grid import Grid
from bayesight.io.scenes.scene import Scene
from bayesight.learning.crossfit import cross_fit
from bayesight.learning.domain import Domain
from bayesight.learning.novelty import Novelty
from bayesight.learning.samples import LabelledRows
from bayesight.models import GaussianClasses
from bayesight.models.sampling import subsample
from bayesight.models.tails import Tails
from bayesight.pixels.exposure import ExposureHistograms
from bayesight.pixels.fill import Fill
from bayesight.run import option
from bayesight.types import Array

_JUDGED_PIXELS = 4096
_HELD_OUT_PIXELS = 8000
# Up to so many bands, a named method's typicality is the chi-square of the textbooks.
_FEW_BANDS = 12


@dataclass(frozen=True, eq=False)
class Origin:
    fill: Fill | None = None
    """None in a model that was saved before fill was stored."""
    exposure: ExposureHistograms | None = None
    rows_ascend: bool | None = None
    """Whether the rows ran from south to north, if the scene was georeferenced."""

    @classmethod
    def of(cls, scene: Scene, fill: Fill, surveys: Sequence[Array]) -> Origin:
        return cls(fill, ExposureHistograms.of(scene, surveys), _rows_ascend(scene.grid))

    def is_upside_down(self, grid: Grid) -> bool:
        return {self.rows_ascend, _rows_ascend(grid)} == {True, False}


def _rows_ascend(grid: Grid) -> bool | None:
    return bool(grid.transform.e > 0) if grid.crs and grid.georeferenced else None


def learn_domain(
    classes: GaussianClasses,
    data: LabelledRows,
    refit: Callable[[LabelledRows], GaussianClasses],
    surveyed: Array,
    textbook: bool,
) -> tuple[Domain, list[str]]:
    """Where the classes lie, and a note if that leaves out most of the training scene."""
    domain, labelled = Domain(classes), subsample(data.rows, _JUDGED_PIXELS)
    distances, known = domain.distances(labelled), domain.known(labelled)
    if not textbook or classes.used.sum() > _FEW_BANDS:
        trial = data.take(data.sample(_HELD_OUT_PIXELS))
        unseen = cross_fit(trial, lambda part, rows: Domain(refit(part)).distances(rows))
        judged = np.isfinite(unseen) & ((counts := domain.known(trial.rows)) > 0)
        if tails := Tails.fit(unseen[judged], counts[judged]):
            domain, distances, known = replace(domain, tails=tails), unseen[judged], counts[judged]
    if not textbook:
        domain = replace(domain, novelty=Novelty.of(classes, labelled))
    members = max(float(np.quantile(domain.misfit_at(distances, known), 0.99)), 1.0)
    # The training scene may itself be full of things that nobody labelled.
    misfit = domain.misfit(surveyed)
    domain = replace(domain, tolerance=max(members, 2 * float(np.quantile(misfit, 0.75))))
    if (unexplained := np.mean(misfit > members)) <= 0.5:
        return domain, []
    return domain, [
        f"{unexplained:.0%} of the image fits none of the labelled classes. Label what is missing, "
        f"declare nodata with {option('nodata')}, or leave it unmapped with {option('reject')}."
    ]
