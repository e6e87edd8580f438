"""What was learned from a table, and what follows from it for new rows."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesight.errors import InputError
from bayesight.evaluate.confusion import Confusion
from bayesight.io.modelfile import open_model, write_model
from bayesight.learning.rows import METHODS, LabelledRows
from bayesight.legend import Legend
from bayesight.models import GaussianClasses, resolve_priors
from bayesight.models.decision import Costs, Decision
from bayesight.models.discriminant import Discriminant
from bayesight.models.evidence import evidence_by_feature
from bayesight.models.mixed import MixedClasses
from bayesight.models.priors import Priors, log_priors
from bayesight.models.thresholds import Thresholds, find_thresholds
from bayesight.tables import storage
from bayesight.tables.cases import Cases
from bayesight.tables.schema import Schema
from bayesight.types import Array, PathLike

if TYPE_CHECKING:
    from bayesight.models.blend import Blend
    from bayesight.models.repeats import KnownOrNew

KIND = "table"


@dataclass(frozen=True, eq=False)
class Geometry:
    """The classes as Gaussians over the columns of numbers, whatever the method."""

    outline: GaussianClasses
    pooled: GaussianClasses
    """As LDA has them."""
    usual_distance: float
    """The squared distance from the nearest outline that nearly all held-out rows kept within."""


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """What a model that was just trained still knows of its data. It is not saved."""

    data: LabelledRows
    cases: Cases
    """With held-out posteriors."""


@dataclass(frozen=True, eq=False)
class TableModel:
    legend: Legend
    schema: Schema
    label: str
    method: str
    classes: MixedClasses | Blend | KnownOrNew
    counts: Array
    priors: Array
    geometry: Geometry | None
    """None if every column is a category."""
    held_out: Confusion | None
    group: str | None = None
    """The column whose groups were held out whole."""
    identifiers: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    training: TrainingRows | None = field(default=None, repr=False)

    @property
    def explanation(self) -> str:
        counts = len(self.schema.numbers), len(self.schema.categories)
        nouns = "number", "categories" if counts[1] > 1 else "category"
        parts = [f"{counts[0]} {nouns[0]}{'s' * (counts[0] > 1)}", f"{counts[1]} {nouns[1]}"]
        text = METHODS[self.method]
        evidence = " and ".join(part for part, n in zip(parts, counts, strict=True) if n)
        return f"{text[0].upper()}{text[1:]}, from {evidence}."

    @property
    def discriminant(self) -> Discriminant:
        """The sphering transform and Fisher's directions, over `schema.numbers`."""
        if self.geometry is None:
            raise InputError(
                "This model has no columns of numbers, so there is nothing to project."
            )
        return Discriminant(self.geometry.pooled, self.priors)

    def resolve_priors(self, priors: Priors = "auto") -> Array:
        """Here "auto" means those that the model was trained with."""
        return resolve_priors(priors, self.legend.names, self.counts, self.priors)

    def discriminant_values(self, rows: Array, log_likelihood: Array, priors: Array) -> Array:
        """ln p(row | class) + ln p(class); for LDA, less the terms that all classes share."""
        if self.method != "lda" or self.geometry is None:
            return log_likelihood + log_priors(priors)
        numbers, pooled = rows[:, : len(self.schema.numbers)], self.geometry.pooled
        of_categories = log_likelihood - pooled.log_likelihood(numbers)
        return Discriminant(pooled, priors).values(numbers) + of_categories

    def evidence(self, row: Array, favoured: int, rival: int) -> Array:
        """Each feature's part in the log likelihood ratio of two classes, for one encoded row."""
        return evidence_by_feature(self.classes.log_likelihood, row, favoured, rival)

    @property
    def has_thresholds(self) -> bool:
        return (len(self.legend), len(self.schema.numbers), len(self.schema.features)) == (2, 1, 1)

    def thresholds(self, priors: Priors = "auto", costs: Costs | None = None) -> Thresholds:
        """For one number and two classes: where the decision changes, and both error rates."""
        density = self.classes.numbers if isinstance(self.classes, MixedClasses) else None
        if not self.has_thresholds or density is None:
            raise InputError(
                f"Thresholds need one column of numbers and two classes; this model has "
                f"{len(self.schema.features)} columns and {len(self.legend)} classes. "
                "Train on one with --use COLUMN."
            )
        matrix = Decision.stated(self.legend.names, costs).costs
        return find_thresholds(density, self.resolve_priors(priors), matrix)

    def describe(self) -> dict[str, Any]:
        """What `inspect` shows."""
        description: dict[str, Any] = {
            "method": self.method,
            "explanation": self.explanation,
            "features": list(self.schema.numbers),
            "held_out_accuracy": self.held_out and self.held_out.accuracy,
            "notes": self.notes or None,
        }
        if not isinstance(self.classes, MixedClasses):
            description["blend"] = self.classes.describe(self.schema.features)
        if self.geometry:
            lda = self.discriminant
            description["discriminant"] = {
                "covariance": lda.classes.covariances[0],
                "sphering": lda.sphering,
                "fisher_directions": lda.directions,
                "fisher_eigenvalues": lda.separations,
            }
        if self.has_thresholds:
            description["decision"] = self.thresholds().describe(self.legend.names)
        return {
            **description,
            "classes": [self._describe_class(k) for k in range(len(self.legend))],
        }

    def _describe_class(self, k: int) -> dict[str, Any]:
        own = {**self.legend.to_json()[k], "count": int(self.counts[k]), "prior": self.priors[k]}
        if self.geometry:
            own |= self.geometry.outline.describe_class(k)
        if not isinstance(self.classes, MixedClasses):
            return own
        if self.classes.numbers:
            own |= self.classes.numbers.describe_class(k)
        columns = zip(self.schema.categories.items(), self.classes.categories, strict=True)
        shares = {
            name: dict(zip(levels, table[:, k].tolist(), strict=True))
            for (name, levels), table in columns
        }
        return {**own, "categories": shares or None}

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The manifest and arrays of a model file."""
        manifest = {
            "classes": self.legend.to_json(),
            "numbers": self.schema.numbers,
            "categories": list(self.schema.categories.items()),
            "usual_distance": self.geometry and self.geometry.usual_distance,
            **{
                name: getattr(self, name)
                for name in ("label", "method", "group", "identifiers", "notes")
            },
        }
        arrays = {"counts": self.counts, "priors": self.priors, **storage.arrays_of(self.classes)}
        if self.geometry:
            arrays |= storage.filed(outline=self.geometry.outline, pooled=self.geometry.pooled)
        if self.held_out:
            arrays["held_out"] = self.held_out.counts
        return manifest, arrays

    @classmethod
    def from_stored(cls, manifest: dict[str, Any], arrays: dict[str, Array]) -> TableModel:
        """The inverse of `stored`. Raises ValueError unless the parts make a sound model."""
        legend = Legend.from_json(manifest["classes"])
        categories = {str(name): tuple(map(str, own)) for name, own in manifest["categories"]}
        schema = Schema(tuple(map(str, manifest["numbers"])), categories)
        count, size = len(legend), len(schema.numbers)
        geometry = held_out = None
        if size:
            outlines = (
                storage.gaussians(name, arrays, count, size) for name in ("outline", "pooled")
            )
            geometry = Geometry(next(outlines), next(outlines), float(manifest["usual_distance"]))
        if "held_out" in arrays:
            held_out = Confusion(legend.names, arrays["held_out"].reshape(count, count + 1))
        counts, priors = arrays["counts"].reshape(count), arrays["priors"].reshape(count)
        if counts.dtype.kind != "i" or counts.min() < 1:
            raise ValueError("its counts are malformed")
        if manifest["method"] not in METHODS or not (
            priors.min() >= 0 and np.isclose(priors.sum(), 1)
        ):
            raise ValueError("its method or priors are malformed")
        return cls(
            legend=legend,
            schema=schema,
            label=str(manifest["label"]),
            method=manifest["method"],
            classes=storage.classes_from(arrays, count, size, schema.levels),
            counts=counts,
            priors=priors,
            geometry=geometry,
            held_out=held_out,
            group=manifest["group"],
            identifiers=tuple(manifest["identifiers"]),
            notes=tuple(manifest["notes"]),
        )

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        write_model(path, KIND, *self.stored(), overwrite)

    @classmethod
    def load(cls, path: PathLike) -> TableModel:
        """A model of objects opens too, as a model of their table of measurements."""
        with open_model(path, KIND, "objects") as stored:
            return cls.from_stored(stored.manifest, stored.arrays)
