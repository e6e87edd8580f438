import sys

import numpy as np
import pytest

from bayesight import photos
from bayesight.errors import InputError, MissingExtraError
from bayesight.features.photo import weights
from bayesight.io.files import find_pictures
from bayesight.io.pictures import read_picture
from bayesight.photos.cues.content import load_transformer
from tests.photos.synthetic import meadow, save

# Dinov2Model of transformers 5.27 on the same pattern: tokens 0, 1, 10 and 64, first four values.
REFERENCE = [
    [0.639, 2.254, -1.168, -3.172],
    [2.638, -0.935, -0.312, -3.311],
    [2.080, 0.647, -0.979, -2.449],
    [0.757, 3.630, -0.186, -2.983],
]


@pytest.fixture(scope="module")
def weights_folder():
    pytest.importorskip("huggingface_hub")
    try:
        return weights.DINOV2.downloaded().parent
    except InputError:
        pytest.skip("the model hub cannot be reached")


def test_tokens_match_the_reference_implementation(weights_folder):
    row, column, band = np.indices((112, 112, 3))
    pattern = ((row * (band + 1) + column**2 // 40 * (3 - band)) % 256).astype(np.uint8)
    tokens = load_transformer(weights_folder, turns=4).tokens(np.array([pattern[::-1], pattern]))[1]
    np.testing.assert_allclose(tokens[[0, 1, 10, 64], :4], REFERENCE, atol=0.02)


def test_the_built_in_models_use_the_cue(weights_folder, shared_data, tmp_path):
    files = find_pictures(shared_data / "photos" / "sun" / "test")[::100]
    tags = photos.classify(files, dinov2=True, threads=1)
    assert tags.predicted == [file.parent.name for file in files]
    assert (tags.moves["dinov2"] > 0).all()
    for turns, file in enumerate(files[::2]):
        save(tmp_path / f"{turns}.png", np.rot90(read_picture(file), turns))
    turned = photos.orient(tmp_path, dinov2=weights_folder, threads=1)
    assert turned.degrees.tolist() == [0, 90, 180, 270]


def test_other_weights_are_refused(tmp_path):
    pytest.importorskip("safetensors.numpy").save_file(
        {"a": np.ones(2)}, tmp_path / "model.safetensors"
    )
    with pytest.raises(InputError, match="is another model"):
        load_transformer(tmp_path, turns=1)


def test_without_the_extra_the_message_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "safetensors", None)
    with pytest.raises(MissingExtraError, match=r"\.\[dinov2\]"):
        photos.classify(save(tmp_path / "a.jpg", meadow(0)), dinov2=True)


def test_a_model_trained_without_the_cue_does_not_pretend_to_use_it(scene_model, sorted_folder):
    with pytest.raises(InputError, match="trained without DINOv2"):
        photos.classify(sorted_folder, scene_model, dinov2=True)
