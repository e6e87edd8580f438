"""Setting a model up for the scenes that it will map."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from bayesight.errors import InputError, listing, warn
from bayesight.io.scenes.scene import Scene
from bayesight.learning.domain import refuse
from bayesight.learning.methods import AUTO
from bayesight.models.decision import Costs, Decision
from bayesight.models.priors import Priors
from bayesight.models.sampling import subsample
from bayesight.pixels.exposure import Light
from bayesight.pixels.fill import Fill
from bayesight.pixels.mapping.answering import Answering
from bayesight.pixels.mapping.mismatch import how_unlike, what_is_wrong
from bayesight.pixels.mapping.seasons import for_another_year
from bayesight.pixels.model import PixelModel
from bayesight.pixels.prepare import PreparedScene, surveyed
from bayesight.pixels.spatial.context import Context
from bayesight.run import option
from bayesight.types import Array

_JUDGED_PIXELS = 512


@dataclass(frozen=True, eq=False)
class MapOptions:
    """The options of `classify` that decide a pixel's answer."""

    priors: Priors = "auto"
    costs: Costs | None = None
    abstain_below: float = 0.0
    reject: float = 0.0
    context: Context | None = None
    force: bool = False
    adapt: bool = True


class MapSetup:
    """A model and its options, checked once for any number of scenes. It reads no pixels."""

    def __init__(self, model: PixelModel, wanted: Collection[str], options: MapOptions) -> None:
        if not 0 <= options.reject < 1:
            raise InputError(
                f"{option('reject', options.reject)} must be a probability below 1, such as 0.001."
            )
        self.model = model = replace(model.with_context(options.context), evidence=None)
        self.options, self.priors = options, model.resolve_priors(options.priors)
        self._wanted = wanted
        legend, scorer = model.legend, model.scorer(self.priors)
        decision = Decision.stated(legend.names, options.costs, options.abstain_below, legend.ids)
        self.answering = Answering(legend, scorer, model.domain, wanted, decision, options.reject)

    def bands_of(self, scene: Scene) -> Scene:
        return scene.matching(self.model.bands, self.model.source_count, self.options.force)

    def without_fill(self, scene: Scene) -> Scene:
        return (self.model.origin.fill or Fill.beside(self.model.classes, scene)).applied(scene)

    def prepared(self, scene: Scene) -> PreparedScene:
        return surveyed(self.without_fill(self.bands_of(scene)))

    def for_dates_of(self, prepared: PreparedScene) -> MapSetup:
        """The default model allows for another year. A named method is the textbook rule."""
        allowed = prepared.scene.on_other_dates and self.options.adapt and self.model.method == AUTO
        if not allowed or (model := for_another_year(self.model, prepared)) is None:
            return self
        warn(
            "These dates look unlike the model's, so each is trusted only as far as it agrees. "
            f"Labels of this year would do better. {option('adapt', False)} trusts them all."
        )
        return MapSetup(model, self._wanted, replace(self.options, context=None))

    def turns(self, scene: Scene) -> bool:
        """Whether the scene is scored upside down, since texture has directions."""
        return bool(self.answering.scorer.halo) and self.model.origin.is_upside_down(scene.grid)

    def light_of(self, prepared: PreparedScene) -> Light | None:
        """What to undo in a scene with the model's bands, unless it is refused."""
        model, options, rows = self.model, self.options, prepared.rows
        self._tell_of_empty_bands(prepared.scene)
        few, domain, names = subsample(rows, _JUDGED_PIXELS), model.domain, model.band_names
        misfit = domain.misfit(few)
        if wrong := what_is_wrong(domain, few, misfit, names):
            warn(refuse(*wrong, options.force))
            return None
        unlike, named = how_unlike(domain, few, misfit, names), model.method != AUTO
        exposure = model.origin.exposure if options.adapt and (unlike or not named) else None
        light = exposure.light_of(rows, model.bands) if exposure else None
        # A scene that is all of another class can have the same histograms, and fits as it is.
        if light and self._remoteness(undone := light.undo(few)) < self._remoteness(few):
            unlike_still = how_unlike(domain, undone, domain.misfit(undone), names)
            if not named:
                for note in filter(None, [light.note, unlike_still]):
                    warn(note)
                return light
            if not unlike_still:
                problem = (
                    f"This image fits no class, and differs from training by {light.in_words}."
                )
                cure = f"Check its units, train with {option('method', AUTO)}, which undoes that"
                unlike = refuse(problem, cure, options.force)
        if unlike:
            warn(unlike)
        return None

    def _remoteness(self, rows: Array) -> float:
        return float(np.mean(np.log1p(self.model.domain.distances(rows))))

    def _tell_of_empty_bands(self, scene: Scene) -> None:
        if empty := listing(scene.band_names[band] for band in scene.excused):
            if not np.delete(self.model.classes.used, scene.excused).any():
                raise InputError(
                    f"The image has no data in the bands that the model uses: {empty}."
                )
            warn(f"Left out, having no data anywhere in the image: {empty}.")
