"""A trained pixel model, and its file."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesight.errors import InputError
from bayesight.io.modelfile import StoredModel, nested, open_model, within, write_model
from bayesight.io.raster.bands import Band
from bayesight.legend import Legend
from bayesight.models import GaussianClasses, resolve_priors
from bayesight.models.histogram import HistogramClasses
from bayesight.models.priors import Priors
from bayesight.pixels.light.familiar import Familiar
from bayesight.pixels.sampling.validation import Suspect, Validation
from bayesight.pixels.spatial.context import USUAL_LEVEL, Context, in_words, stated_level
from bayesight.types import Array, PathLike

if TYPE_CHECKING:
    from bayesight.pixels.spatial.ensemble import Ensemble

KIND = "pixels"


@dataclass(frozen=True, eq=False)
class Evidence:
    """What training saw, for the report. It is not saved, so a model file holds no pixels."""

    rows: Array
    labels: Array
    places: Array
    suspects: list[Suspect]


@dataclass(frozen=True, eq=False)
class PixelModel:
    legend: Legend
    bands: tuple[Band, ...]
    source_count: int
    """The number of bands in the training files, before any were picked or left out."""
    counts: Array
    """The pixels that each class was learned from."""
    priors: Array
    method: str
    explanation: str
    """The model in plain words."""
    classes: GaussianClasses
    """The classes as Gaussians over the bands."""
    familiar: Familiar
    validation: Validation | None
    notes: tuple[str, ...]
    """The warnings that training gave."""
    histograms: HistogramClasses | None = None
    """If present these give the likelihoods, and the Gaussians only the typicality."""
    ensemble: Ensemble | None = None
    """If present this gives the posteriors, from spatial features and with context."""
    evidence: Evidence | None = field(default=None, repr=False)

    @property
    def band_names(self) -> list[str]:
        return [band.name for band in self.bands]

    def resolve_priors(self, priors: Priors) -> Array:
        """Priors as probabilities; "auto" means those that the model was trained with."""
        return resolve_priors(priors, self.legend.names, self.counts, self.priors, self.legend.ids)

    def with_context(self, context: Context | None) -> PixelModel:
        """The same model with another context; None keeps the one it was trained with."""
        trained = self.ensemble.context if self.ensemble else 0
        level = trained if context is None else stated_level(context)
        if level is None:
            chosen = self.ensemble.chosen_context if self.ensemble else None
            level = USUAL_LEVEL if chosen is None else chosen
        if level == trained:
            return self
        if self.histograms:
            raise InputError("A histogram model takes no context. Train with --method auto.")
        from bayesight.pixels.spatial.ensemble import (
            Ensemble,  # plain rules start faster without it
        )

        ensemble = replace(self.ensemble or Ensemble.of_bands(self.classes), context=level)
        explanation = f"{self.explanation.replace(f' {in_words(trained)}', '')} {in_words(level)}"
        return replace(self, ensemble=ensemble, explanation=explanation)

    def describe(self) -> dict[str, Any]:
        """Everything that `bayesight inspect` shows."""
        classes = [
            {**entry, "count": int(self.counts[k]), "prior": float(self.priors[k])}
            | self.classes.describe_class(k)
            for k, entry in enumerate(self.legend.to_json())
        ]
        return {
            "method": self.method,
            "explanation": self.explanation,
            "features": self.band_names,
            "held_out_accuracy": self.validation and self.validation.confusion.accuracy,
            "notes": self.notes,
            "classes": classes,
            "averaged": self.ensemble
            and self.ensemble.describe(self.band_names, self.legend.names),
        }

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        manifest: dict[str, Any] = {
            "classes": self.legend.to_json(),
            "bands": [asdict(band) for band in self.bands],
            "source_count": self.source_count,
            "method": self.method,
            "explanation": self.explanation,
            "validation": self.validation and self.validation.to_json(),
            "notes": self.notes,
        }
        arrays = {"counts": self.counts, "priors": self.priors}
        arrays |= nested("gaussians", self.classes.to_arrays())
        arrays |= nested("familiar", self.familiar.to_arrays())
        if self.histograms:
            arrays |= nested("histograms", self.histograms.to_arrays())
        if self.ensemble:
            manifest["ensemble"], parts = self.ensemble.to_stored()
            arrays |= nested("ensemble", parts)
        write_model(path, KIND, manifest, arrays, overwrite)

    @classmethod
    def load(cls, path: PathLike) -> PixelModel:
        with open_model(path, KIND) as stored:
            manifest, arrays = stored.manifest, stored.arrays
            legend, source_count = Legend.from_json(manifest["classes"]), manifest["source_count"]
            bands = tuple(
                Band(int(b["position"]), str(b["name"]), str(b["description"]), str(b["token"]))
                for b in manifest["bands"]
            )
            classes = GaussianClasses.from_arrays(within("gaussians", arrays))
            counts, priors = (arrays[name].reshape(len(legend)) for name in ("counts", "priors"))
            binned = within("histograms", arrays)
            histograms = HistogramClasses.from_arrays(binned) if binned else None
            sizes = {(part.n_classes, part.n_features) for part in (classes, histograms) if part}
            if (
                sizes != {(len(set(legend.ids)), len(bands))}
                or not all(1 <= band.position <= source_count for band in bands)
                or not (counts.min() > 0 and priors.min() >= 0 and np.isclose(priors.sum(), 1))
            ):
                raise ValueError("its parts do not agree")
            held_out = manifest["validation"]
            return cls(
                legend=legend,
                bands=bands,
                source_count=int(source_count),
                counts=counts.astype(np.int64),
                priors=priors.astype(float),
                method=str(manifest["method"]),
                explanation=str(manifest["explanation"]),
                classes=classes,
                familiar=Familiar.from_arrays(within("familiar", arrays), classes),
                validation=held_out and Validation.from_json(held_out, legend),
                notes=tuple(map(str, manifest["notes"])),
                histograms=histograms,
                ensemble=_stored_ensemble(stored, classes),
            )


def _stored_ensemble(stored: StoredModel, classes: GaussianClasses) -> Ensemble | None:
    if "ensemble" not in stored.manifest:
        return None
    from bayesight.pixels.spatial.ensemble import Ensemble  # plain rules start faster without it

    arrays = within("ensemble", stored.arrays)
    return Ensemble.from_stored(classes, stored.manifest["ensemble"], arrays)
