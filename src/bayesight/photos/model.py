"""What scene and orientation models share: linear classifiers under a Bayesian network."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.evaluate.confusion import Confusion
from bayesight.features.photo.fisher import Vocabulary
from bayesight.io.modelfile import as_model
from bayesight.learning.classifier import Classifier
from bayesight.learning.methods import AUTO
from bayesight.models.cues import CueNetwork
from bayesight.models.network import BayesianNetwork
from bayesight.models.priors import Priors
from bayesight.photos.cues.content import Content
from bayesight.photos.cues.exif import CUES
from bayesight.photos.cues.metadata import RankedCue
from bayesight.types import Array, PathLike

BUILT_IN = Path(__file__).with_name("built_in")
Photos = PathLike | Iterable[PathLike]
"""Files, or folders to search."""


@dataclass(frozen=True, eq=False)
class CueClassifier:
    """Calibrated log likelihoods as a linear function of one cue's features."""

    weights: Array
    offsets: Array
    margins: Array
    """For the report: each class's histogram of held-out margins, over `MARGIN_EDGES`."""

    def scores(self, features: Array) -> Array:
        return (features @ self.weights).ravel() + self.offsets


@dataclass(frozen=True, eq=False, kw_only=True)
class PhotoModel(Classifier):
    """It holds averages, weights and tables: no photo, file name or tag of any one photo."""

    ROOT: ClassVar[str]
    TURNS: ClassVar[int]

    method: str = AUTO
    likelihood: CueNetwork
    classifiers: Mapping[str, CueClassifier]
    vocabularies: Mapping[str, Vocabulary]
    validation: Mapping[str, Any]  # type: ignore[assignment]  # programs read it by its keys
    """Figures from photos held out in training, for each way of judging them."""
    confusion: Confusion | None = None
    """Of those photos, judged by every cue. Earlier formats lack it."""
    ranking: Sequence[RankedCue] = ()
    knows_grey: bool = True
    """Whether it saw enough grey photos for their lack of colour to mean anything."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {', '.join(self.legend.names)}: {self.explanation}>"

    @cached_property
    def network(self) -> BayesianNetwork:
        return self.likelihood.under(self.priors)

    @property
    def cues(self) -> list[str]:
        return [cue.name for cue in self.likelihood.cues]

    @property
    def held_out(self) -> Confusion | None:
        return self.confusion

    @property
    def explanation(self) -> str:
        """The model in plain words."""
        return f"A Bayesian network of the cues {', '.join(self.cues)}."

    @classmethod
    def built_in_path(cls, dinov2: bool = False, folder: PathLike = BUILT_IN) -> Path:
        return Path(folder, f"{cls.KIND}{'-dinov2' if dinov2 else ''}.model")

    @classmethod
    def built_in(cls, dinov2: bool = False) -> Self:
        """The model that comes with bayesight."""
        return cls.load(cls.built_in_path(dinov2))

    @classmethod
    def or_built_in(cls, model: PhotoModel | PathLike | None, dinov2: bool) -> Self:
        """`model` or its file, which must be of this kind, or else the built-in one."""
        return cls.built_in(dinov2) if model is None else as_model(model, cls)

    def with_priors(self, priors: Priors) -> Self:
        """The same model under other priors; "auto" keeps its own."""
        return dataclasses.replace(self, priors=self.resolve_priors(priors))

    def cues_named(self, cues: str | Iterable[str]) -> list[str]:
        """The cues that "all", "metadata", "content" or their own names stand for."""
        groups = {cue: [cue] for cue in self.cues} | {
            "all": self.cues,
            "content": list(self.classifiers),
            "metadata": [cue for cue in self.cues if cue not in self.classifiers],
        }
        names = [
            name.strip().lower() for name in (cues.split(",") if isinstance(cues, str) else cues)
        ]
        known = [name for name, members in groups.items() if members]
        if not names or not set(names) <= set(known):
            raise InputError(
                f"Cannot use the cues {listing(names)}. This model has {listing(known)}."
            )
        return [cue for cue in self.cues if any(cue in groups[name] for name in names)]

    def _details(self) -> dict[str, Any]:
        return {
            "method": "Bayesian network",
            "cues": self.cues,
            "held_out": self.validation,
            "divergence_in_bits": {each.name: each.divergence for each in self.ranking} or None,
            "nodes": [vars(cue) for cue in self.likelihood.cues],
        }

    def check(self) -> None:
        """Raise ValueError unless the parts, as read from a file, fit together."""
        super().check()
        size = len(self.legend)
        content = Content(list(self.classifiers), self.TURNS, self.vocabularies)
        with np.errstate(all="raise", under="ignore"):
            features = content.describe_thumbnail(np.zeros((16, 16, 3), np.uint8))
        shapes = [self.classifiers[cue].scores(own).shape for cue, own in features.items()]
        states = {cue.name: len(cue.centres) for cue in CUES} | dict.fromkeys(
            self.classifiers, size
        )
        if (
            set(shapes) - {(size,)}
            or any(len(self.network[cue].states) != states[cue] for cue in self.cues)
            or any(each.distributions.shape != (size, states[each.name]) for each in self.ranking)
            or any(each.distributions.min() <= 0 for each in self.ranking)
        ):
            raise ValueError("its parts do not fit together")
