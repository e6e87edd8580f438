"""Finding which way is up."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from bayesight.models.decision import ABSTAINED, Decision
from bayesight.models.priors import Priors
from bayesight.photos.answers import Columns, PhotoAnswers
from bayesight.photos.cues.content import Dinov2Source
from bayesight.photos.findings import examine
from bayesight.photos.model import PhotoModel, Photos
from bayesight.run import Progress, job, silent
from bayesight.types import Array, PathLike

ROTATIONS = (0, 90, 180, 270)
USUAL_PRIORS = (0.85, 0.05, 0.05, 0.05)
"""Most photos are already upright."""


class OrientationModel(PhotoModel):
    """Which way is up: its classes are the four turns."""

    KIND = "orientation"
    ROOT = "rotation"
    TURNS = len(ROTATIONS)

    @property
    def sure_enough(self) -> float:
        """The probability that a turn needs by default: none, if the priors are equal."""
        return self.validation["threshold"] if np.ptp(self.priors) else 0.0


class Rotations(PhotoAnswers):
    """`confidence` is the probability that `degrees` is right, also where it is 0 for doubt."""

    @property
    def degrees(self) -> Array:
        """The clockwise turn that makes each displayed picture upright; 0 where unsure."""
        return np.where(self.labels == ABSTAINED, 0, np.take(ROTATIONS, self.labels))

    @property
    def explained(self) -> Array:
        return self.degrees // 90

    def columns(self, explain: bool = False) -> Columns:
        columns: Columns = {
            "file": self.files,
            "rotate": self.degrees,
            "confidence": self.confidence,
        }
        if explain:
            columns |= self._probability_columns() | self._explanation_columns()
        return columns


@job
def orient(
    photos: Photos,
    model: PhotoModel | PathLike | None = None,
    *,
    priors: Priors = "auto",
    abstain_below: float | None = None,
    cues: str | Iterable[str] = "all",
    dinov2: Dinov2Source = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> Rotations:
    """Judge each picture as it is displayed, after its EXIF tag. No file is changed.

    A photo is left alone unless a turn reaches `abstain_below`, by default the model's own
    threshold. Under equal priors the default is the likeliest rotation, whatever the doubt.

    Parameters
    ----------
    photos
        Files and folders of photos.
    model
        An orientation model or its file; by default the built-in one.
    cues
        The evidence to use: "all", "metadata", "content" or the names of cues.
    dinov2
        Pick the built-in model that has the DINOv2 cue; as a folder, also where its weights are.
    """
    model = OrientationModel.or_built_in(model, bool(dinov2)).with_priors(priors)
    findings = examine(model, photos, cues, dinov2)
    probabilities = findings.posteriors()
    threshold = model.sure_enough if abstain_below is None else abstain_below
    return Rotations(model.legend, probabilities, *decide_turns(probabilities, threshold), findings)


def decide_turns(probabilities: Array, abstain_below: float) -> tuple[Array, Array]:
    """Each photo's quarter turns, or `ABSTAINED`, and the probability of what is then done."""
    # Rounded, so that a picture with no up or down is not turned by rounding error.
    labels, _ = Decision(abstain_below=abstain_below).decide(probabilities.round(4))
    return labels, probabilities[np.arange(len(labels)), np.where(labels == ABSTAINED, 0, labels)]
