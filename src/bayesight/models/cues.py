"""A Bayesian network as a likelihood: its root is the class, and its other nodes are cues."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesight.models.likelihood import Likelihood, require
from bayesight.models.network import BayesianNetwork, Node
from bayesight.types import Array

_CHUNK = 1024


@dataclass(frozen=True, eq=False)
class CueNetwork(Likelihood):
    """A row is soft evidence: for each cue in turn, a likelihood for each of its states."""

    root: str
    classes: tuple[str, ...]
    cues: tuple[Node, ...]

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def n_features(self) -> int:
        return sum(len(cue.states) for cue in self.cues)

    def under(self, priors: Array) -> BayesianNetwork:
        return BayesianNetwork([Node(self.root, self.classes, priors), *self.cues])

    @cached_property
    def _even(self) -> BayesianNetwork:
        return self.under(np.full(self.n_classes, 1 / self.n_classes))

    @cached_property
    def _columns(self) -> dict[str, slice]:
        ends = np.cumsum([len(cue.states) for cue in self.cues])
        pairs = zip(self.cues, ends, strict=True)
        return {cue.name: slice(end - len(cue.states), end) for cue, end in pairs}

    def rows(self, evidence: Mapping[str, Array], count: int) -> Array:
        """From some cues' evidence, shaped (samples, states). The other cues are gaps."""
        rows = np.full((count, self.n_features), np.nan)
        for cue in self._columns.keys() & evidence.keys():
            rows[:, self._columns[cue]] = evidence[cue]
        return rows

    def log_likelihood(self, rows: Array) -> Array:
        scores = np.empty((len(rows), self.n_classes))
        for start in range(0, len(rows), _CHUNK):
            given = {
                cue: np.nan_to_num(own, nan=1)
                for cue, columns in self._columns.items()
                if not np.isnan(own := rows[start : start + _CHUNK, columns]).all()
            }
            scores[start : start + _CHUNK] = self._even.log_joint(self.root, given)
        return scores

    def check(self) -> None:
        require(self._even, "cues")
