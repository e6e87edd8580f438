"""The answer for each photo of a batch, and why."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bayesight.io.tables.writing import write_columns
from bayesight.learning.answers import Answers
from bayesight.models.decision import ABSTAINED
from bayesight.photos.cues.exif import CUES
from bayesight.photos.findings import Findings
from bayesight.types import Array, PathLike

Columns = dict[str, Sequence[Any] | Array]
_NEGLIGIBLE_BITS = 0.05


@dataclass(frozen=True, eq=False)
class PhotoAnswers(Answers):
    findings: Findings

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.files):,} photos>"

    @property
    def files(self) -> list[Path]:
        return self.findings.files

    @property
    def classes(self) -> list[str]:
        return list(self.legend.names)

    @property
    def explained(self) -> Array:
        """The class that `moves` speaks of: the answer, or else the likeliest."""
        return np.where(self.labels == ABSTAINED, self.probabilities.argmax(axis=1), self.labels)

    @cached_property
    def moves(self) -> dict[str, Array]:
        """How far the prior, then each cue in turn, moved the odds on each answer, in bits.

        One bit doubles the odds, and the moves add up to the final log odds. A cue is credited
        only with what the cues before it had not already told.
        """
        cues = list(self.findings.evidence)
        own = np.eye(len(self.classes), dtype=bool)[self.explained]
        odds = [np.zeros(len(own))]
        for count in range(len(cues) + 1):
            joint = self.findings.log_joint(cues[:count])
            against = np.logaddexp.reduce(np.where(own, -np.inf, joint), axis=1)
            # Priors that rule out every other class leave the cues nothing to move.
            odds.append(np.where(np.isinf(against), 0, joint[own] - against) / np.log(2))
        return dict(zip(["prior", *cues], np.diff(odds, axis=0).round(6) + 0, strict=True))

    def reasons(self, photo: int) -> list[str]:
        """The moves on one photo in words, largest first."""
        readings = {
            cue.name: f" {cue.spell(value)}"
            for cue, value in zip(CUES, self.findings.exif[photo], strict=True)
            if not np.isnan(value)
        }
        moves = sorted(((m[photo], cue) for cue, m in self.moves.items()), key=lambda m: -abs(m[0]))
        return [
            f"{cue}{readings.get(cue, '')} ({bits:+.1f})"
            for bits, cue in moves
            if abs(bits) >= _NEGLIGIBLE_BITS
        ]

    def columns(self, explain: bool = False) -> Columns:
        """The table that `write` writes."""
        raise NotImplementedError

    def write(self, path: PathLike, explain: bool = False, overwrite: bool = False) -> None:
        write_columns(path, self.columns(explain), overwrite)

    def _explanation_columns(self) -> Columns:
        columns: Columns = {
            f"bits_{c.replace(' ', '_')}": m.round(3) for c, m in self.moves.items()
        }
        return columns | {
            "reason": ["; ".join(self.reasons(photo)) for photo in range(len(self.files))]
        }
