"""What scene and orientation models share: linear classifiers under a Bayesian network."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from bayesight.errors import InputError, ModelFileError, listing
from bayesight.features.fisher import Vocabulary
from bayesight.io.modelfile import nested, open_model, within, write_model
from bayesight.legend import Legend
from bayesight.models.network import BayesianNetwork, Node
from bayesight.models.priors import Priors, resolve_priors
from bayesight.photos.exif import CUES
from bayesight.photos.metadata import RankedCue
from bayesight.types import Array, PathLike

BUILT_IN = Path(__file__).with_name("built_in")
Photos = PathLike | Iterable[PathLike]
"""Files, or folders to search."""


@dataclass(frozen=True, eq=False)
class Classifier:
    """Calibrated log likelihoods as a linear function of one cue's features."""

    weights: Array
    offsets: Array
    margins: Array
    """For the report: each class's histogram of held-out margins, over `trust.MARGIN_EDGES`."""

    def scores(self, features: Array) -> Array:
        return (features @ self.weights).ravel() + self.offsets


@dataclass(frozen=True, eq=False)
class PhotoModel:
    """It holds averages, weights and tables: no photo, file name or tag of any one photo."""

    KIND: ClassVar[str]
    ROOT: ClassVar[str]
    TURNS: ClassVar[int]

    legend: Legend
    counts: Array
    """Training photos in each class."""
    network: BayesianNetwork
    classifiers: Mapping[str, Classifier]
    vocabularies: Mapping[str, Vocabulary]
    validation: Mapping[str, Any]
    """Figures from photos held out in training."""
    ranking: Sequence[RankedCue] = ()
    knows_grey: bool = True
    """Whether it saw enough grey photos for their lack of colour to mean anything."""

    @property
    def priors(self) -> Array:
        return self.network[self.ROOT].table

    @property
    def cues(self) -> list[str]:
        return [name for name in self.network.nodes if name != self.ROOT]

    @classmethod
    def built_in_path(cls, dinov2: bool = False, folder: PathLike = BUILT_IN) -> Path:
        return Path(folder, f"{cls.KIND}{'-dinov2' if dinov2 else ''}.model")

    @classmethod
    def built_in(cls, dinov2: bool = False) -> Self:
        """The model that comes with bayesight."""
        return cls.load(cls.built_in_path(dinov2))

    def with_priors(self, priors: Priors) -> Self:
        """The same model under other priors; "auto" keeps its own."""
        table = resolve_priors(priors, self.legend.names, self.counts, auto=self.priors)
        nodes = [Node(self.ROOT, self.legend.names, table), *(self.network[c] for c in self.cues)]
        return dataclasses.replace(self, network=BayesianNetwork(nodes))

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

    def describe(self) -> dict[str, Any]:
        """What `bayesight inspect` shows."""
        return {
            "classes": list(self.legend.names),
            "photos": self.counts.tolist(),
            "priors": self.priors.tolist(),
            "held_out": self.validation,
            "divergence_in_bits": {each.cue.name: each.divergence for each in self.ranking} or None,
            "nodes": [
                {
                    "name": node.name,
                    "parents": node.parents,
                    "states": node.states,
                    "table": node.table,
                }
                for node in map(self.network.__getitem__, self.cues)
            ],
        }

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        nodes = self.network.nodes.values()
        manifest = {
            "classes": self.legend.to_json(),
            "counts": self.counts.tolist(),
            "nodes": [{"name": n.name, "states": n.states, "parents": n.parents} for n in nodes],
            "classifiers": list(self.classifiers),
            "vocabularies": list(self.vocabularies),
            "ranking": {each.cue.name: each.photos for each in self.ranking},
            "validation": self.validation,
            "knows_grey": self.knows_grey,
        }
        arrays = nested("tables", {node.name: node.table for node in nodes})
        arrays |= nested("histograms", {each.cue.name: each.distributions for each in self.ranking})
        for cue, classifier in self.classifiers.items():
            arrays |= nested(f"classifiers/{cue}", dataclasses.asdict(classifier))
        for cue, vocabulary in self.vocabularies.items():
            arrays |= nested(f"vocabularies/{cue}", dataclasses.asdict(vocabulary))
        write_model(path, self.KIND, manifest, arrays, overwrite)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        with open_model(path, cls.KIND) as stored:
            manifest, arrays, cues = stored.manifest, stored.arrays, {c.name: c for c in CUES}
            if not all(np.isfinite(array).all() for array in arrays.values()):
                raise ModelFileError(f"{path} is damaged: it holds numbers that are not finite.")
            return cls(
                Legend.from_json(manifest["classes"]),
                np.array(manifest["counts"]),
                BayesianNetwork(
                    Node(**n, table=arrays[f"tables/{n['name']}"]) for n in manifest["nodes"]
                ),
                {
                    c: Classifier(**within(f"classifiers/{c}", arrays))
                    for c in manifest["classifiers"]
                },
                {
                    c: Vocabulary(**within(f"vocabularies/{c}", arrays))
                    for c in manifest["vocabularies"]
                },
                manifest["validation"],
                [
                    RankedCue(cues[c], n, arrays[f"histograms/{c}"])
                    for c, n in manifest["ranking"].items()
                ],
                manifest["knows_grey"],
            )
