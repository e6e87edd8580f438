"""Gathering a model's evidence on each photo of a batch."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bayesight.errors import InputError, SkipReason
from bayesight.io.files import find_pictures
from bayesight.models.priors import log_priors, posteriors
from bayesight.photos.cues.calibration import soft_evidence
from bayesight.photos.cues.content import (
    COLOUR,
    DINOV2,
    Content,
    Dinov2Source,
    is_grey,
    load_transformer,
)
from bayesight.photos.cues.exif import CUES
from bayesight.photos.cues.loading import Photo, map_photos
from bayesight.photos.cues.metadata import metadata_evidence
from bayesight.photos.model import PhotoModel, Photos
from bayesight.run import option
from bayesight.types import Array


@dataclass(frozen=True, eq=False)
class Findings:
    """The evidence on each photo that could be read."""

    model: PhotoModel
    files: list[Path]
    skipped: dict[Path, SkipReason]
    """Why each of the other files could not be read."""
    looks: Array
    """Each photo's `look` when it was judged."""
    exif: Array
    evidence: Mapping[str, Array]
    """For each cue, a likelihood shaped (photos, states)."""

    def log_joint(self, cues: Sequence[str]) -> Array:
        """log P(class, what these cues saw), as (photos, classes), up to a constant."""
        likelihood = self.model.likelihood
        rows = likelihood.rows({cue: self.evidence[cue] for cue in cues}, len(self.files))
        return likelihood.log_likelihood(rows) + log_priors(self.model.priors)

    def posteriors(self) -> Array:
        return posteriors(self.log_joint(list(self.evidence)), np.ones(len(self.model.legend)))


def examine(
    model: PhotoModel, photos: Photos, cues: str | Iterable[str], dinov2: Dinov2Source
) -> Findings:
    """Read the photos, and gather what each of `cues` says about each."""
    used, files = model.cues_named(cues), find_pictures(photos)
    if dinov2 and DINOV2 not in model.classifiers:
        cure = option("dinov2", True)
        raise InputError(f"This model was trained without DINOv2. Train it with {cure}.")
    seen = [cue for cue in used if cue in model.classifiers]
    transformer = load_transformer(dinov2 or True, model.TURNS) if DINOV2 in seen else None
    content = Content(seen, model.TURNS, model.vocabularies, transformer)

    def measure(photo: Photo) -> Array:
        features = content.describe(photo)
        scores = {cue: model.classifiers[cue].scores(features[cue]) for cue in seen}
        if COLOUR in scores and not model.knows_grey and is_grey(photo):
            scores[COLOUR][:] = np.nan
        return np.concatenate([[photo.look], photo.exif, *scores.values()])

    batch = map_photos(measure, files, "Reading photos")
    starts = 1 + len(CUES) + len(model.legend) * np.arange(len(seen))
    looks, exif, *scores = np.hsplit(np.array(batch.results), [1, *starts])
    evidence = metadata_evidence(exif) | dict(zip(seen, map(soft_evidence, scores), strict=True))
    evidence = {cue: evidence[cue] for cue in used}
    return Findings(model, batch.files, batch.skipped, looks[:, 0], exif, evidence)
