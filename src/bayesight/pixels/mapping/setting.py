"""Setting a model up for the scenes that it will map."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from bayesight.errors import InputError, listing, warn
from bayesight.io.raster.scene import Scene
from bayesight.learning.domain import Domain
from bayesight.models.decision import Costs, Decision
from bayesight.models.priors import Priors
from bayesight.pixels.fill import Fill
from bayesight.pixels.light.correction import Light
from bayesight.pixels.mapping.answering import Answering
from bayesight.pixels.model import PixelModel
from bayesight.pixels.prepare import PreparedScene, surveyed
from bayesight.pixels.spatial.context import Context
from bayesight.run import option


@dataclass(frozen=True, eq=False)
class Deciding:
    """The options of `classify` that decide a pixel's answer."""

    priors: Priors = "auto"
    costs: Costs | None = None
    abstain_below: float = 0.0
    reject: float = 0.0
    context: Context | None = None
    force: bool = False
    adapt: bool = True


class Setting:
    """A model and its options, checked once for any number of scenes. It reads no pixels."""

    def __init__(self, model: PixelModel, wanted: Collection[str], deciding: Deciding) -> None:
        if not 0 <= deciding.reject < 1:
            raise InputError(
                f"{option('reject', deciding.reject)} must be a probability below 1, such as 0.001."
            )
        self.model = model = replace(model.with_context(deciding.context), evidence=None)
        self.deciding, self.priors = deciding, model.resolve_priors(deciding.priors)
        legend, scorer = model.legend, model.scorer(self.priors)
        decision = Decision.stated(legend.names, deciding.costs, deciding.abstain_below, legend.ids)
        domain = Domain(model.classes)
        self.answering = Answering(legend, scorer, domain, wanted, decision, deciding.reject)

    def bands_of(self, scene: Scene) -> Scene:
        return scene.matching(self.model.bands, self.model.source_count, self.deciding.force)

    def without_fill(self, scene: Scene) -> Scene:
        return Fill.beside(self.model.classes, scene).applied(scene)

    def prepared(self, scene: Scene) -> PreparedScene:
        return surveyed(self.without_fill(self.bands_of(scene)))

    def light_of(self, prepared: PreparedScene) -> Light | None:
        """What to undo in a scene with the model's bands, unless it is refused."""
        model, rows, force = self.model, prepared.rows, self.deciding.force
        self._tell_of_empty_bands(prepared.scene)
        if not self.deciding.adapt:
            if not force:
                model.familiar.judge(model.classes, rows, model.band_names)
            return None
        light = model.familiar.light_of(model.classes, rows, model.band_names, force)
        for note in light.notes(model.band_names):
            warn(note)
        return light if light.differs or light.dead else None

    def _tell_of_empty_bands(self, scene: Scene) -> None:
        if empty := listing(scene.band_names[band] for band in scene.excused):
            if not np.delete(self.model.classes.used, scene.excused).any():
                raise InputError(
                    f"The image has no data in the bands that the model uses: {empty}."
                )
            warn(f"Left out, having no data anywhere in the image: {empty}.")
