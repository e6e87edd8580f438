"""What was learned from a table, and what follows from it for new rows."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.io.codec import UNSAVED, decode
from bayesight.io.modelfile import open_model
from bayesight.learning.auto import title
from bayesight.learning.classifier import Classifier
from bayesight.learning.crossfit import cross_fit
from bayesight.learning.samples import LabelledRows
from bayesight.models import RULES, GaussianClasses, fit_rule
from bayesight.models.decision import Costs, Decision
from bayesight.models.discriminant import Discriminant
from bayesight.models.evidence import evidence_by_feature
from bayesight.models.histogram import HistogramClasses
from bayesight.models.likelihood import require
from bayesight.models.mixed import MixedClasses
from bayesight.models.priors import Priors, log_priors
from bayesight.models.thresholds import Thresholds, find_thresholds
from bayesight.run import option, serial_blas
from bayesight.tables.cases import Cases
from bayesight.tables.names import are_codes
from bayesight.tables.schema import Schema
from bayesight.types import Array, PathLike

_MOST_HELD_OUT = 10_000
# Among few rows the 99% quantile is the wildest one, which must not make every distance look usual.
_MOST_TIMES_TYPICAL = 25


@dataclass(frozen=True, eq=False)
class Geometry:
    """The classes as Gaussians over the columns of numbers, whatever the method."""

    outline: GaussianClasses
    pooled: GaussianClasses
    """As LDA has them."""
    usual_distance: float
    """The squared distance from the nearest outline that nearly all held-out rows kept within."""

    @classmethod
    def of(cls, data: LabelledRows, method: str) -> Geometry:
        """From rows of numbers."""

        def fit(
            part: LabelledRows, rule: str = method if method in RULES else "rda"
        ) -> GaussianClasses:
            return fit_rule(part.moments, rule, naming=part.naming).classes

        pooled, outline = fit(data, "lda"), fit(data)
        trial = data.take(data.sample(_MOST_HELD_OUT)).affordable()
        nearest = cross_fit(trial, lambda part, rows: fit(part).squared_distances(rows).min(axis=1))
        if np.isnan(nearest).all():
            return cls(outline, pooled, float(np.finfo(np.float32).max))
        limit = _MOST_TIMES_TYPICAL * max(float(np.nanmedian(nearest)), int(outline.used.sum()))
        return cls(outline, pooled, min(float(np.nanquantile(nearest, 0.99)), limit))


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """What a model that was just trained still knows of its data. It is not saved."""

    data: LabelledRows
    cases: Cases
    """With held-out posteriors."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TableModel(Classifier):
    """The classes of a table. Its `likelihood` is that of rows as `schema` encodes them."""

    KIND = "table"

    schema: Schema
    label: str
    geometry: Geometry | None
    """None if every column is a category."""
    group: str | None = None
    """The column whose groups were held out whole."""
    identifiers: tuple[str, ...] = ()
    training: TrainingRows | None = field(default=None, repr=False, metadata=UNSAVED)

    def __repr__(self) -> str:
        return f"<TableModel of {self.label}: {listing(self.legend.names)}. {self.explanation}>"

    @property
    def explanation(self) -> str:
        counts = len(self.schema.numbers), len(self.schema.categories)
        nouns = "number", "categories" if counts[1] > 1 else "category"
        parts = [f"{counts[0]} {nouns[0]}{'s' * (counts[0] > 1)}", f"{counts[1]} {nouns[1]}"]
        text = title(self.method)
        evidence = " and ".join(part for part, n in zip(parts, counts, strict=True) if n)
        return f"{text[0].upper()}{text[1:]}, from {evidence}."

    @property
    def codes(self) -> list[str]:
        """The columns whose names look like numbers, and must be written as text."""
        named = {**self.schema.categories, self.label: self.legend.names}
        return [column for column, names in named.items() if are_codes(names)]

    @property
    def discriminant(self) -> Discriminant:
        """The sphering transform and Fisher's directions, over `schema.numbers`."""
        if self.geometry is None:
            raise InputError(
                "This model has no columns of numbers, so there is nothing to project."
            )
        return Discriminant(self.geometry.pooled, self.priors)

    def discriminant_values(self, rows: Array, log_likelihood: Array, priors: Array) -> Array:
        """ln p(row | class) + ln p(class); for LDA, less the terms that all classes share."""
        if self.method != "lda" or self.geometry is None:
            return log_likelihood + log_priors(priors)
        numbers, pooled = rows[:, : len(self.schema.numbers)], self.geometry.pooled
        of_categories = log_likelihood - pooled.log_likelihood(numbers)
        return Discriminant(pooled, priors).values(numbers) + of_categories

    def evidence(self, row: Array, favoured: int, rival: int) -> Array:
        """Each feature's part in the log likelihood ratio of two classes, for one encoded row."""
        return evidence_by_feature(self.likelihood.log_likelihood, row, favoured, rival)

    @property
    def density(self) -> GaussianClasses | HistogramClasses | None:
        """The likelihood of the numbers, if it is a density that can be drawn."""
        own = (
            self.likelihood.numbers
            if isinstance(self.likelihood, MixedClasses)
            else self.likelihood
        )
        return own if isinstance(own, GaussianClasses | HistogramClasses) else None

    @property
    def has_thresholds(self) -> bool:
        return bool(self.density) and (len(self.legend), len(self.schema.features)) == (2, 1)

    def thresholds(self, priors: Priors = "auto", costs: Costs | None = None) -> Thresholds:
        """For one number and two classes: where the decision changes, and both error rates."""
        if not self.has_thresholds or (density := self.density) is None:
            raise InputError(
                f"Thresholds need one column of numbers and two classes; this model has "
                f"{len(self.schema.features)} columns and {len(self.legend)} classes. "
                f"Train on one with {option('use')}."
            )
        matrix = Decision.stated(self.legend.names, costs).costs
        return find_thresholds(density, self.resolve_priors(priors), matrix)

    def _details(self) -> dict[str, Any]:
        description = self.likelihood.describe(self.schema.features)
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
        return {"features": list(self.schema.numbers), **description}

    def _describe_class(self, k: int) -> dict[str, Any]:
        own = self.geometry.outline.describe_class(k) if self.geometry else {}
        own |= self.likelihood.describe_class(k)
        if isinstance(self.likelihood, MixedClasses):
            columns = zip(self.schema.categories.items(), self.likelihood.categories, strict=True)
            own["categories"] = {
                name: dict(zip(levels, table[:, k].tolist(), strict=True))
                for (name, levels), table in columns
            }
        return own

    def check(self) -> None:
        """Raise ValueError unless the parts, as read from a file, fit together."""
        super().check()
        schema, likelihood, geometry = self.schema, self.likelihood, self.geometry
        shape = len(self.legend), len(schema.numbers)
        require(likelihood.n_features == len(schema.features), "columns")
        require(bool(geometry) == bool(schema.numbers), "columns")
        if geometry:
            require(
                geometry.outline.means.shape == geometry.pooled.means.shape == shape, "outlines"
            )
        if isinstance(likelihood, MixedClasses):
            require(tuple(map(len, likelihood.categories)) == schema.levels, "categories")

    @classmethod
    def load(cls, path: PathLike) -> TableModel:
        """Read the file `path`. A model of objects opens too, as one of their measurements."""
        with open_model(path, cls.KIND, "objects") as stored, serial_blas():
            tree = stored.tree if stored.kind == cls.KIND else stored.tree["table"]
            return decode(cls, tree, stored.arrays)
