import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

from bayesight.features.photo import patches
from bayesight.features.photo.fisher import Vocabulary
from bayesight.features.photo.patches import Planes

PICTURE = np.random.default_rng(0).integers(0, 256, (16, 21, 3), np.uint8).repeat(3, 0).repeat(3, 1)
KINDS = {"texture": patches.texture_patches, "colour": patches.colour_patches}


def learn(kind):
    rows = np.vstack([block.T for block in KINDS[kind](Planes.of(PICTURE))])
    return Vocabulary.fit(rows, patches.symmetries(rows.shape[1] // 4, 2, kind == "texture"), 0.5)


@pytest.mark.parametrize("kind", [*KINDS, "layout"])
def test_one_pass_equals_describing_each_turned_or_mirrored_picture(kind):
    vocabulary = kind in KINDS and learn(kind)

    def describe(picture):
        planes = Planes.of(picture)
        return (
            vocabulary.encode(KINDS[kind](planes), 4)
            if vocabulary
            else patches.colour_layout(planes)
        )

    vectors = describe(PICTURE)
    assert np.linalg.norm(vectors[0] - vectors[1]) > 0.3
    for turn, vector in enumerate(vectors):
        for picture in (np.rot90(PICTURE, -turn), np.rot90(PICTURE, -turn)[:, ::-1]):
            assert np.linalg.norm(describe(picture)[0] - vector) < 0.01


def test_deviations_are_those_of_a_gaussian_mixture():
    vocabulary, blocks = learn("colour"), patches.colour_patches(Planes.of(PICTURE))
    values = (blocks[0].T - vocabulary.centre) @ vocabulary.whitening
    means, shares = vocabulary._means, np.tile(vocabulary.shares, 8)
    densities = np.array([multivariate_normal(mean).logpdf(values) for mean in means])
    weights = (softmax(densities + np.log(shares)[:, None], axis=0) / shares[:, None] ** 0.5)[
        ..., None
    ]
    gaps = values - means[:, None]
    expected = np.hstack([(weights * gaps).sum(1), (weights * (gaps**2 - 1)).sum(1) / 2**0.5])
    np.testing.assert_allclose(
        vocabulary._deviations(vocabulary._sums(blocks))[0], expected.ravel(), atol=0.02
    )


def test_colour_histograms_tell_top_from_bottom():
    picture = np.zeros((48, 48, 3), np.uint8)
    picture[:16] = (0, 0, 255)
    top, middle, bottom = patches.colour_histograms(Planes.of(picture)).reshape(3, -1)
    assert (top @ middle, middle @ bottom) == (0, 1)
