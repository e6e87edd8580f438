"""DINOv2's description of each object, as a few more measurements."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from bayesight.features.photo.tokens import SIDE, WIDTH, picture_token
from bayesight.features.regions import Measurements
from bayesight.io.codec import UNSAVED
from bayesight.models.likelihood import require
from bayesight.objects.batch import Batch
from bayesight.objects.finding.field import FieldOfView, square_around
from bayesight.objects.reading import OpenPicture
from bayesight.run import ordered_map, serial_blas, tracked
from bayesight.types import Array

_MOST_AXES = 24


@dataclass(frozen=True, eq=False)
class Embedding:
    """The principal axes of the examples' tokens."""

    centre: Array
    axes: Array
    folder: str | None = field(default=None, metadata=UNSAVED)
    """Of the weights, if they are not the hub's."""

    @classmethod
    def fit(cls, tokens: Array, folder: str | None) -> Embedding:
        centre = tokens.mean(axis=0)
        axes = np.linalg.svd(tokens - centre, full_matrices=False)[2]
        return cls(centre, axes[: np.clip(len(tokens) // 3, 1, _MOST_AXES)], folder)

    def columns(self, tokens: Array) -> Measurements:
        return {
            f"dinov2_{n}": each for n, each in enumerate(self.axes @ (tokens - self.centre).T, 1)
        }

    def check(self) -> None:
        require(self.centre.shape == self.axes.shape[1:] == (WIDTH,), "embedding")


def tokens_of(view: FieldOfView, measured: Measurements, folder: str | None) -> Array:
    """A row for each object, from a square picture of it."""
    tokens = np.empty((len(measured["area"]), WIDTH))
    for row in range(len(tokens)):
        square = square_around(measured, row, 1.15)
        seen = square.grown(0, view.window)
        shown = view.displayed(seen)
        rim = np.median(np.vstack([shown[0], shown[-1], shown[:, 0], shown[:, -1]]), axis=0)
        crop = np.full((*square.shape, 3), rim, np.uint8)
        crop[seen.within(square)] = shown
        tokens[row] = picture_token(np.asarray(Image.fromarray(crop).resize((SIDE, SIDE))), folder)
    return tokens


def batch_tokens(batch: Batch, folder: str | None) -> Array:
    def of_picture(index: int) -> Array:
        picture = batch.pictures[index]
        with OpenPicture(picture.path, picture.bands) as opened:
            return tokens_of(opened.field, picture.columns, folder)

    count = len(batch.pictures)
    with serial_blas():
        return np.vstack([*tracked(ordered_map(of_picture, range(count)), "Describing", count)])
