"""Tagging photos: indoor or outdoor, or classes of the user's own."""

from __future__ import annotations

from collections.abc import Iterable

from bayesight.models.decision import Costs, Decision
from bayesight.models.priors import Priors
from bayesight.photos.answers import Columns, PhotoAnswers
from bayesight.photos.cues.content import Dinov2Source
from bayesight.photos.findings import examine
from bayesight.photos.model import PhotoModel, Photos
from bayesight.run import Progress, job, silent
from bayesight.types import PathLike


class SceneModel(PhotoModel):
    """Classes of photos, such as indoor and outdoor."""

    KIND = "scene"
    ROOT = "class"
    TURNS = 1


class Tags(PhotoAnswers):
    """The class of each photo of a batch, and why."""

    @property
    def predicted(self) -> list[str | None]:
        """Each photo's class; None where the confidence was too low."""
        return list(self._named(None))

    def columns(self, explain: bool = False) -> Columns:
        return {
            "file": self.files,
            "predicted": self.predicted,
            "confidence": self.confidence,
            **self._probability_columns(),
            **(self._explanation_columns() if explain else {}),
        }


@job
def classify(
    photos: Photos,
    model: PhotoModel | PathLike | None = None,
    *,
    priors: Priors = "auto",
    costs: Costs | None = None,
    abstain_below: float = 0.0,
    cues: str | Iterable[str] = "all",
    dinov2: Dinov2Source = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> Tags:
    """Tag photos with `model`, or as indoor or outdoor with the built-in one.

    Parameters
    ----------
    photos
        Files and folders of photos.
    model
        A scene model or its file.
    cues
        The evidence to use: "all", "metadata", "content" or the names of cues.
    dinov2
        Pick the built-in model that has the DINOv2 cue; as a folder, also where its weights are.
    """
    model = SceneModel.or_built_in(model, bool(dinov2)).with_priors(priors)
    decision = Decision.stated(model.legend.names, costs, abstain_below)
    findings = examine(model, photos, cues, dinov2)
    probabilities = findings.posteriors()
    return Tags(model.legend, probabilities, *decision.decide(probabilities), findings)
