"""Classing crossings with an objects model, and noticing one that was trained at another scale."""

from collections import defaultdict

import numpy as np

from bayesight.errors import warn
from bayesight.io.modelfile import as_model
from bayesight.learning.domain import refuse
from bayesight.objects import ObjectModel
from bayesight.types import Array, PathLike
from bayesight.video.counting.cutout import Cutout

_JUDGED = 20  # the first crossings of each line, so that a refusal wastes little


class CrossingNamer:
    def __init__(self, model: ObjectModel | PathLike, force: bool) -> None:
        model = as_model(model, ObjectModel)
        self.names = tuple(model.table.legend.names)
        self._model, self._force = model, force
        self._first: dict[int, list[Array]] = defaultdict(list)

    def classify(self, cutout: Cutout, line: int, counted: bool) -> tuple[str, float]:
        """The class and its confidence."""
        answer = self._model.predict(*cutout)
        if counted and len(first := self._first[line]) < _JUDGED:
            first.append(answer.rows)
            if len(first) == _JUDGED:
                self._check_scale(line)
        return str(answer.predicted[0]), float(answer.confidence[0])

    def finish(self) -> None:
        for line, first in self._first.items():
            if len(first) < _JUDGED:
                self._check_scale(line)

    def _check_scale(self, line: int) -> None:
        rows = np.vstack(self._first[line])
        zoom, changed = self._model.size_mismatch(rows)
        if not changed:
            return
        note = (
            f"What crosses line {line} is {zoom:.2g} times the size of the model's examples, "
            f"which changes the class of {changed} of the first {len(rows)}."
        )
        warn(refuse(note, "Train on crops from this camera, frame size and line", self._force))
