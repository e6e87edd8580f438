"""DINOv2's description of each object, as more measurements."""

from __future__ import annotations

import numpy as np
from PIL import Image

from bayesight.features.photo.tokens import SIDE, WIDTH, picture_token
from bayesight.features.regions import Measurements
from bayesight.objects.batch import Batch
from bayesight.objects.finding.field import FieldOfView, square_around
from bayesight.objects.finding.finder import Measured
from bayesight.objects.finding.reading import OpenPicture
from bayesight.run import ordered_map, serial_blas, tracked


def embedded(view: FieldOfView, measured: Measurements, folder: str | None) -> Measurements:
    """From a square picture of each object. `folder` holds the weights, if not the hub."""
    tokens = np.empty((len(measured["area"]), WIDTH))
    for row in range(len(tokens)):
        square = square_around(measured, row, 1.15)
        seen = square.grown(0, view.window)
        shown = view.displayed(seen)
        rim = np.median(np.vstack([shown[0], shown[-1], shown[:, 0], shown[:, -1]]), axis=0)
        crop = np.full((*square.shape, 3), rim, np.uint8)
        crop[seen.within(square)] = shown
        tokens[row] = picture_token(np.asarray(Image.fromarray(crop).resize((SIDE, SIDE))), folder)
    return {f"dinov2_{number}": column for number, column in enumerate(tokens.T, start=1)}


def embedded_batch(batch: Batch, folder: str | None) -> Measurements:
    def of_picture(picture: Measured) -> Measurements:
        with OpenPicture(picture.path, picture.bands) as opened:
            return embedded(opened.field, picture.columns, folder)

    with serial_blas():
        parts = [
            *tracked(ordered_map(of_picture, batch.pictures), "Describing", len(batch.pictures))
        ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
