"""Training photos as features, and classifiers fitted to them with honest held-out scores."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from PIL import Image

from bayesight.errors import SkipReason
from bayesight.models.network import Node
from bayesight.models.sampling import spaced
from bayesight.photos.cues.calibration import calibrate_cues, margin_histograms, soft_evidence
from bayesight.photos.cues.content import Content, Dinov2Source, is_grey, learn_content
from bayesight.photos.cues.loading import Photo, map_photos
from bayesight.photos.model import CueClassifier, PhotoModel
from bayesight.run import tracked
from bayesight.types import Array

M = TypeVar("M", bound=PhotoModel)

_LEAST_SPREAD = 1e-6
_MOST_VARIANTS = 4
_CROP_SIDES = (0.55, 0.9)
_FAR_SIDES = (64, 96)


@dataclass(frozen=True, eq=False)
class Training(Generic[M]):
    """A model, and how each training photo fared when it was held out."""

    model: M
    files: list[Path]
    skipped: dict[Path, SkipReason]
    labels: Array
    probabilities: Array


@dataclass(frozen=True, eq=False)
class LabelledPhotos:
    content: Content
    files: list[Path]
    skipped: dict[Path, SkipReason]
    exif: Array
    grey: Array
    features: dict[str, Array]
    """For each cue, (photos, views, turns, features). View 0 is the whole photo."""

    @classmethod
    def read(
        cls,
        files: Sequence[Path],
        cues: Sequence[str],
        turns: int,
        dinov2: Dinov2Source,
        most_views: int,
    ) -> LabelledPhotos:
        """Describe each photo and, while there is room, some variants of it as further examples."""
        content = learn_content(cues, turns, dinov2, files)
        count = min(max(most_views // len(files) - 1, 0), _MOST_VARIANTS)

        def describe(photo: Photo) -> tuple[Array, bool, dict[str, Array]]:
            views = [
                content.describe(photo),
                *map(content.describe_thumbnail, _variants(photo, count)),
            ]
            features = {cue: np.array([v[cue] for v in views if cue in v]) for cue in content.cues}
            return photo.exif, is_grey(photo), features

        batch = map_photos(describe, files, "Reading photos")
        exif, grey, described = zip(*batch.results, strict=True)
        features = {cue: np.array([each.pop(cue) for each in described]) for cue in content.cues}
        return cls(content, batch.files, batch.skipped, np.array(exif), np.array(grey), features)

    def fit_each(self, fit: Callable[[Array], RawClassifier]) -> dict[str, RawClassifier]:
        """A classifier for each cue, from its features."""
        cues = tracked(self.features.items(), "Fitting", len(self.features))
        return {cue: fit(features) for cue, features in cues}


def _variants(photo: Photo, count: int) -> Iterator[Array]:
    """By turns a crop and the whole made smaller: the same scene from nearer and further off."""
    size = np.array(photo.image.size)
    seed = photo.image.resize((2, 2), Image.Resampling.NEAREST).tobytes()
    rng = np.random.default_rng(list(seed))  # whatever the order in which threads take photos
    for number in range(count):
        if number % 2:
            yield photo.thumbnail(side=rng.uniform(*_FAR_SIDES))
        else:
            sides = rng.uniform(*_CROP_SIDES, 2) * size
            corner = rng.uniform(0, size - sides)
            yield photo.thumbnail(tuple(np.hstack([corner, corner + sides]).tolist()))


def capped(groups: Sequence[Sequence[Path]], most: int) -> list[list[Path]]:
    """The groups of files, with the largest thinned evenly so that `most` remain in all."""
    sizes = np.array([len(files) for files in groups])
    limit = max(n for n in range(most + 1) if np.minimum(sizes, n).sum() <= most)
    if limit < sizes.max():
        logging.getLogger("bayesight").info(
            f"Learning from {np.minimum(sizes, limit).sum():,} of the {sizes.sum():,} photos, "
            "spread evenly over them."
        )
    return [spaced(files, limit) for files in groups]


@dataclass(frozen=True, eq=False)
class RawClassifier:
    """One cue's classifier before calibration."""

    weights: Array
    offsets: Array
    held_out: Array
    """(cases, classes): each case's scores from a classifier that never saw its photo."""


def mean_square(gram: Array) -> float:
    """The mean squared length of the rows behind a Gram matrix, as the unit of regularisation."""
    return max(np.trace(gram) / len(gram), _LEAST_SPREAD)


def calibrate(
    root: str, names: Sequence[str], fitted: Mapping[str, RawClassifier], labels: Array
) -> tuple[dict[str, CueClassifier], list[Node], dict[str, Array]]:
    """The calibrated classifiers, their nodes, and their soft evidence on held-out photos."""
    classifiers, nodes, evidence = {}, [], {}
    for cue, fit in calibrate_cues({c: f.held_out for c, f in fitted.items()}, labels).items():
        raw = fitted[cue]
        scores = fit.scale * raw.held_out + fit.offsets
        weights = (fit.scale * raw.weights).astype(np.float32)
        offsets = fit.scale * raw.offsets + fit.offsets
        classifiers[cue] = CueClassifier(weights, offsets, margin_histograms(scores, labels))
        nodes.append(Node(cue, names, fit.table, [root]))
        evidence[cue] = soft_evidence(scores)
    return classifiers, nodes, evidence
