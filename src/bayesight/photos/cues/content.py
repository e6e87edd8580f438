"""The cues that come from a photo's pixels, as feature vectors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from bayesight.features.photo import dinov2, patches
from bayesight.features.photo.fisher import Vocabulary
from bayesight.features.photo.patches import Planes
from bayesight.features.photo.weights import dinov2_weights
from bayesight.models.sampling import spaced
from bayesight.photos.cues.loading import Photo, map_photos
from bayesight.types import Array, PathLike

COLOUR, TEXTURE, LAYOUT, DINOV2 = "colour", "texture", "layout", "dinov2"

Dinov2Source = bool | PathLike
"""True for the weights on the hub, or a folder that holds them."""

_PATCHES = {COLOUR: patches.colour_patches, TEXTURE: patches.texture_patches}
_WHITENING = {COLOUR: 0.0, TEXTURE: 0.5}
_VOCABULARY_PHOTOS = 300
_PATCHES_PER_BLOCK = 10
_GREY_TINT = 0.004


@dataclass(frozen=True)
class Content:
    """Describes photos by some cues, at one turn (as displayed) or at all four."""

    cues: Sequence[str]
    turns: int
    vocabularies: Mapping[str, Vocabulary]
    transformer: dinov2.Dinov2 | None = None

    def describe(self, photo: Photo) -> dict[str, Array]:
        """(turns, features) for each cue."""
        features = self.describe_thumbnail(photo.thumbnail())
        if self.transformer:
            features[DINOV2] = self._embed(self.transformer, photo)
        return features

    def describe_thumbnail(self, thumbnail: Array) -> dict[str, Array]:
        """The same, for every cue but DINOv2."""
        planes = Planes.of(thumbnail)
        features = {
            cue: self.vocabularies[cue].encode(_PATCHES[cue](planes), self.turns)
            for cue in self.cues
            if cue in _PATCHES
        }
        if LAYOUT in self.cues:
            features[LAYOUT] = patches.colour_layout(planes)[: self.turns]
        if COLOUR in features and self.turns == 1:
            features[COLOUR] = np.append(features[COLOUR], patches.colour_histograms(planes))[None]
        return features

    def _embed(self, transformer: dinov2.Dinov2, photo: Photo) -> Array:
        """The mean patch token: of the whole picture for its scene, of four bands for its turn."""
        square = photo.central_square(transformer.side)
        tokens = transformer.tokens(np.array([np.rot90(square, -k) for k in range(self.turns)]))
        bands = tokens[:, 1:].reshape(self.turns, self.turns, -1, tokens.shape[-1]).mean(axis=2)
        return (bands / np.linalg.norm(bands, axis=-1, keepdims=True)).reshape(self.turns, -1)


def is_grey(photo: Photo) -> bool:
    sample = np.asarray(photo.image.resize((24, 24), Image.Resampling.NEAREST))
    return bool(np.ptp(sample, axis=2).mean() < 255 * _GREY_TINT)


def load_transformer(source: Dinov2Source, turns: int) -> dinov2.Dinov2:
    side = 168 if turns == 1 else 112  # one pass can afford more pixels than four
    return dinov2.Dinov2(dinov2_weights(None if isinstance(source, bool) else source), side)


def learn_content(
    cues: Sequence[str], turns: int, source: Dinov2Source, files: Sequence[Path]
) -> Content:
    """Learn the vocabularies that the cues need from a sample of the photos."""
    transformer = load_transformer(source, turns) if source else None
    worded = [cue for cue in cues if cue in _PATCHES]

    def sample(photo: Photo) -> dict[str, Array]:
        planes, choose = Planes.of(photo.thumbnail()), np.random.default_rng(0).choice
        return {cue: choose(_PATCHES[cue](planes), _PATCHES_PER_BLOCK, axis=2) for cue in worded}

    some = spaced(files, _VOCABULARY_PHOTOS)
    samples = map_photos(sample, some, "Sampling", quiet=True).results
    vocabularies = {}
    for cue in worded:
        rows = np.vstack([block.T for each in samples for block in each[cue]])
        orders = patches.symmetries(rows.shape[1] // 4, 2, directed=cue == TEXTURE)
        vocabularies[cue] = Vocabulary.fit(rows, orders, _WHITENING[cue])
    return Content([*cues, DINOV2] if source else cues, turns, vocabularies, transformer)
